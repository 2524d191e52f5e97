"""What a restore is to bring back, wherever it comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...model.errors import StoreError
from ...model.plans import Edit
from ...model.sessions import Session, local_chat
from ...runtime.job import OpenedJob
from ...store.archive.records import Item

Reader = Callable[[], Iterator[Item]]


class State(NamedTuple):
    """The columns of a kept session that an edit can concern."""

    id: str
    started_at: float | None
    ended_at: Any
    end_reason: str | None
    archived: bool
    local: bool  # the gateway runtime made or adopted it


def states_of(members: Iterable[Session]) -> tuple[State, ...]:
    return tuple(
        State(
            each.id,
            each.started_at,
            each.ended_at,
            each.end_reason,
            each.archived,
            "local" in each.sources or bool(local_chat(each.session_key)),
        )
        for each in members
    )


class Copy(NamedTuple):
    """One conversation."""

    states: tuple[State, ...]
    read: Reader
    children: dict[str, str]  # sessions outside it that had their parent in it
    files: tuple[str, ...] = ()
    orphan: bool = False  # it has no session row
    profile: str | None = None  # that it was taken from, if known
    path: str = ""  # of the file that it is in
    sequence: int | None = None  # of that file, if it is one of our copies
    last_active: float = 0.0
    messages: int = 0
    is_erased: bool = False
    is_of_a_hold: bool = False  # it was copied for a hold, and not taken out of the store

    @property
    def ids(self) -> list[str]:
        return [state.id for state in self.states]


@dataclass
class Wanted:
    copies: list[Copy] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # already reversed
    created: dict[str, Session] = field(default_factory=dict)  # merged sessions to take away again
    parents: dict[str, str] = field(default_factory=dict)  # links that earlier prunes cleared
    originals: dict[str, list[Reader]] = field(default_factory=dict)  # of slimmed cells, by session, newest first
    surplus: list[Reader] = field(default_factory=list)  # compacted copies of turns, to put back
    trimmed: set[str] = field(default_factory=set)  # the sessions of their conversations
    damaged: list[StoreError] = field(default_factory=list)  # copies that could not be read
    slimmed_since: set[str] = field(default_factory=set)  # sessions that were slimmed after their last whole copy
    untouched: set[str] = field(default_factory=set)  # sessions that get no further messages
    coming: set[str] = field(default_factory=set)  # sessions that the plan brings back or adds to
    failures: list[StoreError] = field(default_factory=list)  # raised once the rest is back


def grant_grace(job: OpenedJob, ids: Iterable[str]) -> None:
    """Before the rows come: a crash must not leave restored sessions for the next run to prune."""
    job.opened.note(restored={**job.noted.restored, **dict.fromkeys(ids, job.now)})
