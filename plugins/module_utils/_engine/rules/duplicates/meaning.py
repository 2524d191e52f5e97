"""Two tiers of duplicates, from words and from embeddings together.

Embeddings see a task that is restated in other words. They also join two invoices that differ in one number, so a sure
link always needs shared words as well, and no sign of two different things. What falls short of that is only likely.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

from ..text import words
from . import likeness, similarity, vectors
from .similarity import Cluster
from .vectors import Document, Point, cosine

Closeness = Mapping[tuple[str, str], float]
"""For pairs of near conversations: 1 for the same meaning, and 0 for what two tasks on one topic usually have."""

# For likeness.Evidence, then closeness. From `python -m tests.benchmarks.fitting`.
WEIGHTS = (-4.55, -0.63, 6.79, 0.89, 7.27, 8.93, 1.38, 6.4)
_MEANING_SHARE = 0.7
_LEAST_OVERLAP = 0.05
_SAME_WORDING = 0.5  # from here on the difference is in a few words, which is what an embedding misses
_UNANSWERED = 0.3  # the most that both conversations' replies weigh together
# Without replies the blend decides. It scores 0.95 at a bar just above the real set's best wrong pair. The common scale
# does not carry that bar from model to model, so the others get that of the weakest one that was measured.
_SURE_BLEND, _SURE_BLEND_OF = 0.5, {"all-minilm": 0.375}
_BLEND_WEIGHTS = (math.log(0.95 / 0.05), 20.0)
_NEAREST, _LEAST_BLEND = 5, 0.03
_NUMBERED = re.compile(r"([^\W\d]{2,})[\s#:№-]{1,4}((?:[^\W\d]{1,4}-?)?\d[\w/-]*)(?![\w/-]|[.,]\d)")


class Tiers(NamedTuple):
    sure: list[Cluster]
    likely: list[Cluster]  # pairs, the best first


class MeaningScorer:
    def __init__(self, points: list[Point], closeness: Closeness, model: str = "") -> None:
        self._bar = next((blend for name, blend in _SURE_BLEND_OF.items() if name in model.lower()), _SURE_BLEND)
        self.points, self._words = points, similarity.WordScorer(points)
        position = {each.document.id: at for at, each in enumerate(points)}
        self.near: dict[tuple[int, int], float] = {}
        for (first, second), near in closeness.items():
            a, b = sorted((position.get(first, -1), position.get(second, -1)))
            if a >= 0 and _may_group(points[a], points[b]):
                self.near[a, b] = near

    def candidates(self) -> Iterable[tuple[int, int]]:
        return chain(self.near, (pair for pair in self._words.candidates() if pair not in self.near))

    def score(self, a: int, b: int) -> float:
        first, second, near = self.points[a], self.points[b], self.near.get((min(a, b), max(a, b)), 0.0)
        by_words = likeness.score(first, second)
        if near <= 0 or not shares_words(first, second):
            return by_words
        if first.answer.share + second.answer.share < _UNANSWERED:
            both = likeness.chance((1, blend(first, second, near) - self._bar), _BLEND_WEIGHTS)
        else:
            both = likeness.chance((*likeness.evidence(first, second), near), WEIGHTS)
        return both if both > max(by_words, 0.5) and not misleads(first, second) else by_words

    def conflict(self, a: int, b: int) -> bool:
        return self._words.conflict(a, b) or _other_numbers(self.points[a], self.points[b])


def tiers(documents: Sequence[Document], closeness: Closeness, model: str, threshold: float) -> Tiers:
    points = vectors.points(documents)
    scorer = MeaningScorer(points, closeness, model)
    groups = similarity.groups(scorer, len(points), threshold)
    # A person reads the likely ones, so both tiers together have about one pair for each conversation at most.
    room = len(points) - min(sum(len(each) * (len(each) - 1) // 2 for each, _score in groups), len(points) // 2)
    home = {member: members[0] for members, _score in groups for member in members}
    apart = [(score, a, b) for score, a, b in _nearest(scorer) if home.get(a, a) != home.get(b, b)]
    return Tiers(
        [similarity.cluster(points, members, score) for members, score in groups],
        [_likely(points[a], points[b], score) for score, a, b in apart[:room]],
    )


def _may_group(a: Point, b: Point) -> bool:
    return a.document.scope == b.document.scope and not likeness.other_folders(a, b)


def shares_words(a: Point, b: Point) -> bool:
    return not a.request.keys().isdisjoint(b.request) and cosine(a.whole, b.whole) >= _LEAST_OVERLAP


def blend(a: Point, b: Point, near: float) -> float:
    return _MEANING_SHARE * near + (1 - _MEANING_SHARE) * cosine(a.whole, b.whole)


def misleads(a: Point, b: Point) -> bool:
    """Whether these are alike in just the way that fools an embedding."""
    return _other_numbers(a, b) or likeness.wording(a, b)[2].ratio() >= _SAME_WORDING


def _other_numbers(a: Point, b: Point) -> bool:
    """Such as "invoice 7" and "invoice 8". A version or an amount, which has a point in it, is no such number."""
    first, second = (
        {(label, number) for label, number in _NUMBERED.findall(each.opening.casefold()) if label not in words.COMMON}
        for each in (a, b)
    )
    same = {label for label, ours in first for other, theirs in second if label == other and _same_number(ours, theirs)}
    return bool(({label for label, _number in first} & {label for label, _number in second}) - same)


def _same_number(first: str, second: str) -> bool:
    """Letters around it may be left out, as in INV-311 and 311."""
    return first == second or any(a == b.strip(ascii_lowercase + "-") for a, b in ((first, second), (second, first)))


def _nearest(scorer: MeaningScorer) -> Iterator[tuple[float, int, int]]:
    """The best first. Each is among the nearest few of one of its two."""
    seen: dict[int, int] = defaultdict(int)
    scored = ((blend(scorer.points[a], scorer.points[b], near), a, b) for (a, b), near in scorer.near.items())
    for score, a, b in sorted((each for each in scored if each[0] >= _LEAST_BLEND), reverse=True):
        if min(seen[a], seen[b]) < _NEAREST:
            yield score, a, b
        seen[a] += 1
        seen[b] += 1


def _likely(a: Point, b: Point, score: float) -> Cluster:
    if likeness.conflict(a, b) or _other_numbers(a, b):
        doubt = "they differ in figures, or fill one template in two ways"
    else:
        doubt = f"that is not enough, with {len(a.whole.keys() & b.whole.keys())} distinctive terms in common"
    return Cluster((a.document.id, b.document.id), round(min(score, 1.0), 2), f"close in meaning, but {doubt}")
