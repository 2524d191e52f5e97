"""What the rules decide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .plain import Json
from .reasons import Reason
from .sessions import Conversation, Session


class Edit(NamedTuple):
    """A change to a session's row, with what is needed to reverse it."""

    session: str
    before: Json
    after: Json


class Change(NamedTuple):
    conversation: Conversation
    edits: Sequence[Edit]


class Fate(NamedTuple):
    """What retention decides for one conversation."""

    conversation: Conversation
    rule: str  # the class that governs it, or the option
    reason: Reason | None  # why it stays; None when it goes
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


class Surplus(NamedTuple):
    """An inactive message that repeats an earlier one."""

    id: int
    first: int  # the message that it repeats
    size: int


class Trim(NamedTuple):
    fate: Fate  # of the conversation, which stays
    session: str
    copies: Sequence[Surplus]


class Plan(NamedTuple):
    """What is to happen to rows. The planner turns it into steps."""

    close: Sequence[Change] = ()
    hide: Sequence[Change] = ()
    unhide: Sequence[Change] = ()
    retitle: Sequence[Change] = ()
    merge: Sequence[Merge] = ()
    copy: Sequence[Fate] = ()
    slim: Sequence[Fate] = ()
    trim: Sequence[Trim] = ()
    delete: Sequence[Fate] = ()  # owners before their delegates, else oldest first
    orphans: Sequence[Fate] = ()  # of stand-ins for sessions that no longer exist
    kept: Sequence[Fate] = ()
    warnings: Sequence[str] = ()

    @property
    def removing(self) -> list[Fate]:
        """Whatever leaves the store."""
        return [*self.delete, *self.orphans, *(fate for merge in self.merge for fate in merge.fates)]
