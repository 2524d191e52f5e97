"""Check an idle store on a second thread while the run is still being planned. Only a pass counts."""

from __future__ import annotations

import os
import threading
from contextlib import closing, suppress

from ...model.storage import Store
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import integrity


class EarlyCheck:
    """Its connection takes no locks, but closing it would drop those of our others. So it stays open until `passed`
    or `close`, which must be called while no other is.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._signature = store, snapshot.source_signature(store)
        self._sound = False
        self._connection: db.Connection | None = None
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._check, daemon=True)
        if self._is_at_rest():
            with suppress(RuntimeError):  # the account may start no more threads
                self._thread.start()

    def _is_at_rest(self) -> bool:
        """Whether the file alone is the whole store, as it was at the start."""
        database, wal = snapshot.source_signature(self._store)
        journal = os.path.realpath(self._store.path) + "-journal"
        return [database, wal] == self._signature and not wal and not os.path.exists(journal)

    def _check(self) -> None:
        with suppress(db.Error, MemoryError), closing(db.connect(self._store.path, "mode=ro&immutable=1")) as reader:
            self._connection = reader
            try:
                self._sound = not integrity.table_faults(reader, self._store)
            finally:
                self._released.wait()

    def passed(self) -> bool:
        """Waits for the check. False also if the store has been written to since it began."""
        self._released.set()
        if self._thread.ident:
            self._thread.join()
        return self._sound and self._is_at_rest()

    def close(self) -> None:
        if self._connection and not self._released.is_set():
            self._connection.interrupt()
        self.passed()
