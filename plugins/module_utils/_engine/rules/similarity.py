"""Groups of conversations that repeat or continue one task.

Each conversation is a TF-IDF vector of its opening turns. Only pairs that share one of their heaviest terms are compared,
so the work grows with the number of conversations, not of pairs. A wrong merge is far worse than a missed one, so further
tests can only veto: the requests must be alike in themselves, and must not be about two things.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from . import words

_REQUEST_SHARE = 0.5  # of the threshold, that the requests alone must reach
_KEYS, _NEIGHBOURS, _MOST_TERMS = 12, 20, 160
_OPENING_CHARACTERS, _LEAST_TERMS = 1500, 4
_ASSISTANT_WEIGHT = 0.7
_PRIOR_DOCUMENTS = 30  # keeps weights sane in a store with few conversations
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
Vector = dict[str, float]


class Document(NamedTuple):
    id: str
    scope: Hashable  # only documents of one scope are ever grouped
    cwd: str | None
    requests: tuple[str, ...]  # the first user turns
    replies: str


class Cluster(NamedTuple):
    ids: tuple[str, ...]
    score: float  # of its weakest link
    reason: str


class _Point(NamedTuple):
    document: Document
    opening: str
    request: Vector
    whole: Vector


def document(name: str, scope: Hashable, cwd: str | None, turns: Iterable[tuple[str, str]]) -> Document:
    said: dict[str, list[str]] = {"user": [], "assistant": []}
    for role, text in turns:
        if len(said[role]) < 3:
            # A long preamble comes first and the request last, so keep both ends.
            half = _OPENING_CHARACTERS // 2
            said[role].append(text if len(text) <= _OPENING_CHARACTERS else f"{text[:half]}\n{text[-half:]}")
    return Document(name, scope, cwd, tuple(said["user"]), "\n".join(each[: _OPENING_CHARACTERS // 3] for each in said["assistant"]))


def clusters(documents: Sequence[Document], threshold: float) -> list[Cluster]:
    points = _points(documents)
    links = sorted(((score, a, b) for a, b in _candidates(points) if (score := _score(points[a], points[b], threshold))), reverse=True)
    groups = {position: [position] for position in range(len(points))}
    home, weakest = list(range(len(points))), {}
    for score, a, b in links:
        first, second = home[a], home[b]
        if first != second and _belong_together(points, groups[first], groups[second], threshold):
            first, second = sorted((first, second), key=lambda each: -len(groups[each]))
            for member in groups[second]:
                home[member] = first
            groups[first] += groups.pop(second)
            weakest[first] = score
    return [_cluster(points, members, weakest[name]) for name, members in sorted(groups.items()) if len(members) > 1]


def _cluster(points: list[_Point], members: list[int], score: float) -> Cluster:
    shared = set.intersection(*(set(points[each].whole) for each in members))
    repeated = min(_cosine(points[members[0]].request, points[each].request) for each in members) > 0.7
    reason = (
        f"{'the same request is repeated' if repeated else 'one task is restated or continued'}; all share {len(shared)} distinctive terms"
    )
    return Cluster(tuple(points[each].document.id for each in sorted(members)), round(min(score, 1.0), 2), reason)


def _without_boilerplate(documents: Sequence[Document]) -> list[list[str]]:
    """Drop sentences that open several different requests. A request that is nothing else is a repeat, and stays whole."""
    split = [[[part.strip() for part in words.SENTENCE_END.split(text) if part.strip()] for text in each.requests] for each in documents]
    endings: dict[int, set[int]] = defaultdict(set)
    for sentences in (turns[0] for turns in split if turns):
        for sentence in sentences[:-1]:
            if len(sentence) > 15 and len(endings[hash(sentence)]) < 3:
                endings[hash(sentence)].add(hash(sentences[-1]))
    return [
        [" ".join([part for part in sentences if len(endings.get(hash(part), ())) < 3] or sentences) for sentences in turns]
        for turns in split
    ]


def _points(documents: Sequence[Document]) -> list[_Point]:
    requests = _without_boilerplate(documents)

    def counted(position: int) -> tuple[Counter[str], Counter[str]]:
        return Counter(words.terms("\n".join(requests[position]))), Counter(words.terms(documents[position].replies))

    frequency: Counter[str] = Counter()
    for position in range(len(documents)):
        asked, answered = counted(position)
        frequency.update(asked.keys() | answered.keys())

    def vector(counts: dict[str, float]) -> Vector:
        # A term that no other conversation has says little: it is as often chance as the subject.
        weights = {
            term: (1 + math.log(1 + count)) * min(1.0, count) * math.log((len(documents) + _PRIOR_DOCUMENTS) / max(2, frequency[term]))
            for term, count in counts.items()
        }
        heaviest = sorted(weights.items(), key=lambda each: (-each[1], each[0]))[:_MOST_TERMS]
        length = math.sqrt(sum(weight * weight for _term, weight in heaviest))
        return {term: weight / length for term, weight in heaviest if frequency[term] > 1}

    points = []
    for position, each in enumerate(documents):
        asked, answered = counted(position)
        if len(asked) >= _LEAST_TERMS:
            whole = {term: asked[term] + _ASSISTANT_WEIGHT * answered[term] for term in asked.keys() | answered.keys()}
            points.append(_Point(each, requests[position][0], vector(dict(asked)), vector(whole)))
    return points


def _candidates(points: list[_Point]) -> Iterable[tuple[int, int]]:
    index: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
    for position, point in enumerate(points):
        near: Counter[int] = Counter()
        for term in list(point.whole)[:_KEYS]:
            posting = index[point.document.scope, term]
            near.update(posting[-_NEIGHBOURS:])
            posting.append(position)
        yield from ((other, position) for other, _shared in near.most_common(_NEIGHBOURS))


def _cosine(a: Vector, b: Vector) -> float:
    return math.fsum(a[term] * b[term] for term in a.keys() & b.keys())


def _score(a: _Point, b: _Point, threshold: float) -> float:
    score = _cosine(a.whole, b.whole)
    return score if score >= threshold and _cosine(a.request, b.request) >= threshold * _REQUEST_SHARE and not _conflict(a, b) else 0.0


def _other_figures(a: _Point, b: _Point) -> bool:
    """Both requests are full of figures, and neither conversation mentions any of the other's."""

    def figures(*texts: str) -> set[str]:
        return set(_FIGURE.findall(" ".join(texts)))

    first, second = figures(a.opening), figures(b.opening)
    return (
        min(len(first), len(second)) >= 2
        and first.isdisjoint(figures(*b.document.requests, b.document.replies))
        and second.isdisjoint(figures(*a.document.requests, a.document.replies))
    )


def _conflict(a: _Point, b: _Point) -> bool:
    """Two projects, two sets of figures, or one template filled in two ways."""
    if a.document.cwd and b.document.cwd and a.document.cwd != b.document.cwd:
        return True
    if _other_figures(a, b):
        return True
    # A template shows in its small words too.
    first, second = (words.terms(each.opening, common=frozenset())[:_MOST_TERMS] for each in (a, b))
    matcher = SequenceMatcher(None, first, second, autojunk=False)
    if matcher.ratio() < 0.25:
        return False
    all_first, all_second = (set(words.terms(" ".join((*each.document.requests, each.document.replies)))) for each in (a, b))
    echoed_first, echoed_second = (set(words.terms(each.document.replies)) for each in (a, b))

    def names_a_thing(own: list[str], elsewhere: set[str], echoed: set[str]) -> bool:
        """The other conversation never mentions it, and it is an identifier or the reply takes it up."""
        return any(
            term not in elsewhere and term not in words.COMMON and (term in echoed or (len(term) > 3 and not term.isalpha()))
            for term in own
        )

    slots = sum(
        kind == "replace" and names_a_thing(first[i:j], all_second, echoed_first) and names_a_thing(second[k:m], all_first, echoed_second)
        for kind, i, j, k, m in matcher.get_opcodes()
    )
    return slots >= (1 if matcher.ratio() >= 0.4 else 2)  # a looser likeness needs more evidence


def _belong_together(points: list[_Point], first: list[int], second: list[int], threshold: float) -> bool:
    """Judged on the groups as wholes, so that a chain of neighbours cannot join two tasks."""
    pairs = [(points[a], points[b]) for a in first[:5] for b in second[:5]]
    return sum(_cosine(a.whole, b.whole) for a, b in pairs) / len(pairs) >= threshold * 0.8 and not any(_conflict(a, b) for a, b in pairs)
