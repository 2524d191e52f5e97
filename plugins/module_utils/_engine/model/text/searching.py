"""How text is cut into words for searching archives, the same with an index and without."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

# From Thai onwards many scripts have no spaces, so each letter counts as a word.
_WORD = re.compile(r"[^\W_\u0e00-\U0010ffff]+|[^\W_]")
_MARKS = re.compile("[\u0300-\u036f]")
_BEFORE = 8  # characters that show whether a word starts at a place
_SNIPPET = 60  # characters on each side


def prepared(text: str) -> str:
    """As SQLite's ascii tokenizer is to get it. A line break that JSON has escaped separates words too."""
    text = text.replace("\\n", " ")
    return text if text.isascii() else " ".join(words(text))


def words(text: str) -> list[str]:
    return _WORD.findall(_MARKS.sub("", unicodedata.normalize("NFKD", text.replace("\\n", " ").casefold())))


def has_phrase(text: str, phrase: str) -> bool:
    """Whatever its letter case, and from the start of a word."""
    folded, wanted, needed = text.casefold(), phrase.casefold(), words(phrase)
    at = folded.find(wanted)
    while at >= 0:
        spaced = " " + " ".join(words(folded[max(0, at - _BEFORE) : at + len(wanted)]))
        if all(f" {word}" in spaced for word in needed):
            return True
        at = folded.find(wanted, at + 1)
    return False


def snippet(text: str, phrases: Iterable[str], length: int = _SNIPPET) -> str | None:
    """One line, around the first of the phrases that the text has."""
    for found in filter(None, (re.search(re.escape(each), text, re.IGNORECASE) for each in phrases)):
        start, end = max(0, found.start() - length), found.end() + length
        return "…" * bool(start) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    return None
