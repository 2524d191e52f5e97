"""What a store's sessions look like to the rules."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .reasons import Reason

_LOCAL_ROUTE = re.compile(r"agent:[^:]+:local:dm:(.+)")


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
        return self == other or (
            self._replace(
                parent=other.parent, lineage=other.lineage, job=other.job, admitted=other.admitted, keyed=other.keyed
            )
            == other
        )

    @property
    def is_open(self) -> bool:
        return self.ended_at is None


def local_chat(session_key: object) -> str | None:
    """The session that a local route is named after.

    Such a route outlives its session's end, so it is no sign of use.
    """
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
        return next(
            (getattr(member, name) for member in reversed(self.members) if getattr(member, name) is not None), None
        )

    def total(self, name: str) -> Any:
        return sum(getattr(member, name) for member in self.members)


class Doubt(NamedTuple):
    """What is not understood about a session, and what its owner can do."""

    cause: str
    remedy: str


class Guards(NamedTuple):
    """Claims on sessions that are recorded outside their own rows."""

    reasons: Mapping[str, Reason]
    routes_known: bool = True
    doubts: Mapping[str, Doubt] = {}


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

    held: Mapping[str, str] = field(
        default_factory=dict
    )  # the hold that covers a session by way of an archive or a merge

    def size_of(self, conversation: Conversation) -> int:
        return sum(self.sizes.get(member.id, 0) for member in conversation.members)


class Sighting(NamedTuple):
    """A conversation as the store or one of its copies shows it."""

    conversation: Conversation
    missing: frozenset[str] = frozenset()  # fields that it cannot be filtered by
    profile: str | None = None  # if it is another's


class Coverage(NamedTuple):
    """The sessions that holds cover."""

    by_hold: dict[str, set[str]]
    archived: set[str]  # those of them that an archive holds whole

    @property
    def ids(self) -> set[str]:
        return set().union(*self.by_hold.values())
