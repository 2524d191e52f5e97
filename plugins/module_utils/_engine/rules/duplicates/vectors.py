"""A conversation's opening turns as TF-IDF vectors, less boilerplate and stock replies."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..text import words

MOST_TERMS = 160
_OPENING_CHARACTERS, _LEAST_TERMS = 1500, 4
_GIST_REQUEST, _GIST_REPLY = 700, 300
_ASSISTANT_WEIGHT = 0.7
_PRIOR_DOCUMENTS = 30  # keeps weights sane in a store with few conversations
Vector = dict[str, float]


class Document(NamedTuple):
    id: str
    scope: Hashable  # only documents of one scope are ever grouped
    cwd: str | None
    requests: tuple[str, ...]  # the first user turns
    replies: str


class Part(NamedTuple):
    """Some of a conversation's terms."""

    terms: tuple[str, ...]  # those that another conversation has too
    share: float  # of the conversation's squared weights, all of them counted


class Point(NamedTuple):
    """Vectors have length 1 before the terms that no other conversation has are dropped."""

    document: Document
    opening: str
    request: Vector
    whole: Vector
    answer: Part
    subject: Part  # asked about, and taken up by a reply
    resumes: bool  # the opening refers to an earlier conversation


def document(name: str, scope: Hashable, cwd: str | None, turns: Iterable[tuple[str, str]]) -> Document:
    said: dict[str, list[str]] = {"user": [], "assistant": []}
    for role, text in turns:
        if len(said[role]) < 3:
            # A long preamble comes first and the request last, so keep both ends.
            half = _OPENING_CHARACTERS // 2
            said[role].append(text if len(text) <= _OPENING_CHARACTERS else f"{text[:half]}\n{text[-half:]}")
    return Document(
        name, scope, cwd, tuple(said["user"]), "\n".join(each[: _OPENING_CHARACTERS // 3] for each in said["assistant"])
    )


def _without_boilerplate(documents: Sequence[Document]) -> list[list[str]]:
    """Drop sentences that open several different requests.

    A request that is nothing else is a repeat, and stays whole.
    """
    split = [
        [[part.strip() for part in words.SENTENCE_END.split(text) if part.strip()] for text in each.requests]
        for each in documents
    ]
    endings: dict[int, set[int]] = defaultdict(set)
    for sentences in (turns[0] for turns in split if turns):
        for sentence in sentences[:-1]:
            if len(sentence) > 15 and len(endings[hash(sentence)]) < 3:
                endings[hash(sentence)].add(hash(sentences[-1]))
    return [
        [
            " ".join([part for part in sentences if len(endings.get(hash(part), ())) < 3] or sentences)
            for sentences in turns
        ]
        for turns in split
    ]


def _canned_lines(documents: Sequence[Document]) -> set[str]:
    """Lines that answer different requests word for word, such as a provider's error."""
    prompted_by: dict[int, tuple[str, ...]] = {}
    return {
        line
        for each in documents
        for line in each.replies.splitlines()
        if prompted_by.setdefault(hash(line), each.requests[:1]) != each.requests[:1]
    }


def gists(documents: Sequence[Document]) -> list[str]:
    """What is embedded of each: the start of its request and of its reply, less boilerplate and stock replies."""
    canned, found = _canned_lines(documents), []
    for each, requests in zip(documents, _without_boilerplate(documents)):
        reply = " ".join(line for line in each.replies.splitlines() if line not in canned)
        found.append(f"{requests[0][:_GIST_REQUEST]}\n{reply[:_GIST_REPLY]}".strip() if requests else "")
    return found


class _Corpus(NamedTuple):
    """What terms are weighed against."""

    size: int
    frequency: Counter[str]  # in how many conversations each term is

    def vector(self, counts: Mapping[str, float]) -> Vector:
        # A term that no other conversation has says little: it is as often chance as the subject.
        documents, frequency = self.size + _PRIOR_DOCUMENTS, self.frequency
        weights = {
            term: (1 + math.log(1 + count)) * min(1.0, count) * math.log(documents / max(2, frequency[term]))
            for term, count in counts.items()
        }
        heaviest = sorted(weights.items(), key=lambda each: (-each[1], each[0]))[:MOST_TERMS]
        length = math.sqrt(sum(weight * weight for _term, weight in heaviest))
        return {term: weight / length for term, weight in heaviest}

    def shared(self, weights: Vector) -> Vector:
        return {term: weight for term, weight in weights.items() if self.frequency[term] > 1}

    def part(self, whole: Vector, terms: Iterable[str]) -> Part:
        weights = {term: whole[term] for term in terms if term in whole}
        return Part(tuple(self.shared(weights)), cosine(weights, weights))


def _counted(requests: Sequence[str], replies: str, canned: set[str]) -> tuple[Counter[str], Counter[str]]:
    """The terms that were asked, and those that were answered."""
    own = (line for line in replies.splitlines() if line not in canned)
    return Counter(words.terms("\n".join(requests))), Counter(words.terms("\n".join(own)))


def _point(source: Document, opening: str, asked: Counter[str], answered: Counter[str], corpus: _Corpus) -> Point:
    whole = corpus.vector(
        {term: asked[term] + _ASSISTANT_WEIGHT * answered[term] for term in asked.keys() | answered.keys()}
    )
    return Point(
        source,
        opening,
        request=corpus.shared(corpus.vector(asked)),
        whole=corpus.shared(whole),
        answer=corpus.part(whole, answered),
        subject=corpus.part(whole, asked.keys() & answered.keys()),
        resumes=bool(words.RESUMING.search(source.requests[0])),
    )


def points(documents: Sequence[Document]) -> list[Point]:
    """Terms are counted twice, so that the counts of all conversations are never in memory together."""
    requests, canned = _without_boilerplate(documents), _canned_lines(documents)
    corpus = _Corpus(len(documents), Counter())
    for each, turns in zip(documents, requests):
        asked, answered = _counted(turns, each.replies, canned)
        corpus.frequency.update(asked.keys() | answered.keys())
    found = []
    for each, turns in zip(documents, requests):
        asked, answered = _counted(turns, each.replies, canned)
        if len(asked) >= _LEAST_TERMS:
            found.append(_point(each, turns[0], asked, answered, corpus))
    return found


def cosine(a: Vector, b: Vector) -> float:
    return math.fsum(a[term] * b[term] for term in a.keys() & b.keys())
