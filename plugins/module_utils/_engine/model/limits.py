"""Stated limits on input. They lie far above real use; past one, the refusal names it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from .errors import InputError
from .units import MIB, size_text

ROW_BYTES = 128 * MIB
LINE_BYTES = 8 * ROW_BYTES  # JSON can write a byte as six
UNPACKED_BYTES = 16 * 1024 * MIB
NESTING = 200
TITLE_LENGTH = 100  # Hermes's own limit


def bounded_lines(path: str, inspect: Callable[[int, int, int], None] | None = None) -> Iterator[bytes]:
    """A file's lines, however they end, byte for byte. A long one is measured before it is held.

    `inspect` gets each line's number, offset and length before that too, and may refuse it.
    """
    with open(path, encoding="latin-1", newline="") as file:  # one character a byte
        offset = 0
        for number in count(1):
            line = file.readline(MIB)
            length = len(line)
            if length == MIB:
                length = _line_length(path, offset)
            if length > LINE_BYTES:
                raise InputError(
                    f"{path}, line {number}, is longer than {size_text(LINE_BYTES)}, "
                    "which is past the limit on record size"
                )
            if not line:
                return
            if inspect:
                inspect(number, offset, length)
            offset += length
            yield (line + file.read(length - len(line))).encode("latin-1")


def _line_length(path: str, offset: int) -> int:
    """With its ending. Counting stops once it is past the limit."""
    length = 0
    with open(path, "rb") as file:
        file.seek(offset)
        while length <= LINE_BYTES and (piece := file.read(MIB)):
            if ends := [at for at in (piece.find(b"\r"), piece.find(b"\n")) if at >= 0]:
                file.seek(offset + length + min(ends))
                return length + min(ends) + (2 if file.read(2) == b"\r\n" else 1)
            length += len(piece)
    return length


def parse_json(data: str | bytes) -> Any:
    """JSON from outside. Raises ValueError if it is none, InputError if it is nested past the limit."""
    try:
        value = json.loads(data)
    except RecursionError:
        raise _too_deep() from None
    level = [value]
    for _depth in range(NESTING + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, (dict, list))
        ]
        if not containers:
            return value
        level = [item for container in containers for item in container]
    raise _too_deep()


def _too_deep() -> InputError:
    return InputError(f"JSON is nested more than {NESTING} levels deep, which is past the nesting limit")
