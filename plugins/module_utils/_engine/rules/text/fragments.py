"""Choose the fragments of a conversation's text that an erase looks for: its rare words, and some phrases."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from typing import Any

from .common_words import is_common

MOST = 5000
_PHRASES_OF_A_TEXT, _PHRASE_WORDS, _PHRASE_LENGTH, _SHORT_TEXT = 8, 6, 30, 12
_WORD = re.compile(r"(?<!\w)[^\W_]{6,40}(?!\w)|[\w.+-]{1,40}@[\w-]{1,40}\.[a-z]{2,10}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{6,12}")  # Thai, Lao, Japanese and Chinese
# A phrase ends with its sentence, and before anything that JSON or HTML would write in another way.
_BREAK = re.compile(r"""[\x00-\x1f"'\\<>&/]|[.!?:;] |\S{41,}""")
_MACHINE_MADE = re.compile(r"20\d{6}(t\d*z?)?|\d{6}")  # dates and times
_ENCODED = re.compile(r"[\w+/=-]{200,}")
_NOT_SAID = frozenset({"id", "call_id", "response_item_id", "name", "type"})  # keys of a tool call


class Rank(IntEnum):
    """Where there are too many fragments, the highest ranks go."""

    USER_WORD = 0
    USER_PHRASE = 1
    AGENT_WORD = 2
    AGENT_PHRASE = 3
    TOOL_WORD = 4
    TOOL_PHRASE = 5


class Fragments:
    """They are only ever in memory."""

    def __init__(self, names: str) -> None:
        """`names` are ids and paths. Our notes and Hermes's logs have those, and they are not the text."""
        self._names = names.lower()
        self._by_rank: list[dict[str, None]] = [{} for _rank in Rank]

    def add(self, role: object, cell: object) -> None:
        rank = {"user": Rank.USER_WORD, "tool": Rank.TOOL_WORD}.get(str(role), Rank.AGENT_WORD)
        for text in _texts(cell):
            words = [each for each in _rare_words(text, rank) if each.lower() not in self._names]
            for found, kept in ((words, self._by_rank[rank]), (_phrases(text, bool(words)), self._by_rank[rank + 1])):
                kept.update(dict.fromkeys(found if len(kept) < MOST else ()))

    def chosen(self) -> dict[str, Rank]:
        ranked: dict[str, Rank] = {}
        for rank in Rank:
            ranked.update((each, rank) for each in self._by_rank[rank] if each not in ranked and len(ranked) < MOST)
        return ranked


def _texts(cell: Any) -> Iterator[str]:
    """What was said in a cell, which may be JSON, and have JSON inside."""
    if isinstance(cell, str):
        cell = cell.removeprefix("\0json:")
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell) if cell.startswith(("{", "[")) else cell
    if isinstance(cell, str):
        yield _ENCODED.sub("\n", cell)
    elif isinstance(cell, (dict, list)):
        for key, each in cell.items() if isinstance(cell, dict) else enumerate(cell):
            yield from () if key in _NOT_SAID else _texts(each)


def _rare_words(text: str, rank: Rank) -> Iterator[str]:
    """In a tool's output, a number or a hash is mostly an id that Hermes logs too."""
    yield from _UNSPACED.findall(text)
    for word in dict.fromkeys(_WORD.findall(text)):
        lower = word.lower()
        is_id = rank is Rank.TOOL_WORD and not lower.strip("0123456789abcdef")
        if not (is_id or is_common(lower) or _MACHINE_MADE.fullmatch(lower)):
            yield word


def _phrases(text: str, has_rare_words: bool) -> list[str]:
    """Some from all over the text. A short text with no rare word is a phrase by itself."""
    found = []
    for sentence in _BREAK.split(text):
        phrase: list[str] = []
        for word in sentence.split(" "):
            phrase.append(word)
            if len(phrase) >= _PHRASE_WORDS and len(joined := " ".join(phrase).strip(" .!?")) >= _PHRASE_LENGTH:
                found.append(joined)
                phrase = []
    if not (found or has_rare_words):
        longest = max(_BREAK.split(text), key=len).strip(" .!?")
        return [longest] if len(longest) >= _SHORT_TEXT and longest.count(" ") >= 2 else []
    return found[:: 1 + len(found) // _PHRASES_OF_A_TEXT]
