"""The one read-write connection, and the manners that let Hermes keep writing beside it."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from ...model.errors import Refusal
from ...model.storage import Store
from ...model.units import MIB
from ..system import files, holders
from . import connection as db
from . import schema, search, wal
from .locking import Blocker, Patience

PAUSE_SECONDS = 0.16  # longer than Hermes's longest wait between tries
_WAL_ATTEMPTS = 12
_HOLDER_SCAN_SECONDS = 0.4
_INTERRUPTIBLE_SHARE = 0.7  # of max_lock; the rest is for the commit or rollback, which cannot be cut short
_LEAST_CHECKPOINT_LOCK = 1.0  # seconds; the lock must outlast the start of a checkpoint, whatever max_lock is
_LIVE_WAL_BYTES, _IDLE_WAL_BYTES = 16 * MIB, 512 * MIB


class Overrun(Exception):
    """A step was rolled back because it would have kept Hermes waiting too long."""


class DiskFull(sqlite3.OperationalError):
    """A transaction was rolled back for want of space. A smaller one may fit."""


class Checkpoint(NamedTuple):
    busy: bool
    frames: int
    copied: int

    @property
    def complete(self) -> bool:
        return not self.busy and self.copied == self.frames


class Writer:
    def __init__(
        self,
        store: Store,
        max_lock: float | None,
        temp_folder: str,
        punching: bool = False,
        mending: bool = False,
        out_of_time: Callable[[], bool] = lambda: False,
    ) -> None:
        """With `punching`, this process must have no other connection to the store until the writer is closed.

        With `mending`, entries of the schema that SQLite cannot load are passed over.
        """
        self.store, self.max_lock = store, max_lock
        self.last_lock = self.longest_lock = 0.0
        self._cookie = None  # SQLite's schema counter, as of our last commit
        self._scan()
        self._patience, self._file = Patience(out_of_time), os.path.realpath(store.path)
        self._reader_in_the_way = False
        # Closing any descriptor of the file drops this process's locks on it, so this one outlives the connections.
        self._descriptor = os.open(store.path, os.O_RDWR) if punching else None
        # If a holder has lost its POSIX locks, SQLite takes ours for the last connection and unlinks the WAL as it
        # closes.
        # A read-only connection that is opened first and closed last prevents that.
        self._anchor = db.connect(store.path, "mode=ro")
        self.connection = db.connect(store.path, "mode=rw")
        self._mending = mending
        try:
            self.connection.execute(f"PRAGMA writable_schema = {mending:d}")
            if not db.needs_recovery(store.path):
                db.scalar(self._anchor, "PRAGMA schema_version")
            self.schema = schema.inspect(self.connection)
            db.scalar(self._anchor, "PRAGMA schema_version")
            self.wal_mode = db.pages(self.connection).wal_mode
            self._configure(temp_folder)
        except BaseException:
            self.close()
            raise

    def _configure(self, temp_folder: str) -> None:
        folder = files.private_folder(temp_folder).replace("'", "''")
        for setting in (
            f"temp_store_directory = '{folder}'",
            "temp_store = FILE",
            "foreign_keys = OFF",
            "secure_delete = ON",
        ):
            self.connection.execute(f"PRAGMA {setting}").fetchall()
        self.connection.execute("PRAGMA wal_autocheckpoint = 0").fetchall()
        search.load_tokenizer(self.connection, self.store, self.schema)

    def close(self) -> None:
        self._scan()
        # With nobody else there, the read-write connection goes last and takes the sidecars with it.
        for connection in (self.connection, self._anchor) if self.held else (self._anchor, self.connection):
            connection.close()
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _scan(self) -> None:
        self.holders, self._scanned = holders.find(self.store.path), time.monotonic()

    @property
    def held(self) -> bool:
        if time.monotonic() - self._scanned > _HOLDER_SCAN_SECONDS:
            self._scan()
        return self.holders.held

    @contextmanager
    def _within_max_lock(self, share: float) -> Iterator[None]:
        """Interrupt SQLite once a holder has waited too long. On an idle store the clock starts when one appears."""
        alone_until = time.monotonic()
        held = self.held

        def overdue() -> bool:
            nonlocal alone_until, held
            if not held:
                held = self.held
                alone_until = alone_until if held else self._scanned
            return held and self.max_lock is not None and time.monotonic() - alone_until > self.max_lock * share

        self.connection.set_progress_handler(overdue, 5000)
        try:
            yield
        except sqlite3.DatabaseError as error:
            # FTS5 can report an interrupt under another code, such as a failed constructor.
            if "interrupted" in str(error) or (overdue() and "vtable" in str(error)):
                raise Overrun from None
            raise
        finally:
            self.connection.set_progress_handler(None, 0)

    @contextmanager
    def transaction(self, bounded: bool = True) -> Iterator[sqlite3.Connection]:
        self._begin()
        with self._giving_back_space(), self._timed():
            try:
                with self._within_max_lock(_INTERRUPTIBLE_SHARE if bounded else float("inf")):
                    if db.scalar(self.connection, "PRAGMA schema_version") != self._cookie and not self._mending:
                        self._follow_schema()
                    yield self.connection
                self._cookie = db.scalar(self.connection, "PRAGMA schema_version")
                self.connection.execute("COMMIT")
            finally:
                if self.connection.in_transaction:
                    self.connection.execute("ROLLBACK")

    def _begin(self) -> None:
        self._patiently(lambda: self.connection.execute("BEGIN IMMEDIATE"))

    def _patiently(self, attempt: Callable[[], object]) -> None:
        self._patience.until_unlocked([self._file, self._file + "-wal"], attempt)

    def _await_turn(self) -> None:
        """Before a statement that takes the lock by itself, so that the wait does not count as our own lock."""
        self._begin()
        self.connection.execute("ROLLBACK")

    @contextmanager
    def _giving_back_space(self) -> Iterator[None]:
        """A write that fills the disk leaves the WAL at that size, and Hermes with no room at all."""
        try:
            yield
        except sqlite3.OperationalError as error:
            if "disk is full" not in str(error):
                raise
            if self.wal_mode:
                with suppress(sqlite3.Error):
                    self.shrink_wal()
            raise DiskFull(*error.args) from None

    def _follow_schema(self) -> None:
        """Hermes adds tables as it runs. New columns could be missing from what was archived, so those stop the run."""
        current = schema.inspect(self.connection)
        if any(current.columns.get(table) != columns for table, columns in self.schema.columns.items()):
            raise Refusal("Hermes upgraded the store during the run", "Run again")
        self.schema = current

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._note_lock(time.monotonic() - started)

    def _note_lock(self, seconds: float) -> None:
        self.last_lock, self.longest_lock = seconds, max(self.longest_lock, seconds)

    def vacuum(self, incremental: bool) -> None:
        """VACUUM ends with a copy that cannot be interrupted, so it gets a smaller share of max_lock."""
        self._await_turn()
        if incremental:
            self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        with self._giving_back_space(), self._timed(), self._within_max_lock(0.5):
            self.connection.execute("VACUUM")

    def zero_freed_pages(self, wanted: bool) -> None:
        """It is wasted work on a file that VACUUM is about to rewrite."""
        self.connection.execute(f"PRAGMA secure_delete = {'ON' if wanted else 'OFF'}").fetchall()

    @contextmanager
    def leaving_remains(self) -> Iterator[None]:
        self.zero_freed_pages(False)
        try:
            yield
        finally:
            self.zero_freed_pages(True)

    def release_pages(self, count: int) -> None:
        self._await_turn()
        with self._timed():
            self.connection.executescript(
                f"PRAGMA incremental_vacuum({count:d})"
            )  # execute() would stop after one page

    def rest(self) -> None:
        """Between transactions: let Hermes write, and keep the WAL from growing."""
        held = self.held
        if held:
            time.sleep(PAUSE_SECONDS)
        # On an idle store, pages that VACUUM is about to replace are better never written to the database at all.
        allowed = min(_LIVE_WAL_BYTES if held else _IDLE_WAL_BYTES, files.free_space(self.store.path)[1] // 8)
        if self.wal_mode and files.size_of(self.store.path + "-wal") > allowed:
            self.checkpoint()

    def checkpoint(self) -> Checkpoint:
        """A passive checkpoint, once any other has ended."""
        for _round in self._patience.rounds([self._file]):
            progress = self._try_checkpoint()
            if not progress.busy:
                break
            time.sleep(PAUSE_SECONDS)
        return progress

    def _try_checkpoint(self) -> Checkpoint:
        """Under a SQLite with the WAL-reset race, no commit may begin as it starts."""
        if not (self.held and wal.has_reset_race(sqlite3.sqlite_version_info)):
            return self._checkpoint("PASSIVE")
        with self._locked() as blocker:
            return self._checkpoint_under(blocker)

    @contextmanager
    def _locked(self) -> Iterator[Blocker]:
        with closing(Blocker(self.store.path)) as blocker:
            self._patiently(blocker.take)
            yield blocker
            self._note_lock(blocker.seconds)

    def _checkpoint_under(self, blocker: Blocker) -> Checkpoint:
        """Busy means another checkpoint, and frames left over mean a reader.

        Copying a large WAL takes longer than Hermes waits, so the lock may be gone at the end. That is safe, since
        the WAL cannot be reset while it has frames left to copy.
        """
        limit = None if self.max_lock is None else max(_LEAST_CHECKPOINT_LOCK, self.max_lock / 4)
        with blocker.for_at_most(limit):
            progress = self._checkpoint("PASSIVE")
        self._reader_in_the_way = not progress.busy and not progress.complete
        return progress

    def hindrance(self) -> str:
        """Why the last checkpoint did not get through."""
        doing = "a read is open" if self._reader_in_the_way else "writes or checkpoints never paused"
        return f"{doing} in {self.holders.describe()}"

    @contextmanager
    def settled(self) -> Iterator[int | None]:
        """Hold the write lock, and yield the file's descriptor if the file alone is the database for good: no reader
        sees an older state, and no crash can bring one back. Otherwise yield None.
        """
        if self._descriptor is None:
            raise LookupError("the writer was not opened for punching")
        if self.wal_mode:
            self.checkpoint()
        os.fsync(self._descriptor)  # most of the waiting, before Hermes has to share it
        with self._locked() as blocker:
            in_the_file = not db.pages(self.connection).wal_mode or self._checkpoint_under(blocker).complete
            if not in_the_file or blocker.has_let_go:
                yield None
                return
            os.fsync(self._descriptor)
            files.sync(os.path.dirname(self._file))  # or a deleted journal could return
            yield self._descriptor

    def _checkpoint(self, mode: str) -> Checkpoint:
        busy, frames, copied = self.connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        return Checkpoint(bool(busy), frames, copied)

    def shrink_wal(self) -> tuple[str, Checkpoint]:
        """Give the WAL's space back. Returns the method and the last checkpoint."""
        self._scan()
        progress = self.checkpoint()
        if not self.held:
            self._reader_in_the_way = not progress.busy and not progress.complete
            return "truncate", progress._replace(busy=self._checkpoint("TRUNCATE").busy)
        # The first commit after a complete checkpoint restarts the WAL and cuts it to that connection's size limit.
        self.connection.execute("PRAGMA journal_size_limit = 0").fetchall()
        for _attempt in range(_WAL_ATTEMPTS):
            if progress.busy:  # that checkpoint has been waited for already
                break
            with self._locked() as blocker:
                progress = self._checkpoint_under(blocker)
            if progress.complete:
                self._commit_nothing()
                if files.size_of(self.store.path + "-wal") < MIB:
                    break
            time.sleep(PAUSE_SECONDS)
            progress = self.checkpoint()
        return "passive", progress

    def _commit_nothing(self) -> None:
        """A commit of one page that changes no value."""
        with self.connection:
            self._begin()
            self.connection.execute(f"PRAGMA user_version = {db.scalar(self.connection, 'PRAGMA user_version'):d}")
