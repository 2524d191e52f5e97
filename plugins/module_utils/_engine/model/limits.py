"""Stated limits on input. They lie far above real use; past one, the refusal names it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .errors import InputError
from .units import MIB

ROW_BYTES = 128 * MIB
LINE_BYTES = 8 * ROW_BYTES  # JSON can write a byte as six
UNPACKED_BYTES = 16 * 1024 * MIB
NESTING = 200
TITLE_LENGTH = 100  # Hermes's own limit


def bounded_lines(path: str) -> Iterator[bytes]:
    """A file's lines, however they end, byte for byte.

    One past LINE_BYTES is cut a byte later, for the caller to refuse.
    """
    with open(path, encoding="latin-1", newline="") as file:  # one character a byte
        while line := file.readline(LINE_BYTES + 1).encode("latin-1"):
            yield line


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
