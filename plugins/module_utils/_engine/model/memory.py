"""What runs remember about a store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .plain import Json
from .sessions import Marks


class RemoteRecord(NamedTuple):
    in_use: bool = True
    snapshots: dict[str, float] = {}  # when each was taken
    inherited: dict[str, float] = {}  # those of the stores that this one was rebuilt from
    keep: Sequence[int] = ()
    source: Any = None  # the store's signature at the newest
    error: str | None = None  # of the last run
    pruned: float = 0.0  # when that was last done, or refused
    abandoned: Sequence[str] = ()  # the ids or `attempt` tags of halves that a killed run may have left
    checked: float = 0.0  # when restic last found the repository sound
    append_only: bool = False
    mount: str | None = None  # the mount point of a repository that is a folder
    databases: dict[str, Any] = {}  # the agent's others, each with its signature when it was last found sound
    is_scope_open: bool = True  # snapshots have only the sessions, and nobody has chosen that


@dataclass(repr=False)
class Memory:
    """The fields are the keys of maintenance/state.json."""

    last_run: Json | None = None
    last_maintain: Json | None = None
    last_success: float | None = None
    last_change: str | None = None  # the run that `run: last` reverses
    sizes: list[list[float]] = field(default_factory=list)  # a time, and the store's size before and after that run
    wal_pending: int | None = None
    restored: dict[str, float] = field(default_factory=dict)  # when each session came back
    hidden: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)  # sessions of other harnesses that a merge took in
    apart: Json | None = None  # conversations that the compactor left ungrouped
    database_restored: list[Any] | None = None  # the backup, and the store's signature afterwards
    archive_folders: list[str] = field(default_factory=list)
    backup_folders: list[str] = field(default_factory=list)
    remotes: dict[str, Json] = field(default_factory=dict)  # each a RemoteRecord, by repository
    proof: Json = field(default_factory=dict)  # see runtime/copies/proof_record.py
    rebuilt: Json | None = None  # see commands/rebuild/rebuild.py
    sequence: int = 0  # of the newest copy
    restored_from: str | None = None  # the backup that the database came from, until a newer one is made
    clock: float | None = None  # the time of the last run whose clock was believed
    clock_doubted: float | None = None  # since when the clock has been far from that
    roster: list[str] | None = None  # a sample of the sessions at the end of the last run
    roster_of: int = 0  # how many there were
    held: dict[str, list[str]] = field(default_factory=dict)  # the sessions in the store, by hold
    compacted: dict[str, list[int]] = field(default_factory=dict)  # see runtime/compacted.py
    running: Json | None = None  # the run that began to change rows and has not ended
    # Work that is still owed, so that a later run finishes it:
    pending: list[str] = field(default_factory=list)  # see rules/space/owed.py
    repair_copy: str | None = None  # saved for a repair that is not finished
    pending_files: dict[str, list[Any]] | None = None  # archived transcripts, by session
    pending_spill: list[Any] | None = None
    slices: Json | None = None  # only from release 1.1.0; see runtime/unfinished_work.py
    needs_rewrite: bool = False
    dead_share: float = 0.0  # of the search index, whose merge was put off
    unpunchable: int = 0  # bytes of free pages that the last punching left, such as parts of a disk block
    slowness: float = 1.0

    @property
    def marks(self) -> Marks:
        return Marks(self.restored, frozenset(self.hidden))
