"""Waiting for another process's lock, and holding ours no longer than Hermes can wait."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ..system import files
from . import connection as db

_LONGEST_WAIT = 3600.0


class Patience:
    """Hermes can rewrite its whole search index in one transaction, which takes minutes on a large store. Waiting
    harms nobody, so a process that is seen to work is waited for, and one that merely holds a lock is not.
    """

    def __init__(self, out_of_time: Callable[[], bool]) -> None:
        self._out_of_time = out_of_time

    def rounds(self, paths: Sequence[str]) -> Iterator[None]:
        """Yields at once, and again until none of these files has changed for a while."""
        started = changed = time.monotonic()
        seen = [files.signature(path) for path in paths]
        while True:
            yield
            now, current = time.monotonic(), [files.signature(path) for path in paths]
            if current != seen:
                seen, changed = current, now
            longest = db.BUSY_SECONDS if self._out_of_time() else _LONGEST_WAIT
            if now - changed >= db.BUSY_SECONDS or now - started >= longest:
                return

    def until_unlocked(self, paths: Sequence[str], attempt: Callable[[], object]) -> None:
        """`attempt` begins by taking the write lock, for which SQLite itself waits BUSY_SECONDS."""
        for _round in self.rounds(paths):
            started = time.monotonic()
            try:
                attempt()
                return
            except sqlite3.OperationalError as error:
                # SQLite refuses at once where waiting could not help.
                if "database is locked" not in str(error) or time.monotonic() - started < db.BUSY_SECONDS / 2:
                    raise
                refusal = error
        raise refusal


class Blocker:
    """The write lock on a second connection, since one that is in a transaction cannot checkpoint."""

    def __init__(self, path: str) -> None:
        self._connection = db.connect(path, "mode=rw", any_thread=True)
        self._taken = time.monotonic()
        self._released: float | None = None

    def take(self) -> None:
        self._connection.execute("BEGIN IMMEDIATE")
        self._taken = time.monotonic()

    @property
    def has_let_go(self) -> bool:
        return self._released is not None

    @property
    def seconds(self) -> float:
        """For how long it has held the lock."""
        return (self._released or time.monotonic()) - self._taken

    @contextmanager
    def for_at_most(self, seconds: float | None) -> Iterator[None]:
        """Let go after that long, even if the block has not ended."""
        timer = threading.Timer(seconds or 0, self._let_go)
        if seconds is not None:
            with suppress(RuntimeError):  # the account may start no more threads
                timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if timer.ident:
                timer.join()

    def _let_go(self) -> None:
        self._released = time.monotonic()
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()
