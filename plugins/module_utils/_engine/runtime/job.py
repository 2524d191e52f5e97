"""One command on one store: the parts of a run, put together."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ..config.commands import COMMANDS
from ..config.needs import Need
from ..config.options import Settings
from ..copies.account import Account
from ..copies.erasures import Erasures
from ..model.errors import EngineError, Overrun
from ..model.memory import Memory
from ..model.sessions import Conversation, Coverage
from ..model.storage import Holders, Store
from ..rules.retention import matching
from ..store.db import connection as db
from ..store.db.connection import Connection
from ..store.hermes.guards import GuardReader
from ..store.notes.identity import Identity
from ..store.system import files, holders
from .opened_store import OpenedStore
from .outcome import Outcome
from .places import Places, folder_of
from .progress import Progress, Watcher
from .request import Request

if TYPE_CHECKING:
    from ..config.approval import Approved
    from ..store.db.writer import Writer
    from .health.early_check import EarlyCheck
    from .off_host.remote_access import RemoteCopies

T = TypeVar("T")


class StoppedEarly(Exception):
    """The work stops here, in good order. The argument is the warning."""


class OutOfTime(StoppedEarly):
    """max_duration has passed."""


class Job:
    def __init__(self, request: Request, store: Store, settings: Settings, watchers: Sequence[Watcher] = ()) -> None:
        self.request, self.store, self.settings = request, store, settings
        self.now = request.now
        self.outcome = Outcome()
        self.progress = Progress(request.run, store, watchers)
        self.guards = GuardReader(store, request.now)
        self.opened = OpenedStore(store, settings, folder_of(request, store, settings.backup_dir, "backups"))
        self.record, self.remembering = self.opened.record, self.opened.remembering
        self.new_marks: set[str] = set()  # the names of the marks that this run placed
        self.searched: dict[str, list[str] | None] = {}  # see copies/gate.py
        self.coverage: Coverage | None = None  # of the holds, once worked out
        self.remote: RemoteCopies | None = None  # once it was asked for
        self.approved: Approved | None = None  # if a plan binds the run
        self.intended: set[str] = set()  # the sessions that the journal says this run changes
        self.shortfall: EngineError | None = None  # fails the store once the rest is done
        self.overrun: Overrun | None = None  # the longest write that was left out for max_lock
        self.early_check: EarlyCheck | None = None
        self.found_sound = False  # the store passed a whole check in this run, or a page-for-page copy of it did
        self.is_forecast = False

    def supposing(self, settings: Settings) -> Job:
        """A preview of maintenance under other settings, which takes it for granted that writing is safe."""
        other = copy(self)
        other.request = self.request._replace(command="maintain", check=True)
        other.settings, other.outcome = settings, Outcome(bytes_before=db.bytes_on_disk(self.store.path))
        other.approved, other.found_sound, other.is_forecast = None, True, True
        return other

    def allows(self, action: str, names: Iterable[str]) -> bool:
        return self.approved is None or self.approved.covers(action, names)

    def needs(self, need: Need) -> bool:
        return need in COMMANDS[self.request.command].needs

    @property
    def places(self) -> Places:
        return Places(self.request, self.store, self.settings, self.opened)

    @property
    def account(self) -> Account:
        return self.opened.account

    @property
    def has_holds(self) -> bool:
        return any(rule.hold for rule in self.settings.retention)

    @property
    def erasures(self) -> Erasures:
        """The check that every row passes on its way into the store."""
        holds = [rule.match for rule in self.settings.retention if rule.hold]
        covered = set().union(*(each.covered for each in self.account.marks))

        def is_held(conversation: Conversation) -> bool:
            matches = (matching.covers(each, conversation, self.store.profile, frozenset()) for each in holds)
            return not covered.isdisjoint(conversation.ids) or any(matches)

        return self.account.erasures._replace(is_held=is_held)

    @property
    def identity(self) -> Identity:
        return self.opened.identity

    @property
    def memory(self) -> Memory:
        return self.opened.memory

    @property
    def copy_time(self) -> float:
        """What the lifetime of a new copy counts from. A clock that has jumped back must not shorten it."""
        return max(self.now, self.memory.clock or 0) if self.memory.clock_doubted else self.now

    @cached_property
    def holders(self) -> Holders:
        """As of the start. A writer keeps its own view fresh."""
        return holders.find(self.store.path)

    @property
    def given_back(self) -> int:
        """The bytes of the store's free pages that punching has dealt with."""
        return files.holes_in(self.store.path) + self.memory.unpunchable

    def read(self, work: Callable[[Connection], T]) -> T:
        return db.read(self.store.path, work)

    @contextmanager
    def writing(self, punching: bool = False) -> Iterator[Writer]:
        from ..store.db.writer import Writer

        writer = Writer(
            self.store, self.settings.max_lock, self.places.temp, punching, out_of_time=lambda: self.out_of_time
        )
        with closing(writer):
            yield writer
            self.outcome.details.longest_lock = round(writer.longest_lock, 3)

    @property
    def out_of_time(self) -> bool:
        return (
            self.settings.max_duration is not None and time.time() - self.request.started > self.settings.max_duration
        )

    def check_time(self) -> None:
        """Call this after a piece of work, not before the first, so that every run gets somewhere."""
        if self.out_of_time:
            raise OutOfTime

    def warn(self, *warnings: str) -> None:
        self.outcome.warnings += warnings
