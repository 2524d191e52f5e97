"""The two limits on one write to a store: how long it keeps Hermes waiting, and how much of the disk it takes."""

from __future__ import annotations

import resource
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...model.errors import LimitReached, NoRoom, Overrun
from ...model.limits import ROW_BYTES
from ...model.units import MIB
from ..system import files, reserve
from . import long_texts
from .schema import Schema

SHORT_DISK = 32 * MIB  # above the reserve
_LEAST_ROOM = MIB // 16
_DISK_LOOK_SECONDS = 0.002
_COPIES_OF_A_TEXT = 4  # that a rollback journal may get: the row, two in inline indexes, and their entries


class LockClock:
    """How long Hermes has been kept waiting. On an idle store the clock starts when a holder appears."""

    def __init__(self, max_lock: float | None, is_held: Callable[[], bool]) -> None:
        self.max_lock, self._is_held = max_lock, is_held
        self._since, self._held = time.monotonic(), is_held()

    def left(self, share: float) -> float:
        """The seconds until that share of max_lock has passed."""
        if not self._held:
            self._held = self._is_held()
            self._since = time.monotonic()
        if self.max_lock is None or not self._held:
            return float("inf")
        return self.max_lock * share - (time.monotonic() - self._since)


class DiskRoom:
    """The disk space that one write may take.

    A page that goes to the WAL may take room twice: there, and in the database when a checkpoint puts it into a hole
    or past the end. So the WAL may grow to half of the room, and it can always be checkpointed.
    """

    def __init__(self, path: str, temp_folder: str, wal_mode: bool, checkpoint_bytes: int | None = None) -> None:
        """`checkpoint_bytes` is the most that a checkpoint of this write can take, where that is known."""
        self._path, self._wal, self._wal_mode = path, path + "-wal", wal_mode
        self._checkpoint_bytes = checkpoint_bytes
        self._above, wal = reserve.above(path), files.size_of(self._wal)
        self._temp = reserve.Watch(temp_folder)
        total = self._above + wal
        most = min(total // 2, self._above) if checkpoint_bytes is None else total - checkpoint_bytes
        self.bytes = most - wal  # by which the WAL, or in DELETE mode the database, may grow
        self._largest_file = most if wal_mode else files.size_of(path) + most
        self.is_ample = self.bytes > 2 * files.size_of(path) + 8 * ROW_BYTES  # no one statement can use it up
        self.is_short = min(self._above, reserve.spare(temp_folder)) < SHORT_DISK
        self._is_gone = most < _LEAST_ROOM

    def shortage(self, coming: int = 0) -> NoRoom | None:
        """Looks at the real free space, which other programs take from too."""
        if self._wal_mode:
            wal = files.size_of(self._wal)
            owed = wal if self._checkpoint_bytes is None else min(wal, self._checkpoint_bytes)
        else:  # the pages that are still in memory go to the database with the commit
            owed = min(self._above // 2, 2 * MIB) + coming * _COPIES_OF_A_TEXT
        if self._is_gone or reserve.above(self._path) < min(owed, self._above - _LEAST_ROOM):
            return reserve.shortage(self._path)
        return self._temp.shortage()

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Have the system refuse to let a file grow past the room. That also stops what SQLite cannot interrupt."""
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        if self.is_ample or 0 <= before[0] <= self._largest_file:
            yield
            return
        resource.setrlimit(resource.RLIMIT_FSIZE, (max(0, self._largest_file), before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    def is_behind(self, error: sqlite3.Error) -> bool:
        """SQLite calls a file that may not grow an I/O error."""
        return "disk is full" in str(error) or (not self.is_ample and "disk I/O error" in str(error))


class Limits:
    """Stops SQLite when one write reaches either limit, and remembers which it was."""

    def __init__(self, schema: Schema, clock: LockClock, share: float, room: DiskRoom) -> None:
        """`share` is the part of max_lock that can be interrupted. The rest is for the commit or the rollback."""
        self._schema, self._clock, self._share, self.room = schema, clock, share, room
        self._looked = 0.0
        self.reached: LimitReached | None = None

    def must_stop(self) -> bool:
        """For SQLite's progress handler."""
        if self._clock.left(self._share) < 0:
            self.reached = self.reached or Overrun(self._clock.max_lock)
        elif not self.room.is_ample or time.monotonic() - self._looked > _DISK_LOOK_SECONDS:
            self.reached, self._looked = self.reached or self.room.shortage(), time.monotonic()
        return self.reached is not None

    def admit(self, role: object, text: bytes, later: bool) -> None:
        """Raise unless there is time and room for a long text. One that comes `later` may begin at the last moment."""
        left = self._clock.left(1.0)
        if later and self._clock.max_lock and left != float("inf"):
            left = self._clock.max_lock * (1 - self._share)
        needed = long_texts.seconds(text, long_texts.has_trigrams(self._schema, role), left)
        if needed > left:
            self.reached = Overrun(self._clock.max_lock, needed)
        self.reached = self.reached or self.room.shortage(len(text))
        self.require()

    def require(self) -> None:
        if self.reached:
            raise self.reached from None
