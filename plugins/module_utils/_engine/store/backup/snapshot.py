"""Copies of a whole database: taking, verifying, packing and putting back."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import IO, cast

from ...model.errors import BadCopy, StoreError
from ...model.plain import Json
from ...model.results import Counts
from ...model.storage import Store
from ...model.units import MIB
from ..db import connection as db
from ..db import integrity
from ..system import files, reserve
from ..tables import rows

FORMAT = 1
_STEP_PAGES = 1024


def receipt(path: str) -> Json:
    """While a backup is being rewritten, its receipt describes both versions. This is of the one that is there."""
    noted = files.read_document(path + ".json", FORMAT)
    coming = noted.pop("rewriting", None)
    if coming and files.size_of(path) == coming["changes"]["bytes"] and digest(path) == coming["sha256"]:
        noted.update(coming["changes"])
    return noted


def digest(path: str) -> str:
    import hashlib

    total = hashlib.sha256()
    with files.reading(path) as source:
        while piece := source.read(MIB):
            total.update(piece)
    return total.hexdigest()


def source_signature(store: Store) -> list[list[int] | None]:
    return signature_of(store.path)


def signature_of(database: str) -> list[list[int] | None]:
    """Changes with every commit. An empty WAL counts as none, since readers create one."""
    signatures = (files.signature(path) for path in (database, os.path.realpath(database) + "-wal"))
    return [list(each) if each and each[1] else None for each in signatures]


def is_in_wal_mode(path: str) -> bool:
    """From the header, since a connection that takes no locks cannot tell. No connection to it may be open."""
    with files.reading(path) as database:
        return database.read(19)[18:] == b"\2"


def keeps_writers_out(source: sqlite3.Connection) -> bool:
    """Whether nobody can commit while this connection reads."""
    return not db.pages(source).wal_mode and not db.is_immutable(source)


def copy_database(source: sqlite3.Connection, path: str, on_progress: Callable[[float, bool], None]) -> Counts:
    """Copy one snapshot and return its counts.

    The read transaction keeps a busy writer from restarting the copy for ever.

    `on_progress` gets the share done, and whether this read keeps writers out. It raises to stop the copy.
    """
    blocking = keeps_writers_out(source)
    source.execute("BEGIN")
    try:
        counts = rows.counts(source)
        copy_pages(source, path, lambda done: on_progress(done, blocking))
    finally:
        source.rollback()
    return counts


def copy_pages(source: sqlite3.Connection, path: str, on_progress: Callable[[float], None]) -> None:
    """The caller holds a read transaction."""
    size = db.scalar(source, "PRAGMA page_size")

    def between_steps(_status: int, left: int, total: int) -> None:
        reserve.require(path, left * size)
        on_progress(1 - left / (total or 1))

    with closing(db.connect(path, "mode=rwc")) as target:
        reserve.require(path, size * db.scalar(source, "PRAGMA page_count") - files.size_of(path))
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        source.backup(target, pages=_STEP_PAGES, progress=between_steps)


def copy_any(path: str, copy: str, on_progress: Callable[[float, bool], None], verify: bool) -> None:
    """For a database that is not a store. Raises if it is damaged."""

    def take(source: sqlite3.Connection) -> None:
        files.remove(copy)
        blocking = keeps_writers_out(source)
        with db.rolled_back(source):
            db.scalar(source, "PRAGMA schema_version")
            copy_pages(source, copy, lambda done: on_progress(done, blocking))

    db.read(path, take)
    if verify:
        require_sound(copy)


def require_sound(path: str) -> None:
    with db.frozen(path) as copy:
        if (fault := db.scalar(copy, "PRAGMA quick_check(1)")) != "ok":
            raise sqlite3.DatabaseError(f"malformed: {' '.join(str(fault).split())}")


def verify_database(path: str, expected: Json, store: Store) -> None:
    with closing(db.connect(path, "mode=ro&immutable=1")) as copy:
        integrity.require_none(integrity.table_faults(copy, store))
        if any(expected.get(name, count) != count for name, count in rows.counts(copy)._asdict().items()):
            raise StoreError(
                "the backup does not hold the rows that the store did", "Check the disk that holds the backups"
            )


def compress(path: str) -> None:
    import gzip

    with files.partial(os.path.dirname(path)) as packed:
        with files.reading(path) as source, files.output(packed) as file, gzip.open(file, "wb", 1) as output:
            files.pour(source, cast(IO[bytes], output))
        with gzip.open(packed) as check:  # reading to the end compares gzip's checksum
            while check.read(MIB):
                pass
        os.replace(packed, path)


@contextmanager
def unpacked(path: str, temp_folder: str, always_copy: bool = False) -> Iterator[str]:
    """The path of the backup as a plain database: itself, or a scratch copy if it is compressed or a copy is wanted."""
    import gzip
    import zlib

    with files.reading(path) as probe:
        compressed = probe.read(2) == b"\x1f\x8b"
    if not compressed and not always_copy:
        yield path
        return
    with files.scratch_folder(temp_folder) as folder:
        plain = os.path.join(folder, "state.db")
        with gzip.open(path) if compressed else files.reading(path) as source, files.output(plain) as output:
            try:
                head = source.read(100)
                # Stop at the size that the database's own header states, whatever the file would unpack to.
                left = int.from_bytes(head[28:32], "big") * (int.from_bytes(head[16:18], "big") & 0xFFFE or 65536)
                output.write(head)
                while left > 0 and (piece := source.read(MIB)):
                    left -= output.write(piece)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise BadCopy(path, f"the backup {path} is cut short or altered", "Use another one") from None
        yield plain


def overwrite(backup: str, path: str, give_way: Callable[[], None]) -> None:
    """In one transaction of SQLite's, so that a holder which we cannot see is not left with a file that is gone.

    `give_way` raises to roll that back.
    """
    size = files.size_of(backup)
    growth = max(0, size - files.allocated(path))  # besides the WAL or the journal
    reserve.require(path, size + size // 100 + growth)

    def between_steps(_status: int, left: int, _total: int) -> None:
        if left:
            reserve.require(path, growth if mode == "wal" else 0)
            give_way()

    with db.frozen(backup) as source, closing(db.connect(path, "mode=rw")) as store:
        mode = db.scalar(store, "PRAGMA journal_mode")
        source.backup(store, pages=_STEP_PAGES, progress=between_steps)
        db.scalar(store, "SELECT count(*) FROM sqlite_master")
        db.scalar(store, f"PRAGMA journal_mode = {mode}")  # the copy brings the backup's mode with it
