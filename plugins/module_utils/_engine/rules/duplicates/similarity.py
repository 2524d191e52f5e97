"""Groups of conversations that repeat or continue one task.

Only pairs that share one of their heaviest terms are compared, so the work grows with the number of conversations, not
of pairs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from . import likeness, vectors
from .scorer import Scorer
from .vectors import Document, Point, cosine

_KEYS, _NEIGHBOURS, _SAMPLE = 12, 20, 5
_LEAST_MEAN_SCORE = 0.5


class Cluster(NamedTuple):
    ids: tuple[str, ...]
    score: float  # of its weakest link
    reason: str


class WordScorer(NamedTuple):
    points: list[Point]

    def candidates(self) -> Iterable[tuple[int, int]]:
        return _candidates(self.points)

    def score(self, a: int, b: int) -> float:
        return likeness.score(self.points[a], self.points[b])

    def conflict(self, a: int, b: int) -> bool:
        return likeness.conflict(self.points[a], self.points[b])


def clusters(documents: Sequence[Document], threshold: float) -> list[Cluster]:
    points = vectors.points(documents)
    return [cluster(points, members, score) for members, score in groups(WordScorer(points), len(points), threshold)]


def groups(scorer: Scorer, count: int, threshold: float) -> list[tuple[list[int], float]]:
    """Each group of two or more, with the score of its weakest link."""
    scored = ((scorer.score(a, b), a, b) for a, b in scorer.candidates())
    members = {position: [position] for position in range(count)}
    home, weakest = list(range(count)), {}
    for score, a, b in sorted((link for link in scored if link[0] >= threshold), reverse=True):
        first, second = home[a], home[b]
        if first != second and _belong_together(scorer, [a, *members[first]], [b, *members[second]]):
            first, second = sorted((first, second), key=lambda each: -len(members[each]))
            for member in members[second]:
                home[member] = first
            members[first] += members.pop(second)
            weakest[first] = score
    return [(group, weakest[name]) for name, group in sorted(members.items()) if len(group) > 1]


def _belong_together(scorer: Scorer, first: list[int], second: list[int]) -> bool:
    """Judged on the groups as wholes, so that a chain of neighbours cannot join two tasks.

    The linked members come first.
    """
    pairs = list(product(*(dict.fromkeys(group[: _SAMPLE + 1]) for group in (first, second))))
    alike = sum(scorer.score(a, b) for a, b in pairs) >= _LEAST_MEAN_SCORE * len(pairs)
    return alike and not any(scorer.conflict(a, b) for a, b in pairs)


def cluster(points: list[Point], members: list[int], score: float) -> Cluster:
    shared = set.intersection(*(set(points[each].whole) for each in members))
    repeated = min(cosine(points[members[0]].request, points[each].request) for each in members) > 0.7
    reason = (
        f"{'the same request is repeated' if repeated else 'one task is restated or continued'}; "
        f"all share {len(shared)} distinctive terms"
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
