"""Whole-database backups. A backup counts once its receipt, written last, says that it was verified."""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from ..errors import EngineError, StoreError
from ..model import Backup, Json, Store
from ..units import MIB, stamp
from . import connection as db
from . import files, integrity, rows

FORMAT = 1
_NAME = re.compile(r"hermes-sessions-\d{8}T\d{6}Z-[0-9a-f]{6}\.db(\.gz)?")
_STEP_PAGES = 1024


def listed(folder: str) -> list[Backup]:
    """Our verified backups in the folder, newest first."""
    found = []
    for path in (os.path.join(folder, name) for name in files.names_in(folder) if _NAME.fullmatch(name)):
        with suppress(EngineError, KeyError):
            noted = receipt(path)
            if noted["bytes"] == files.size_of(path):
                found.append(Backup(path, noted["bytes"], noted["taken"], noted["written"]))
    return sorted(found, key=lambda each: each.written, reverse=True)


def receipt(path: str) -> Json:
    return files.read_document(path + ".json", FORMAT)


def source_signature(store: Store) -> list[list[int] | None]:
    """Changes with every commit. An empty WAL counts as none, since readers create one."""
    signatures = (files.signature(path) for path in (store.path, os.path.realpath(store.path) + "-wal"))
    return [list(each) if each and each[1] else None for each in signatures]


def keeps_writers_out(source: sqlite3.Connection) -> bool:
    """Whether nobody can commit while this connection reads."""
    return not db.pages(source).wal_mode and not db.is_immutable(source)


def copy_database(source: sqlite3.Connection, path: str, on_progress: Callable[[float, bool], None]) -> dict[str, int]:
    """Copy one snapshot and return its counts. The read transaction keeps a busy writer from restarting the copy for ever.

    `on_progress` gets the share done, and whether this read keeps writers out. It raises to stop the copy.
    """
    blocking = keeps_writers_out(source)
    source.execute("BEGIN")
    try:
        counts = rows.counts(source)
        with closing(db.connect(path, "mode=rwc")) as target:
            target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            source.backup(target, pages=_STEP_PAGES, progress=lambda _status, left, total: on_progress(1 - left / total, blocking))
    finally:
        source.rollback()
    return counts


def make(store: Store, folder: str, about: Json, compress: bool, on_progress: Callable[[float, bool], None]) -> Backup:
    """`about` goes into the receipt, and has the run's time under `taken`."""
    path = os.path.join(folder, f"hermes-sessions-{stamp(about['taken'])}-{os.urandom(3).hex()}.db{'.gz' * compress}")
    signature = source_signature(store)
    with files.partial(folder) as draft:

        def copy(source: sqlite3.Connection) -> dict[str, int]:
            os.truncate(draft, 0)
            return copy_database(source, draft, on_progress)

        counts = db.read(store.path, copy)
        verify_database(draft, counts, store)
        if compress:
            _compress(draft)
        noted = {**about, **counts, "store": store.path, "source": signature, "written": time.time(), "bytes": files.size_of(draft)}
        # The receipt goes first: one without its backup is cleared later, while a backup without one would never rotate.
        files.write_document(path + ".json", FORMAT, noted)
        files.publish(draft, path)
    return Backup(path, noted["bytes"], noted["taken"], noted["written"])


def verify_database(path: str, expected: Json, store: Store) -> None:
    with closing(db.connect(path, "mode=ro&immutable=1")) as copy:
        integrity.require_none(integrity.table_faults(copy, store))
        if any(expected.get(name, count) != count for name, count in rows.counts(copy).items()):
            raise StoreError("the backup does not hold the rows that the store did", "Check the disk that holds the backups")


def _compress(path: str) -> None:
    import gzip
    import shutil

    with files.partial(os.path.dirname(path)) as packed:
        with open(path, "rb") as source, gzip.open(packed, "wb", compresslevel=1) as output:
            shutil.copyfileobj(source, output, MIB)
        with gzip.open(packed) as check:  # reading to the end compares gzip's checksum
            while check.read(MIB):
                pass
        os.replace(packed, path)


@contextmanager
def unpacked(path: str, temp_folder: str, always_copy: bool = False) -> Iterator[str]:
    """The path of the backup as a plain database: itself, or a scratch copy if it is compressed or a copy is wanted."""
    import gzip
    import tempfile
    import zlib

    with open(path, "rb") as probe:
        compressed = probe.read(2) == b"\x1f\x8b"
    if not compressed and not always_copy:
        yield path
        return
    with tempfile.TemporaryDirectory(dir=files.existing_ancestor(temp_folder)) as folder:
        plain = os.path.join(folder, "state.db")
        with gzip.open(path) if compressed else open(path, "rb") as source, open(plain, "wb") as output:
            try:
                head = source.read(100)
                # Stop at the size that the database's own header states, whatever the file would unpack to.
                left = int.from_bytes(head[28:32], "big") * (int.from_bytes(head[16:18], "big") & 0xFFFE or 65536)
                output.write(head)
                while left > 0 and (piece := source.read(MIB)):
                    left -= output.write(piece)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise StoreError(f"the backup {path} is cut short or altered", "Use another one") from None
        yield plain


def remove(backup: Backup) -> None:
    files.remove(backup.path)
    files.remove(backup.path + ".json")


def clear_leftovers(folder: str) -> None:
    files.clear_partials(folder)
    names = set(files.names_in(folder))
    for name in names:
        if name.endswith(".json") and _NAME.fullmatch(name[:-5]) and name[:-5] not in names:
            files.remove(os.path.join(folder, name))
