"""The shape of `match` and of retention classes, and their readers."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..model.errors import InputError
from . import values

Match = Mapping[str, Any]
"""Filter name to a tuple of allowed values, or to a bound."""

INHERIT: Any = "inherit"
"""In a class: use the option of the same meaning. None would mean never."""

MEASURES = ("messages", "tool_calls", "tokens", "cost")
FILTERS: dict[str, Callable[[Any], Any]] = {
    "ids": values.names(values.session_id),
    "profile": values.names(values.word),
    "source": values.names(values.word),
    "title": values.many(values.word),
    "model": values.many(values.word),
    "provider": values.names(values.word),
    "user": values.many(values.text),
    "chat_id": values.many(values.text),
    "chat_type": values.names(values.word),
    "end_reason": values.names(values.word),
    "cwd": values.many(lambda value: os.path.expanduser(values.text(value))),
    "branch": values.many(values.word),
    **{f"{bound}_{measure}": values.number for measure in MEASURES for bound in ("min", "max")},
    **{f"{event}_{side}": values.moment for event in ("started", "active") for side in ("after", "before")},
}
_RANGES = (
    *((f"min_{measure}", f"max_{measure}") for measure in MEASURES),
    ("started_after", "started_before"),
    ("active_after", "active_before"),
)


class RetentionClass(NamedTuple):
    name: str
    match: Match
    hold: bool | None = None  # None: not stated, so a recorded hold of this name stands
    sensitive: bool | None = None
    hide_after: float | None = None
    slim_after: float | None = None
    delete_after: float | None = INHERIT
    keep_last: int = 0
    archive: bool = INHERIT
    archive_keep: float | None = INHERIT
    export: bool = False


def read_match(value: Any) -> Match:
    given = values.mapping(value, FILTERS)
    if not given:
        raise InputError(
            "it has no filter, and would select everything", "Add a filter; profile: '*' selects everything on purpose"
        )
    match = {}
    for name, item in given.items():
        with values.reading(name):
            match[name] = FILTERS[name](item)
            if match[name] == ():
                raise InputError("the list is empty", "Name at least one value")
    for low, high in _RANGES:
        if low in match and high in match and match[low] > match[high]:
            raise InputError(f"{low} is beyond {high}, so nothing could match")
    return match


_CLASS_KEYS: dict[str, Callable[[Any], Any]] = {
    "name": values.word,
    "match": read_match,
    "hold": values.boolean,
    "sensitive": values.boolean,
    "hide_after": values.age,
    "slim_after": values.age,
    "delete_after": values.age,
    "keep_last": values.count,
    "archive": values.boolean,
    "archive_keep": values.lifetime,
    "export": values.boolean,
}


def _read_class(value: Any, position: int) -> RetentionClass:
    fields: dict[str, Any] = {}
    for key, item in values.mapping(value, _CLASS_KEYS).items():
        with values.reading(key):
            fields[key] = _CLASS_KEYS[key](item)
    if "name" not in fields and ("hold" in fields or "sensitive" in fields):
        raise InputError("a hold or sensitive mark is recorded by name, and this class has none", "Add a name")
    if "match" not in fields and not _only_releases(fields):
        raise InputError("it has no match", "Add one, or use prune_after for what matches no class")
    if fields.get("sensitive") and "archive_keep" not in fields and fields.get("archive") is not False:
        raise InputError("a sensitive class must say how long its archives last", "Set archive_keep, or archive: false")
    return RetentionClass(**{"name": f"class {position}", "match": {}, **fields})


def _only_releases(fields: dict[str, Any]) -> bool:
    marks = {key: value for key, value in fields.items() if key != "name"}
    return bool(marks) and set(marks) <= {"hold", "sensitive"} and not any(marks.values())


def read_retention(value: Any) -> tuple[RetentionClass, ...]:
    classes: list[RetentionClass] = []
    for position, item in enumerate(value if isinstance(value, (list, tuple)) else [value], 1):
        with values.reading(f"class {position}"):
            rule = _read_class(item, position)
            if any(rule.name == earlier.name for earlier in classes):
                raise InputError(f"the name {rule.name!r} is used twice")
        classes.append(rule)
    return tuple(classes)


class DeleteLimit(NamedTuple):
    amount: float
    is_share: bool

    def sessions(self, total: int) -> int:
        return int(self.amount * total if self.is_share else self.amount)


def read_delete_limit(value: Any) -> DeleteLimit | None:
    spelled = values.word(value)
    if spelled == "never":
        return None
    if spelled.endswith("%"):
        return DeleteLimit(values.number(spelled[:-1]) / 100, is_share=True)
    amount = values.number(spelled)
    if 0 < amount < 1:
        return DeleteLimit(amount, is_share=True)
    if spelled == "1.0":
        raise InputError("1.0 could be one session or all of them", "Write 1 or 100%")
    return DeleteLimit(values.count(amount), is_share=False)
