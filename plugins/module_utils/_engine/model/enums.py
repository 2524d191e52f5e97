"""The closed sets of words that results are made of. Each value is public, and stays as it is."""

from __future__ import annotations

from enum import Enum


class Word(str, Enum):
    """A member is its value wherever text is wanted. It may have a meaning, from which the manual is generated."""

    meaning: str

    def __new__(cls, value: str, meaning: str = "") -> Word:
        member = str.__new__(cls, value)
        member._value_, member.meaning = value, meaning
        return member

    def __str__(self) -> str:
        return str.__str__(self)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __hash__(self) -> int:
        return str.__hash__(self)


class Action(Word):
    """What a run does to sessions. Each is a count in a result, and a key of its `ids`."""

    CLOSED = "closed", "Sessions closed."
    ARCHIVED = "archived", "Sessions written whole to an archive."
    PRUNED = "pruned", "Sessions deleted."
    EXPORTED = "exported", "Sessions written to an export that is new or has changed."
    HIDDEN = "hidden", "Sessions hidden."
    UNHIDDEN = "unhidden", "Sessions shown again."
    SLIMMED = "slimmed", "Sessions whose bulky cells were replaced."
    TRIMMED = "trimmed", "Sessions whose surplus compacted copies of turns were removed."
    EXPIRED = "expired", "Sessions whose archived rows reached their retention date and were removed."
    ERASED = "erased", "Sessions removed for good."
    RESTORED = "restored", "Sessions brought back."
    REOPENED = "reopened", "Sessions whose closing was reversed."
    UNSLIMMED = "unslimmed", "Sessions whose slimmed cells were put back."
    UNTRIMMED = "untrimmed", "Sessions whose compacted copies were put back."
    MERGED = "merged", "Sessions merged into a new one."
    CREATED = "created", "New sessions made by merging."
    RETITLED = "retitled", "Sessions whose title changed."
    INDEXED = "indexed", "Conversations added to or updated in the memory index."


REMOVING = (Action.PRUNED, Action.MERGED, Action.SLIMMED, Action.TRIMMED, Action.EXPIRED, Action.ERASED)
ORPHANS = "orphans"  # an action that results show as orphans_removed
UNARCHIVED = "shrunk_without_archive"  # in a plan: the sessions that are slimmed or trimmed with no way back


class Removed(Word):
    """What else a plan lists. Each is also the key of a result."""

    BACKUPS = "backups_removed"
    SNAPSHOTS = "snapshots_forgotten"
    TIDIED = "tidied"


REVERSIBLE = (
    Action.CLOSED,
    Action.PRUNED,
    Action.HIDDEN,
    Action.UNHIDDEN,
    Action.SLIMMED,
    Action.TRIMMED,
    Action.CREATED,
    Action.RETITLED,
)


class Status(Word):
    OK = "ok"
    SKIPPED = "skipped"
    FAILED = "failed"


class Trouble(Word):
    """Causes of a skip, a failure or a warning that callers act on."""

    LOST_WRITES = "lost_writes"
    DAMAGE = "damage"
    TOO_MANY = "too_many"
    NOT_PLANNED = "not_planned"
    OUT_OF_TIME = "out_of_time"
    ORPHANS = "orphans"
    MISSING_SESSIONS = "missing_sessions"
    EMPTY_HOLD = "empty_hold"


class Level(Word):
    """Of an alert or a finding. The worst comes first."""

    URGENT = "urgent"
    WARNING = "warning"


class WayBack(Word):
    """For a store that has vanished."""

    RESTORE = "restore"
    REBUILD = "rebuild"
    NONE = "none"


class DeleteMethod(Word):
    NONE = "none"
    REBUILD = "rebuild"
    BATCHES = "batches"


class SlicedWork(Word):
    """What is being done to a large conversation, a slice at a time."""

    DELETE = "delete"
    RESTORE = "restore"


class VacuumMethod(Word):
    NONE = "none"
    FULL = "full"
    INCREMENTAL = "incremental"
    PUNCH = "punch"
    SKIPPED = "skipped"

    @property
    def happens(self) -> bool:
        return self in (VacuumMethod.FULL, VacuumMethod.INCREMENTAL, VacuumMethod.PUNCH)


class Urgency(Word):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class RecordKind(Word):
    """What a record of an archive holds."""

    CONVERSATION = "conversation"
    ORPHANS = "orphans"
    HELD = "held"
    CELLS = "cells"
    SURPLUS = "surplus"
    EDITS = "edits"
    CREATED = "created"


WHOLE_RECORDS = (RecordKind.CONVERSATION, RecordKind.ORPHANS, RecordKind.HELD)
PARTIAL_RECORDS = (RecordKind.CELLS, RecordKind.SURPLUS)  # what was taken out of a conversation that stayed
BOOKKEEPING = (RecordKind.EDITS, RecordKind.CREATED)  # records that hold no messages


class PlaceKind(Word):
    BACKUP = "backup"
    EXPORT = "export"
    REMOTE = "remote"
    OTHER = "other"
    UNREAD = "unread"


class EraseProof(Word):
    SEARCHED = "searched"
    NOTHING_MATCHED = "nothing_matched"
    NONE = "none"


class Scope(Word):
    """What a snapshot holds."""

    SESSIONS = "sessions"
    AGENT = "agent"
    AGENT_AND_KEYS = "agent_and_keys"


TOMBSTONES = "tombstones"  # the rule under which what Hermes's own prune left is cleared
