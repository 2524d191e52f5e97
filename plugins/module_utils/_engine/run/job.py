"""One command on one store: its settings, its places on disk, and what it has done so far."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..config.options import Settings
from ..model import Holders, Json, Store
from ..store import connection as db
from ..store import holders, ledger
from ..store.guards import GuardReader
from .outcome import Outcome

if TYPE_CHECKING:
    from ..store.writer import Writer

T = TypeVar("T")
_PROGRESS_SECONDS = 0.5


class Request(NamedTuple):
    """What a worker is asked to do in one home."""

    command: str
    options: Json
    overrides: list[Json]
    check: bool
    home: str
    only_profiles: list[str]  # when homes named profile folders; empty for the whole home
    subfolder: str  # this home's own folder inside a shared backup_dir or archive_dir
    run: str
    now: float
    started: float  # by the clock, for max_duration
    extra: Json  # input that the caller prepared for this command


class OutOfTime(Exception):
    """max_duration has passed."""


class Job:
    def __init__(self, request: Request, store: Store, settings: Settings, watcher: Callable[[Json], None] | None = None) -> None:
        self.request, self.store, self.settings = request, store, settings
        self.now = request.now
        self.outcome = Outcome()
        self.guards = GuardReader(store, request.now)
        self._watcher = watcher
        self._step, self._reported = "", 0.0

    @cached_property
    def ledger(self) -> ledger.Ledger:
        return ledger.Ledger(self.store)

    @cached_property
    def holders(self) -> Holders:
        """As of the start. A writer keeps its own view fresh."""
        return holders.find(self.store.path)

    def place(self, shared: str | None, default: str) -> str:
        """This store's folder inside a shared one, else the default inside the profile."""
        return os.path.join(os.path.expanduser(shared), self.request.subfolder, self.store.profile) if shared else self.store.file(default)

    @property
    def backup_folder(self) -> str:
        return self.place(self.settings.backup_dir, "backups")

    @property
    def archive_folder(self) -> str:
        return self.place(self.settings.archive_dir, "session-archive")

    @property
    def archive_folders(self) -> list[str]:
        """Every folder that this store's archives went to, so that a restore needs no archive_dir."""
        return sorted({self.archive_folder, self.store.file("session-archive"), *self.ledger.get("archive_folders", ())})

    @property
    def backup_folders(self) -> list[str]:
        return sorted({self.backup_folder, self.store.file("backups"), *self.ledger.get("backup_folders", ())})

    @property
    def temp_folder(self) -> str:
        return self.place(self.settings.temp_dir, "") if self.settings.temp_dir else db.default_temp_folder()

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return db.read(self.store.path, work)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        from ..store.writer import Writer

        with closing(Writer(self.store, self.settings.max_lock, self.temp_folder)) as writer:
            yield writer
            self.outcome.details["longest_lock"] = round(writer.longest_lock, 3)

    def progress(self, step: str, done: float = 0.0) -> None:
        """Say which step a real run is at, and what share of it is done."""
        if step == self._step and time.monotonic() - self._reported < _PROGRESS_SECONDS:
            return
        self._step, self._reported = step, time.monotonic()
        progress = {"run": self.request.run, "store": self.store.path, "profile": self.store.profile, "step": step, "done": round(done, 3)}
        if not self.request.check and not self.settings.propose:
            ledger.write_progress(self.store, progress)
        if self._watcher:
            self._watcher(progress)

    @property
    def out_of_time(self) -> bool:
        return self.settings.max_duration is not None and time.time() - self.request.started > self.settings.max_duration

    def check_time(self) -> None:
        """Call this after a piece of work, not before the first, so that every run gets somewhere."""
        if self.out_of_time:
            raise OutOfTime

    def warn(self, *warnings: str) -> None:
        self.outcome.warnings += warnings
