"""What a store looks like to the rules, and what the rules hand back."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
_LOCAL_ROUTE = re.compile(r"agent:[^:]+:local:dm:(.+)")


class Store(NamedTuple):
    """One profile of one home."""

    home: str
    profile: str

    @property
    def folder(self) -> str:
        return self.home if self.profile == "default" else os.path.join(self.home, "profiles", self.profile)

    @property
    def path(self) -> str:
        return self.file("state.db")

    def file(self, *names: str) -> str:
        return os.path.join(self.folder, *names)


class Session(NamedTuple):
    """The columns of a session that rules look at. A column that the store lacks reads as None."""

    id: str
    source: str = ""
    parent: str | None = None
    started_at: float | None = None
    ended_at: Any = None
    end_reason: str | None = None
    last_active: float | None = None
    messages: int = 0
    title: str | None = None
    title_source: str | None = None
    model: str | None = None
    provider: str | None = None
    user: str | None = None
    chat_id: str | None = None
    chat_type: str | None = None
    cwd: str | None = None
    branch: str | None = None
    session_key: str | None = None
    tool_calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    pinned: bool = False
    archived: bool = False
    hidden: bool = False
    handing_off: bool = False
    delegate_from: str | None = None
    forked_from: tuple[str, ...] = ()
    merged_from: tuple[str, ...] = ()
    stored_source: str | None = None  # "local", where that hides the surface that made the session
    # From the gateway runtime's receipts and ledger:
    lineage: str | None = None  # the session whose receipt lists this one
    job: str | None = None  # the cron job that it is a run of
    admitted: bool = False
    keyed: bool = False  # Hermes derives the id, and would arrive at it again

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source, self.stored_source) if self.stored_source else (self.source,)

    def same_row(self, other: Session) -> bool:
        """Leaves out the parent link, which a prune itself clears, and what is recorded outside the row."""
        return self._replace(parent=other.parent, lineage=other.lineage, job=other.job, admitted=other.admitted, keyed=other.keyed) == other

    @property
    def is_open(self) -> bool:
        return self.ended_at is None


def local_chat(session_key: object) -> str | None:
    """The session that a local route is named after. Such a route outlives its session's end, so it is no sign of use."""
    found = _LOCAL_ROUTE.fullmatch(session_key) if isinstance(session_key, str) else None
    return found[1] if found else None


class Conversation(NamedTuple):
    """A compression chain or a receipt's lineage, oldest member first. It is named after that member."""

    members: tuple[Session, ...]
    owner: str | None = None  # for a delegate, the conversation that started it

    @property
    def id(self) -> str:
        return self.members[0].id

    @property
    def ids(self) -> list[str]:
        return [member.id for member in self.members]

    @property
    def last_active(self) -> float:
        """Zero when no member has a usable date; such a conversation is protected."""
        return max(member.last_active or 0.0 for member in self.members)

    def newest(self, name: str) -> Any:
        """The value of a column in the newest member that has one."""
        return next((getattr(member, name) for member in reversed(self.members) if getattr(member, name) is not None), None)

    def total(self, name: str) -> Any:
        return sum(getattr(member, name) for member in self.members)


class Doubt(NamedTuple):
    """What is not understood about a session, and what its owner can do."""

    cause: str
    remedy: str


class Guards(NamedTuple):
    """Claims on sessions that are recorded outside their own rows."""

    reasons: Mapping[str, str]
    routes_known: bool = True
    doubts: Mapping[str, Doubt] = {}


class Pages(NamedTuple):
    size: int
    total: int
    free: int
    incremental: bool
    wal_mode: bool

    @property
    def total_bytes(self) -> int:
        return self.total * self.size

    @property
    def free_bytes(self) -> int:
        return self.free * self.size

    @property
    def used_bytes(self) -> int:
        return self.total_bytes - self.free_bytes


class Marks(NamedTuple):
    """What earlier runs noted about sessions."""

    restored: Mapping[str, float]  # when each came back
    hidden: frozenset[str] = frozenset()  # hidden by a class, so retention still applies


@dataclass(frozen=True)
class Snapshot:
    profile: str
    sessions: Mapping[str, Session]
    guards: Guards
    missing: frozenset[str] = frozenset()  # Session fields whose column the store lacks
    marks: Marks = Marks({})
    orphans: Mapping[str, int] = field(default_factory=dict)  # messages by the missing session that they name
    sizes: Mapping[str, int] = field(default_factory=dict)  # row bytes by session, once measured
    bulky: Mapping[str, int] = field(default_factory=dict)  # bytes that slimming would remove, once measured

    def size_of(self, conversation: Conversation) -> int:
        return sum(self.sizes.get(member.id, 0) for member in conversation.members)


class Edit(NamedTuple):
    """A change to a session's row, with what is needed to reverse it."""

    session: str
    before: Json
    after: Json


class Fate(NamedTuple):
    """What retention decides for one conversation."""

    conversation: Conversation
    rule: str  # the class that governs it, or the option
    reason: str | None  # why it stays; None when it goes
    delete_at: float | None = None
    hide_at: float | None = None
    slim_at: float | None = None
    protected: bool = False
    sensitive: bool = False
    archive: bool = True
    archive_keep: float | None = None
    export: bool = False


class Merge(NamedTuple):
    session: Session  # the new one
    summary: str
    originals: tuple[str, ...]
    fates: list[Fate]  # of what leaves the store for it
    newest: Conversation  # whose latest turns it repeats
    foreign_turns: tuple[tuple[str, str], ...] | None  # those turns, if they come from another harness


@dataclass
class Plan:
    """Everything that a run will do to rows. Check mode reports it; a real run applies it."""

    close: list[tuple[Conversation, list[Edit]]] = field(default_factory=list)
    hide: list[tuple[Conversation, list[Edit]]] = field(default_factory=list)
    unhide: list[tuple[Conversation, list[Edit]]] = field(default_factory=list)
    retitle: list[tuple[Conversation, list[Edit]]] = field(default_factory=list)
    merge: list[Merge] = field(default_factory=list)
    copy: list[Fate] = field(default_factory=list)
    slim: list[Fate] = field(default_factory=list)
    delete: list[Fate] = field(default_factory=list)  # owners before their delegates, else oldest first
    orphans: list[Fate] = field(default_factory=list)  # of stand-ins for sessions that no longer exist
    kept: list[Fate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def changes_rows(self) -> bool:
        return bool(self.close or self.hide or self.unhide or self.retitle or self.merge or self.slim or self.removing)

    @property
    def removing(self) -> list[Fate]:
        """Whatever leaves the store."""
        return [*self.delete, *self.orphans, *(fate for merge in self.merge for fate in merge.fates)]


class Backup(NamedTuple):
    path: str
    size: int
    taken: float  # the run's `now`, which gives its age
    written: float  # the clock, which gives its order


class Holder(NamedTuple):
    pid: int
    command: str
    deleted_sidecar: bool = False


class Holders(NamedTuple):
    processes: tuple[Holder, ...] = ()
    known: bool = True

    @property
    def held(self) -> bool:
        """Unknown holders count as holders."""
        return bool(self.processes) or not self.known

    def describe(self) -> str:
        return ", ".join(f"{holder.command} (pid {holder.pid})" for holder in self.processes) or "processes that cannot be inspected"


class WalState(NamedTuple):
    """A WAL as its headers describe it. The frame counts are None when the headers do not agree."""

    size: int = 0
    frames: int | None = 0
    backfilled: int | None = 0
    page_size: int = 0
    problem: str | None = None

    @property
    def active_bytes(self) -> int | None:
        return None if self.frames is None else self.frames * self.page_size
