"""What the readers of other harnesses share. Any field that they read can hold any JSON type."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any, NamedTuple

from ...model.errors import EngineError

_SURROGATE = re.compile("[\ud800-\udfff]")


class HarnessTurn(NamedTuple):
    role: str  # user or assistant
    text: str


class Foreign(NamedTuple):
    harness: str  # claude_code or opencode
    id: str  # the harness's own session id
    title: str | None
    cwd: str | None
    started_at: float  # Unix seconds
    last_active: float
    turns: tuple[HarnessTurn, ...]  # only what the person and the assistant said; neighbours of one role are joined


def text_of(value: object) -> str:
    """Text that can be encoded as UTF-8; empty if the value is no text or is blank."""
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) and value.strip() else ""


def fields_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_blocks(content: object) -> list[str]:
    """The texts of a message's content, which is a string or a list of typed blocks."""
    if isinstance(content, list):
        return [text_of(block.get("text")) for block in map(fields_of, content) if block.get("type") == "text"]
    return [text_of(content)]


def assemble(
    harness: str, name: str, title: object, cwd: object, times: Iterable[float | None], said: Iterable[HarnessTurn]
) -> Foreign | None:
    """The conversation, or None if it has no user turn or no plausible time."""
    runs = groupby((turn for turn in said if turn.text), key=lambda turn: turn.role)
    turns = tuple(HarnessTurn(role, "\n\n".join(turn.text for turn in run)) for role, run in runs)
    known = [float(moment) for moment in times if moment is not None]
    if not known or not any(turn.role == "user" for turn in turns):
        return None
    return Foreign(harness, text_of(name), text_of(title) or None, text_of(cwd) or None, min(known), max(known), turns)


def names_in(folder: str, warn: Callable[[str], None]) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        warn(skipped(folder, error))
        return []


def skipped(what: str, error: Exception) -> str:
    """A warning. It never quotes the error of a parser or a decoder, which can hold conversation text."""
    if isinstance(error, EngineError):
        cause = error.cause
    elif isinstance(error, OSError):
        cause = error.strerror or "it cannot be read"
    elif isinstance(error, MemoryError):
        cause = "it does not fit in memory"
    else:
        cause = "it is corrupt"
    return text_of(f"Skipped {what}: {cause}.")
