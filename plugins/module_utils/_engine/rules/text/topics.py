"""The memory index: notes on conversations, filed by topic."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

from ...model.plain import Json
from . import words
from .documents import plain

_OTHER = "Other"


def _keywords(text: str) -> dict[str, str]:
    """Stem to spelling."""
    spaced = [
        word
        for word in words.tokens(text)
        if len(word) > 3 and word.isalpha() and word not in words.COMMON and word != "redacted"
    ]
    unspaced = [term for term in words.terms(text) if words.UNSPACED_RUN.match(term)]
    return {words.stem(word): word for word in (*spaced, *unspaced)}


def by_topic(notes: Mapping[str, Json]) -> dict[str, list[Json]]:
    """A note with no topic of its own goes under the word that most others share, short of being in a third of all."""
    keywords_of = {name: _keywords(f"{note['title']} {note['summary']}") for name, note in notes.items()}
    shared = Counter(stem for keywords in keywords_of.values() for stem in keywords)
    spelling = {stem: word for name in sorted(keywords_of) for stem, word in keywords_of[name].items()}
    filed: dict[str, list[Json]] = defaultdict(list)
    for name, note in sorted(notes.items(), key=lambda each: (each[1]["date"], each[0]), reverse=True):
        usable = [stem for stem in keywords_of[name] if 1 < shared[stem] <= max(10, len(notes) // 3)]
        topic = note["topic"] or (
            spelling[max(usable, key=lambda stem: (shared[stem], len(spelling[stem]), stem))] if usable else _OTHER
        )
        filed[topic.capitalize()].append(note)
    return dict(sorted(filed.items(), key=lambda each: (each[0] == _OTHER, each[0])))


def page(notes: Mapping[str, Json]) -> str:
    lines = ["# Memory index", "", "Written by hermes_dream from redacted digests. Resume one with `hermes -r ID`."]
    for topic, filed in by_topic(notes).items():
        lines += ["", f"## {plain(topic)}", ""]
        for note in filed:
            session = " ".join(note["ids"][-1].replace("`", "'").split())
            lines.append(f"- **{plain(note['title'])}** ({note['date']}, `{session}`): {plain(note['summary'])}")
    return "\n".join(lines) + "\n"
