"""Backups in a folder of the host. One counts once it has a receipt, which says that it was verified."""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.results import Counts
from ...model.storage import Backup, Store
from ...model.units import stamp
from ..db import connection as db
from ..db import schema as schemas
from ..system import files
from . import snapshot

_NAME = re.compile(r"hermes-sessions-\d{8}T\d{6}Z-[0-9a-f]{6}\.db(\.gz)?")


def _backup(path: str, noted: Json) -> Backup:
    return Backup(
        path,
        noted["bytes"],
        noted["taken"],
        noted["written"],
        noted.get("store"),
        noted.get("source"),
        bool(noted.get("before_restore")),
        noted.get("owner"),
        noted.get("sequence", 0),
        str(noted.get("run")),
        noted.get("has_index", True),
        *map(noted.get, ("label", "schema", "sessions")),
    )


def verified_copy(store: Store, draft: str, has_index: bool, on_progress: Callable[[float, bool], None]) -> Json:
    """Returns its counts."""
    wal_mode = not has_index and snapshot.is_in_wal_mode(store.path)

    def copy(source: sqlite3.Connection) -> Counts:
        os.truncate(draft, 0)
        if has_index:
            return snapshot.copy_database(source, draft, on_progress)
        from . import unindexed

        blocking = snapshot.keeps_writers_out(source)
        return unindexed.copy(source, draft, wal_mode, lambda done: on_progress(done, blocking))

    counts = db.read(store.path, copy)._asdict()
    snapshot.verify_database(draft, counts, store)
    return counts


class BackupFolder(NamedTuple):
    path: str
    wanted: Callable[[Backup], bool] = lambda _backup: True
    stamp: Callable[[], Json] = dict  # says whose a new backup is

    def listed(self) -> list[Backup]:
        found = []
        for path in (os.path.join(self.path, name) for name in files.names_in(self.path) if _NAME.fullmatch(name)):
            with suppress(EngineError, KeyError):
                found.append(_backup(path, snapshot.receipt(path)))
        return sorted(
            (each for each in found if each.size == files.size_of(each.path) and self.wanted(each)),
            key=lambda each: each.order,
            reverse=True,
        )

    def make(self, store: Store, about: Json, compress: bool, on_progress: Callable[[float, bool], None]) -> Backup:
        """`about` goes into the receipt, and has the run's time under `taken`.

        If its `has_index` is false the index is left out, and the copy's check says nothing of the store.
        """
        path = os.path.join(
            self.path, f"hermes-sessions-{stamp(about['taken'])}-{os.urandom(3).hex()}.db{'.gz' * compress}"
        )
        signature = snapshot.source_signature(store)
        has_index = about.get("has_index", True)
        with files.partial(self.path) as draft:
            counts = verified_copy(store, draft, has_index, on_progress)
            with db.frozen(draft) as copy:
                counts["schema"] = schemas.inspect(copy).version
            if compress:
                snapshot.compress(draft)
            noted = {
                **about,
                **self.stamp(),
                **counts,
                "store": store.path,
                "source": signature,
                "access": files.Access.of(store.path),
                "written": time.time(),
                "bytes": files.size_of(draft),
            }
            # The receipt goes first: one without its backup is cleared later, while a backup without one would never
            # rotate.
            files.write_document(path + ".json", snapshot.FORMAT, noted)
            files.publish(draft, path)
        return _backup(path, noted)

    def remove(self, backup: Backup) -> None:
        files.remove(backup.path)
        files.remove(backup.path + ".json")

    def clear_leftovers(self) -> None:
        files.clear_partials(self.path)
        names = set(files.names_in(self.path))
        for name in names:
            if name.endswith(".json") and _NAME.fullmatch(name[:-5]) and name[:-5] not in names:
                files.remove(os.path.join(self.path, name))
