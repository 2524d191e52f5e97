"""Records as plain JSON, for the edges: results, files and pipes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

Json = dict[str, Any]
"""Data from or for the outside, and the cells of a row by column."""


class _Absent:
    def __bool__(self) -> bool:
        return False


ABSENT: Any = _Absent()
"""The value of a record's field that is left out of its JSON, which is not the same as null."""


def given(record: Any) -> Json:
    """The fields of a dataclass that have a value."""
    return {
        each.name: getattr(record, each.name) for each in fields(record) if getattr(record, each.name) is not ABSENT
    }


def plain(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    if is_dataclass(value):
        return plain(given(value))
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items() if item is not ABSENT}
    return [plain(each) for each in value] if isinstance(value, (list, tuple)) else value
