"""Telling junk titles from real ones, and making new ones."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...model.limits import TITLE_LENGTH
from ...model.units import iso
from . import words

_SUFFIX = re.compile(r"(?:\s#\d+)+$")
_JUNK = re.compile(
    r"""(?x)
    \s*(?: \{ | \[\s*(?:["{\]]|$) | ``` | "title"\s*: | <think> ).*   # JSON, a code fence, or a model's thoughts
    | [\W_]*                                                        # no letter or digit
    | (?:(?:new\s)?(?:session|chat|conversation)[-_:\s]*)? (?:[\d_:./,\sTZ+-]{6,}(?:[ap]m|utc)?)?    # a time
    | (?:cron_[0-9a-f]+_)? \d{8}_\d{6} (?:_\w+)?                       # an id of Hermes's
    | (?=.*\d)[0-9a-f-]{12,}                                        # a hash or a UUID
    | untitled | none | null | title
    """,
    re.IGNORECASE | re.DOTALL,
)
_OPENERS = re.compile(
    r"^(?:(?:hi|hey|hello|ok|okay|so|please|again|(?:can|could|would|will) you|i (?:need|want|would like)(?: you)?(?: "
    r"to)?"
    r"|help me(?: to| with)?|how (?:do|can) i|let'?s)\b[\s,!:.]*)+",
    re.IGNORECASE,
)
_NOISE = re.compile(r"\[REDACTED:\w+\]|```.*?(?:```|$)|https?://\S+|\[image\]", re.DOTALL)
_EDGES = "\"'`*_,.;:!?()[]{}<>#"


def base(title: str) -> str:
    return _SUFFIX.sub("", title)


def is_junk(title: str | None, session: str = "") -> bool:
    return title is None or base(title) == session or bool(_JUNK.fullmatch(base(title).strip()))


def clean(title: str) -> str:
    """As Hermes would store it, and with no " #2", which would capture `hermes -r` for the bare title."""
    printable = "".join(each if each.isprintable() else " " for each in title)
    return " ".join(printable.split()).replace(" #", " no. ")[:TITLE_LENGTH].rstrip()


def from_text(texts: Iterable[str]) -> str | None:
    """Three to six words from the first texts that have them, which leaves room for a date."""
    chosen: list[str] = []
    for text in texts:
        plain = _OPENERS.sub("", _NOISE.sub(" ", text).strip())
        if len("".join(words.UNSPACED_RUN.findall(plain[:40]))) >= 6:
            return clean(re.split(r"[。！？\n]", plain)[0][:24])
        every = [
            word
            for word in (each.strip(_EDGES) for each in plain.split()[:40])
            if any(map(str.isalnum, word)) and len(word) <= 24
        ]
        chosen += [
            word
            for word in every
            if word.casefold().split("'")[0] not in words.COMMON and word.casefold() not in map(str.casefold, chosen)
        ]
        if len(chosen) >= 3:
            title = clean(" ".join(chosen[:6]))
            return None if is_junk(title) else title[0].upper() + title[1:]
    return None


class Register:
    """The titles in use. One is free if no other is the same, and none would capture it as "TITLE #2" does."""

    def __init__(self, titles: Iterable[str]) -> None:
        self._taken = {
            spelling for title in titles for spelling in (title.casefold(), title.rpartition(" #")[0].casefold())
        }

    def claim(self, title: str, moment: float, session: str) -> str:
        short = " ".join(title.split()[:6])
        marks = (iso(moment)[:10], iso(moment)[:16], session[-12:], session)
        for candidate in (
            title,
            *(f"{short[: TITLE_LENGTH - len(mark) - 1].rstrip()} {mark}"[:TITLE_LENGTH] for mark in marks),
        ):
            if candidate.casefold() not in self._taken:
                break
        self._taken.add(candidate.casefold())
        return candidate
