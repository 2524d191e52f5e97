"""One command on one store, in its two phases: as it was asked for, and with the store opened."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ..config.commands import COMMANDS
from ..config.needs import Need
from ..config.options import Settings
from ..copies.account import Account
from ..copies.erasures import Erasures
from ..copies.noted import Noted
from ..model.sessions import Conversation, Coverage, Sighting
from ..model.storage import Holders, Store
from ..rules.retention import matching
from ..store.db import connection as db
from ..store.db.connection import Connection
from ..store.hermes.guards import GuardReader
from ..store.notes.identity import Identity
from ..store.notes.owed_work import Owed
from ..store.system import files, holders
from .opened_store import OpenedStore
from .outcome import Outcome
from .places import Folders, Places
from .progress import Progress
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


class Findings:
    """Answers that are costly to get, kept for the rest of a run. Whoever asks first works each one out."""

    def __init__(self) -> None:
        self.is_sound = False  # the store has passed a whole check, or a page-for-page copy of it has
        self.early_check: EarlyCheck | None = None
        self.coverage: Coverage | None = None  # of the holds
        self.message_sizes: Sequence[int] = ()  # as the plan found them, for the forecast of a backup
        self.searched: dict[str, list[Sighting] | None] = {}  # see copies/gate.py
        # See copies/last_copies.py for these three.
        self.is_last_copy: dict[str, bool] = {}  # by path
        self.in_last_copies: set[int] = set()  # a hash of the turns that they alone have, for each conversation
        self.in_kept_snapshots: set[tuple[str, str]] = set()  # the run and the session of each lost record
        self.supposed_records: list[Sighting] = []  # in a preview, those that the run would write for a hold


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """What is asked, and where to report. It can read the store, and knows nothing of its holds or copies."""

    request: Request
    store: Store
    settings: Settings
    progress: Progress
    guards: GuardReader
    outcome: Outcome
    findings: Findings

    @staticmethod
    def of(request: Request, store: Store) -> Job:
        settings, progress = request.settings_for(store.profile), Progress(request.run, store)
        settings = replace(settings, id_limit=sys.maxsize) if settings.planning else settings  # a plan names them all
        return Job(
            request,
            store,
            settings,
            progress,
            GuardReader(store, request.now, request.circumstances.routes),
            Outcome(),
            Findings(),
        )

    @property
    def now(self) -> float:
        return self.request.now

    def needs(self, need: Need) -> bool:
        return need in COMMANDS[self.request.command].needs

    @cached_property
    def approved(self) -> Approved | None:
        """Its part of the plan that binds the run, if there is one."""
        if not (plan := self.request.circumstances.approved):
            return None
        from ..config.approval import Approved

        return Approved(plan["profiles"][self.store.profile], plan["now"])

    def allows(self, action: str, names: Iterable[str]) -> bool:
        return self.approved is None or self.approved.covers(action, names)

    @cached_property
    def places(self) -> Folders:
        return Folders(self.request, self.store, self.settings)

    @cached_property
    def holders(self) -> Holders:
        """As of the start. A writer keeps its own view fresh."""
        return holders.find(self.store.path)

    @cached_property
    def remote(self) -> RemoteCopies:
        from .off_host.remote_access import RemoteCopies

        return RemoteCopies(self.request, self.settings, self.places.temp, self.store.folder)

    def read(self, work: Callable[[Connection], T]) -> T:
        return db.read(self.store.path, work)

    @property
    def out_of_time(self) -> bool:
        limit = self.settings.max_duration
        return limit is not None and time.time() - self.request.started > limit

    def check_time(self) -> None:
        """Call this after a piece of work, not before the first, so that every run gets somewhere."""
        if self.out_of_time:
            raise OutOfTime

    def warn(self, *warnings: str) -> None:
        self.outcome.warnings += warnings


@dataclass(frozen=True, eq=False, repr=False)
class OpenedJob(Job):
    """Whatever destroys a copy or writes rows takes this, and only opening/open_store.py makes one.

    So its settings have the recorded holds and retention, and the clock and the sessions have been checked.
    """

    opened: OpenedStore
    new_marks: frozenset[str]  # the names of the marks that this run placed
    is_forecast: bool = False

    def supposing(self, **settings: Any) -> OpenedJob:
        """A preview of maintenance under other settings, which takes it for granted that writing is safe."""
        findings = copy(self.findings)
        findings.is_sound = True
        circumstances = replace(self.request.circumstances, approved=None)
        other = replace(
            self,
            request=self.request._replace(command="maintain", check=True, circumstances=circumstances),
            settings=replace(self.settings, **settings),
            outcome=Outcome(bytes_before=db.bytes_on_disk(self.store.path)),
            findings=findings,
            is_forecast=True,
        )
        vars(other)["holders"] = self.holders  # looking for them again would take most of its time
        return other

    @cached_property
    def places(self) -> Places:
        return Places(self.request, self.store, self.settings, self.opened)

    @property
    def identity(self) -> Identity:
        return self.opened.identity

    @property
    def account(self) -> Account:
        return self.opened.account

    @property
    def noted(self) -> Noted:
        return self.opened.noted

    @property
    def owed(self) -> Owed:
        return self.opened.owed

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
    def is_clock_believed(self) -> bool:
        return self.noted.clock_doubted is None

    @property
    def copy_time(self) -> float:
        """What the lifetime of a new copy counts from. A clock that has jumped back must not shorten it."""
        return self.now if self.is_clock_believed else max(self.now, self.noted.clock or 0)

    @property
    def given_back(self) -> int:
        """The bytes of the store's free pages that punching has dealt with."""
        return files.holes_in(self.store.path) + self.noted.unpunchable

    @contextmanager
    def writing(self, punching: bool = False) -> Iterator[Writer]:
        from ..store.db.writer import Writer

        writer = Writer(
            self.store, self.settings.max_lock, self.places.temp, punching, out_of_time=lambda: self.out_of_time
        )
        with closing(writer):
            yield writer
            self.outcome.details.longest_lock = round(writer.longest_lock, 3)
