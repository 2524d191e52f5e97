"""Read what a host sent. A value of the wrong type counts as missing."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST = 4096
_Member = TypeVar("_Member", bound=Enum)


def text(value: object) -> str:
    """One line that can be encoded, and that cannot steer a terminal."""
    if not isinstance(value, str):
        return ""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", value[:_LONGEST])


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < 1e20:
        return None
    return int(value) if isinstance(value, int) else float(value)


def member(choices: type[_Member], value: object) -> _Member | None:
    return next((each for each in choices if each.value == value), None)


def mapping(value: object) -> Mapping[Any, Any]:
    return value if isinstance(value, Mapping) else {}


def items(value: object) -> Sequence[Any]:
    return value if isinstance(value, (list, tuple)) else ()


def texts(value: object) -> list[str]:
    return [each for each in map(text, items(value)) if each]


def sizes(value: object) -> dict[str, float]:
    return {text(name): size for name, given in mapping(value).items() if (size := number(given)) and size > 0}
