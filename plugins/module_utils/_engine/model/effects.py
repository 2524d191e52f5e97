"""What a step does, or would do. A preview is the sum of the effects that its steps state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .errors import EngineError
from .reasons import Reason
from .results import Counts, Details
from .sessions import Conversation


class Mark(NamedTuple):
    action: str  # an Action, or a word of the step's own
    ids: Sequence[str]
    rule: str | None = None  # the class or option behind it


class Removal(NamedTuple):
    """What the way of deleting, and of giving space back, is chosen by."""

    row_bytes: int = 0
    rows: int = 0  # of whole conversations, which a rebuild of the search index could take
    unarchived: float = 0.0  # the newest activity that only a backup would preserve


class Effects(NamedTuple):
    marks: Sequence[Mark] = ()
    spared: Mapping[Reason, int] = {}
    counts: Counts = Counts()  # the change
    changed: bool = False  # where no mark shows it
    removal: Removal | None = None
    backup: str | None = None
    backup_bytes: int = 0
    backups_removed: Sequence[str] = ()
    archives: Sequence[str] = ()
    archive_bytes: int = 0
    removed_bytes: int = 0  # old backups, expired archives and transcript files
    removed_from: str = "store"  # or "backup" or "archive": the place on whose disk they were
    bytes_after: int | None = None
    details: Details | None = None
    warnings: Sequence[str] = ()
    failure: EngineError | None = None  # raised once the rest is noted


def leaving(conversations: Iterable[Conversation]) -> Counts:
    members = [member for each in conversations for member in each.members]
    return Counts(-len(members), -sum(member.messages for member in members))
