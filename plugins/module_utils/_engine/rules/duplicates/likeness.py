"""Whether two conversations are one task.

Two tasks on one topic share words too, so several kinds of evidence are weighed, by logistic regression.
A wrong merge is far worse than a missed one, so `conflict` can veto any score.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ..text import words
from .vectors import MOST_TERMS, Part, Point, cosine

_LEAST_OVERLAP = 0.08
_REPEATED = 0.9  # requests this alike need no other evidence
_SLIGHT = 0.05  # a share much smaller than this, such as that of "Done.", says little
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


class Evidence(NamedTuple):
    constant: float
    overlap: float
    answers: float  # how much of each one's replies recurs in the other
    subjects: float  # the overlap, against the subjects that the other never mentions
    crossed: float  # one asks in words that only the other's replies use
    figures: float
    resumed: float


# From `python -m tests.benchmarks.fitting`.
WEIGHTS = Evidence(constant=-4.93, overlap=5.41, answers=9.79, subjects=1.2, crossed=6.2, figures=8.01, resumed=1.44)


def evidence(a: Point, b: Point) -> Evidence:
    def recurring(one: Point, part: Part, other: Point) -> float:
        return math.fsum(one.whole[term] ** 2 for term in part.terms if term in other.whole)

    both, common, overlap = ((a, b), (b, a)), a.whole.keys() & b.whole.keys(), cosine(a.whole, b.whole)
    unmentioned = sum(one.subject.share - recurring(one, one.subject, other) for one, other in both)
    return Evidence(
        constant=1.0,
        overlap=overlap,
        answers=sum(recurring(one, one.answer, other) for one, other in both)
        / (a.answer.share + b.answer.share + 2 * _SLIGHT),
        subjects=math.log((overlap + _SLIGHT) / (unmentioned + _SLIGHT)),
        crossed=math.fsum(
            one.request.get(term, 0) ** 2 for one, other in both for term in common if term not in other.request
        ),
        figures=math.fsum(a.whole[term] * b.whole[term] for term in common if _FIGURE.search(term)),
        resumed=a.resumes or b.resumes,
    )


def chance(found: Sequence[float], weights: Sequence[float]) -> float:
    return 1 / (1 + math.exp(-sum(weight * value for weight, value in zip(weights, found))))


def unrelated(a: Point, b: Point) -> bool:
    return a.request.keys().isdisjoint(b.request) or cosine(a.whole, b.whole) < _LEAST_OVERLAP


def score(a: Point, b: Point) -> float:
    """From 0 to 1."""
    if unrelated(a, b):
        return 0.0
    repeated = cosine(a.request, b.request)
    return max(chance(evidence(a, b), WEIGHTS), repeated if repeated >= _REPEATED else 0.0)


def conflict(a: Point, b: Point) -> bool:
    """Two projects, two sets of figures, or one template filled in two ways."""
    return other_folders(a, b) or (_other_figures(a, b) and not (a.resumes or b.resumes)) or _one_template(a, b)


def other_folders(a: Point, b: Point) -> bool:
    return bool(a.document.cwd and b.document.cwd and a.document.cwd != b.document.cwd)


def wording(a: Point, b: Point) -> tuple[list[str], list[str], SequenceMatcher[str]]:
    """The openings word by word, since a template shows in small words too."""
    first, second = (words.terms(each.opening, common=frozenset())[:MOST_TERMS] for each in (a, b))
    return first, second, SequenceMatcher(None, first, second, autojunk=False)


def _one_template(a: Point, b: Point) -> bool:
    """The openings differ in slots, filled with words that the other conversation never uses.

    The less alike, the more it takes.
    """
    first, second, matcher = wording(a, b)
    alike = matcher.ratio()
    if alike < 0.25:
        return False
    all_first, all_second = (
        set(words.terms(" ".join((*each.document.requests, each.document.replies)))) for each in (a, b)
    )
    echoed_first, echoed_second = (set(words.terms(each.document.replies)) for each in (a, b))
    filled = named = 0
    for kind, i, j, k, m in matcher.get_opcodes():
        ours, theirs = set(first[i:j]) - all_second - words.COMMON, set(second[k:m]) - all_first - words.COMMON
        if kind == "replace" and ours and theirs:
            # A request that is sent again often gets another ending, so only a slot inside it can decide alone.
            if alike >= 0.55 and j < len(first) and len(ours | theirs) >= 3:
                return True
            filled += 1
            named += _names_a_thing(ours, echoed_first) and _names_a_thing(theirs, echoed_second)
    return named >= 2 or (alike >= 0.4 and named + filled >= 2)


def _other_figures(a: Point, b: Point) -> bool:
    """Both requests are full of figures, and neither conversation mentions any of the other's."""

    def figures(*texts: str) -> set[str]:
        return set(_FIGURE.findall(" ".join(texts)))

    first, second = figures(a.opening), figures(b.opening)
    return (
        min(len(first), len(second)) >= 2
        and first.isdisjoint(figures(*b.document.requests, b.document.replies))
        and second.isdisjoint(figures(*a.document.requests, a.document.replies))
    )


def _names_a_thing(terms: set[str], echoed: set[str]) -> bool:
    """One of them is an identifier, or the reply takes it up."""
    return any(term in echoed or (len(term) > 3 and not term.isalpha()) for term in terms)
