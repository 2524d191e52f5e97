"""The one read-write connection. It keeps `max_lock` and the disk's reserve, whatever its callers forecast."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

from ...model.errors import LimitReached, NoRoom, Refusal
from ...model.storage import Store
from ...model.units import MIB
from ..system import files, holders, reserve
from . import connection as db
from . import long_texts, schema, search, wal
from .locking import Blocker, Patience
from .schema import SearchIndex
from .write_limits import DiskRoom, Limits, LockClock

PAUSE_SECONDS = 0.16  # longer than Hermes's longest wait between tries
_WAL_ATTEMPTS = 12
_HOLDER_SCAN_SECONDS = 0.4
# The shares of max_lock after which SQLite is interrupted. VACUUM ends with a copy that cannot be.
_USUAL_SHARE, _SMALLEST_SHARE, _VACUUM_SHARE = 0.7, 0.9, 0.5
_LEAST_CHECKPOINT_LOCK = 1.0  # seconds; the lock must outlast the start of a checkpoint, whatever max_lock is
_AUTOMERGE_BYTES = 6 * MIB  # with less room than this, merges get transactions of their own
_BYTES_A_MERGED_PAGE = 32_000
_LIVE_WAL_BYTES, _IDLE_WAL_BYTES = 16 * MIB, 512 * MIB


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
        self.last_room = 0  # what `room` was as the last write began
        self._cookie = None  # SQLite's schema counter, as of our last commit
        self._scan()
        self._patience, self._file = Patience(out_of_time), os.path.realpath(store.path)
        self._reader_in_the_way = self._owes_merges = False
        # Closing any descriptor of the file drops this process's locks on it, so this one outlives the connections.
        self._descriptor = os.open(store.path, os.O_RDWR) if punching else None
        # If a holder has lost its POSIX locks, SQLite takes ours for the last connection and unlinks the WAL as it
        # closes.
        # A read-only connection that is opened first and closed last prevents that.
        self._anchor = db.connect(store.path, "mode=ro")
        self.connection = db.connect(store.path, "mode=rw")
        self._mending, self._zeroing, self._connections = mending, True, 1
        try:
            self.connection.execute(f"PRAGMA writable_schema = {mending:d}")
            if not db.needs_recovery(store.path):
                db.scalar(self._anchor, "PRAGMA schema_version")
            self.schema = schema.inspect(self.connection)
            db.scalar(self._anchor, "PRAGMA schema_version")
            self.wal_mode = db.pages(self.connection).wal_mode
            self._temp = files.private_folder(temp_folder)
            self._configure()
        except BaseException:
            self.close()
            raise

    def _configure(self) -> None:
        folder = self._temp.replace("'", "''")
        for setting in (
            f"writable_schema = {self._mending:d}",
            f"temp_store_directory = '{folder}'",
            "foreign_keys = OFF",
            "synchronous = FULL",  # Apple's build has less by default
            "wal_autocheckpoint = 0",
        ):
            self.connection.execute(f"PRAGMA {setting}").fetchall()
        self.zero_freed_pages(self._zeroing)
        search.load_tokenizer(self.connection, self.store, self.schema)

    def _reconnect(self) -> None:
        """After an interrupt, FTS5 may keep its read snapshot, and the connection could then never write again."""
        with closing(self.connection):
            self.connection = db.connect(self.store.path, "mode=rw")
        self._connections += 1
        self._configure()

    @property
    def version(self) -> tuple[int, int]:
        """Changes when another connection commits."""
        return self._connections, db.scalar(self.connection, "PRAGMA data_version")

    def close(self) -> None:
        self._scan()
        reserve.set_aside("checkpoint", self._file, 0)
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

    @property
    def room(self) -> int:
        """The bytes that the next transaction may write."""
        return DiskRoom(self._file, self._temp, self.wal_mode).bytes

    @contextmanager
    def transaction(self, smallest: bool = False) -> Iterator[sqlite3.Connection]:
        """Raises LimitReached after a rollback. Work that is the `smallest` there can be gets more of max_lock."""
        if self.wal_mode and self.room < min(_AUTOMERGE_BYTES, files.size_of(self._file + "-wal")):
            self.shrink_wal()
        room = DiskRoom(self._file, self._temp, self.wal_mode)
        self._keep_temp_files(in_memory=room.is_short)  # a short disk allows only small transactions
        self._begin()
        # pylint: disable-next=contextmanager-generator-missing-cleanup
        with self._limited(_SMALLEST_SHARE if smallest else _USUAL_SHARE, room) as limits:
            connection = self.connection
            if not self._mending:
                if db.scalar(connection, "PRAGMA schema_version") != self._cookie:
                    self._follow_schema()
                watched = (self.held and self.max_lock is not None) or not (self.wal_mode or room.is_ample)
                long_texts.announce_writes(connection, self.schema, watched)
            with ExitStack() as settings:
                self._owes_merges = room.bytes < _AUTOMERGE_BYTES and not self._mending
                for index in self.schema.indexes if self._owes_merges else ():
                    settings.enter_context(search.without_automerge(connection, index))
                yield connection
                connection.execute("SAVEPOINT flushed")  # FTS5 writes and merges now, while it can be interrupted
            self._cookie = db.scalar(connection, "PRAGMA schema_version")
            limits.require()
            connection.set_progress_handler(None, 0)
            connection.execute("COMMIT")

    def _keep_temp_files(self, in_memory: bool) -> None:
        self.connection.execute(f"PRAGMA temp_store = {'MEMORY' if in_memory else 'FILE'}").fetchall()

    @contextmanager
    def _limited(self, share: float, room: DiskRoom) -> Iterator[Limits]:
        """Every write happens in here. Whatever is not committed at the end is rolled back."""
        connection, self.last_room = self.connection, room.bytes
        limits = Limits(self.schema, LockClock(self.max_lock, lambda: self.held), share, room)
        try:
            with self._timed():
                try:
                    limits.must_stop()
                    limits.require()
                    long_texts.announce_to(connection, limits.admit)
                    connection.set_progress_handler(limits.must_stop, 5000 if room.is_ample else 500)
                    with room.enforced():
                        yield limits
                finally:
                    connection.set_progress_handler(None, 0)
                    connection.rollback()
        except sqlite3.DatabaseError as error:  # FTS5 reports an interrupt under several codes
            reached = limits.reached or (reserve.shortage(self._file) if room.is_behind(error) else None)
            if reached is None:
                raise
            self._recover(reached)
            raise reached from None
        except LimitReached as reached:
            self._recover(reached)
            raise
        self._set_aside_for_the_checkpoint()

    def _recover(self, reached: LimitReached) -> None:
        self._reconnect()
        if isinstance(reached, NoRoom) and self.wal_mode:  # the WAL stays as large as the write had made it
            with suppress(sqlite3.Error):
                self.shrink_wal()

    def _set_aside_for_the_checkpoint(self) -> None:
        if self.wal_mode:
            size = db.checkpoint_bytes(self._file, db.pages(self.connection))
            reserve.set_aside("checkpoint", self._file, size)

    def _begin(self) -> None:
        self._patiently(lambda: self.connection.execute("BEGIN IMMEDIATE"))

    def _patiently(self, attempt: Callable[[], object]) -> None:
        self._patience.until_unlocked([self._file, self._file + "-wal"], attempt)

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
        """Rewrite the store. It is copied to the temporary folder, and back by way of the WAL or the journal."""
        size = db.pages(self.connection).used_bytes
        holes = min(size, files.holes_in(self._file))
        shares_disk = files.free_space(self._temp)[0] == files.free_space(self._file)[0]
        needed = size + max(holes, size * shares_disk)
        if self.wal_mode and (self.held or reserve.above(self._file) < needed + files.size_of(self._file + "-wal")):
            self.shrink_wal()
        reserve.require(self._file, needed)
        reserve.require(self._temp, size)
        self._keep_temp_files(in_memory=False)
        self._begin()  # so that the wait for Hermes does not count as our own lock
        self.connection.execute("ROLLBACK")
        if incremental:
            self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        with self._limited(_VACUUM_SHARE, DiskRoom(self._file, self._temp, self.wal_mode, holes)):
            self.connection.execute("VACUUM")

    def zero_freed_pages(self, wanted: bool) -> None:
        """It is wasted work on a file that VACUUM is about to rewrite."""
        self._zeroing = wanted
        self.connection.execute(f"PRAGMA secure_delete = {'ON' if wanted else 'OFF'}").fetchall()

    @contextmanager
    def leaving_remains(self) -> Iterator[None]:
        self.zero_freed_pages(False)
        try:
            yield
        finally:
            self.zero_freed_pages(True)

    def rest(self) -> None:
        """Between transactions: let Hermes write, and keep the WAL and the number of index segments from growing."""
        self._pause()
        for index in self.schema.indexes if self._owes_merges else ():
            self._merge_in_small_steps(index)
        self._owes_merges = False

    def _merge_in_small_steps(self, index: SearchIndex) -> None:
        """The merging that FTS5 would have done within the last transaction, had there been room."""
        pages, worked = max(1, self.room // _BYTES_A_MERGED_PAGE), True
        while worked and pages:
            try:
                with self.transaction() as connection:
                    worked = search.merge_step(connection, index, pages, first=False)
            except LimitReached:
                pages //= 4
            self._pause()

    def _pause(self) -> None:
        held = self.held
        if held:
            time.sleep(PAUSE_SECONDS)
        # On an idle store, pages that VACUUM is about to replace are better never written to the database at all.
        allowed = min(_LIVE_WAL_BYTES if held else _IDLE_WAL_BYTES, files.free_space(self.store.path)[1] // 8)
        if self.wal_mode and files.size_of(self.store.path + "-wal") > allowed:
            self.checkpoint()

    def checkpoint(self) -> Checkpoint:
        """A passive checkpoint, once any other has ended."""
        growth = db.pages(self.connection).total_bytes - files.size_of(self._file)
        if growth > (free := files.free_space(self._file)[1]):  # it would fill the disk, and fail all the same
            raise reserve.shortage(self._file, growth - free + reserve.BYTES)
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
        progress = Checkpoint(bool(busy), frames, copied)
        if progress.complete:
            reserve.set_aside("checkpoint", self._file, 0)
        return progress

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
