"""What can be wrong with a store, and what was done about it."""

from __future__ import annotations

from typing import NamedTuple

from .enums import Word
from .plain import ABSENT


class Health(Word):
    OK = "ok"
    REPAIRABLE = "repairable"
    DAMAGED = "damaged"
    UNKNOWN = "unknown"


class Harm(Word):
    """Each with what it costs the user."""

    HEADER = "header", "Nothing can open the store, so Hermes shows no sessions and saves none"
    TABLE = "table", "Some rows cannot be read, so lists, chats or searches fail or come up short"
    TEXT = "text", "Hermes fails on any list or chat that has such a row"
    PAGES = "pages", "Every row is there, but reads can fail or miss rows, and a write can spread the damage"
    INDEX = "index", "Every row is there, but Hermes can miss sessions and messages without an error"
    SEARCH = "search", "Every message is there, but search misses some or fails, and saving or deleting can fail"
    SCHEMA = "schema", "Every row is there, but each statement fails, so Hermes shows no sessions"
    TRIGGER = "trigger", "Every row is there, but Hermes cannot save or delete messages"

    @property
    def loses_rows(self) -> bool:
        return self in (Harm.HEADER, Harm.TABLE, Harm.TEXT)


class Fault(NamedTuple):
    harm: Harm
    name: str  # of what is hurt
    detail: str


class Problem(NamedTuple):
    kind: Harm
    hurt: str
    detail: str
    cost: str
    command: str


class HealthReport(NamedTuple):
    status: Health
    problems: list[Problem]
    notes: list[str]
    reason: str = ABSENT  # why it is unknown


class Mend(Word):
    SCHEMA = "remove_schema_entry"
    REINDEX = "reindex"
    SEARCH = "rebuild_search_index"
    TRIGGER = "drop_trigger"
    REWRITE = "rewrite"
    SALVAGE = "salvage"


class Repair(NamedTuple):
    step: Mend
    target: str
