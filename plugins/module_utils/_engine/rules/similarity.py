"""Groups of conversations that repeat or continue one task.

Only pairs that share one of their heaviest terms are compared, so the work grows with the number of conversations, not of pairs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from . import likeness, vectors
from .vectors import Document, Point, cosine

_KEYS, _NEIGHBOURS, _SAMPLE = 12, 20, 5
_LEAST_MEAN_SCORE = 0.5


class Cluster(NamedTuple):
    ids: tuple[str, ...]
    score: float  # of its weakest link
    reason: str


def clusters(documents: Sequence[Document], threshold: float) -> list[Cluster]:
    points = vectors.points(documents)
    scored = ((likeness.score(points[a], points[b]), a, b) for a, b in _candidates(points))
    links = sorted((link for link in scored if link[0] >= threshold), reverse=True)
    groups = {position: [position] for position in range(len(points))}
    home, weakest = list(range(len(points))), {}
    for score, a, b in links:
        first, second = home[a], home[b]
        if first != second and _belong_together(points, [a, *groups[first]], [b, *groups[second]]):
            first, second = sorted((first, second), key=lambda each: -len(groups[each]))
            for member in groups[second]:
                home[member] = first
            groups[first] += groups.pop(second)
            weakest[first] = score
    return [_cluster(points, members, weakest[name]) for name, members in sorted(groups.items()) if len(members) > 1]


def _cluster(points: list[Point], members: list[int], score: float) -> Cluster:
    shared = set.intersection(*(set(points[each].whole) for each in members))
    repeated = min(cosine(points[members[0]].request, points[each].request) for each in members) > 0.7
    reason = (
        f"{'the same request is repeated' if repeated else 'one task is restated or continued'}; all share {len(shared)} distinctive terms"
    )
    return Cluster(tuple(points[each].document.id for each in sorted(members)), round(min(score, 1.0), 2), reason)


def _candidates(points: list[Point]) -> Iterable[tuple[int, int]]:
    index: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
    for position, point in enumerate(points):
        near: Counter[int] = Counter()
        for term in list(point.whole)[:_KEYS]:
            posting = index[point.document.scope, term]
            near.update(posting[-_NEIGHBOURS:])
            posting.append(position)
        yield from ((other, position) for other, _shared in near.most_common(_NEIGHBOURS))


def _belong_together(points: list[Point], first: list[int], second: list[int]) -> bool:
    """Judged on the groups as wholes, so that a chain of neighbours cannot join two tasks. The linked members come first."""
    pairs = list(product(*([points[each] for each in dict.fromkeys(group[: _SAMPLE + 1])] for group in (first, second))))
    return sum(likeness.score(a, b) for a, b in pairs) >= _LEAST_MEAN_SCORE * len(pairs) and not any(
        likeness.conflict(a, b) for a, b in pairs
    )
