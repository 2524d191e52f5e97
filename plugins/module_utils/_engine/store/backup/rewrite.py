"""Take sessions out of a backup. At every moment it is a verified backup with a true receipt, under its own name."""

from __future__ import annotations

import gzip
import os
import shutil
import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

from ...model.errors import StoreError
from ...model.results import Counts
from ...model.storage import Store
from ...model.units import MIB
from ..db import connection as db
from ..db import schema as schemas
from ..db import search
from ..hermes import repeats, routes
from ..hermes.gateway import markers
from ..hermes.repeats import Erased
from ..system import files
from ..tables import rows
from . import snapshot

_REMEDY = "Remove that backup and erase again"


def is_scrubbed(path: str) -> bool:
    """Whether it was rewritten, so that neither its free pages nor its search index hold deleted text."""
    return bool(snapshot.receipt(path).get("scrubbed"))


def without(path: str, erased: Erased, store: Store) -> None:
    if files.size_of(path + "-wal"):
        raise StoreError("another program has written to it", _REMEDY)
    noted, folder = snapshot.receipt(path), os.path.dirname(path)
    with files.partial(folder) as draft:
        try:
            _unpack(path, draft)
            snapshot.verify_database(draft, noted, store)
            counts = scrub(draft, erased, store)._asdict()
        finally:
            files.remove(draft + "-wal")
            files.remove(draft + "-shm")
        snapshot.verify_database(draft, counts, store)
        if path.endswith(".gz"):
            snapshot.compress(draft)
        changes = {**counts, "bytes": files.size_of(draft), "source": None, "scrubbed": True}
        # Two files cannot be replaced at once, so meanwhile the receipt describes both the old backup and the new.
        coming = {"sha256": snapshot.digest(draft), "changes": changes}
        files.write_document(path + ".json", snapshot.FORMAT, {**noted, "rewriting": coming})
        files.publish(draft, path)
    files.write_document(path + ".json", snapshot.FORMAT, {**noted, **changes})


@contextmanager
def readable_without(path: str, erased: Erased, store: Store, temp_folder: str) -> Iterator[str]:
    """The path of a scratch copy of a database that may be damaged, with all other rows that can be read."""
    from ..health import rebuilding

    with rebuilding.salvaged(path, temp_folder) as sound:
        scrub(sound, erased, store)
        yield sound


def _unpack(path: str, draft: str) -> None:
    try:
        with files.reading(path) as source, files.output(draft) as output:
            shutil.copyfileobj(gzip.GzipFile(fileobj=source) if path.endswith(".gz") else source, output, MIB)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise StoreError("it is cut short or altered", _REMEDY) from None


def holds(erased: Erased, copy: sqlite3.Connection) -> bool:
    """Whether `scrub` would find a row to remove."""
    schema, ids = schemas.inspect(copy), sorted(erased.ids)
    dead = markers.with_tombstones(copy) if schema.runtime.known else set()
    return any(rows.read(copy, schema, ids)) or not dead.isdisjoint(ids) or repeats.count(copy, erased) > 0


def require_removable(copy: sqlite3.Connection, schema: schemas.Schema, ids: Collection[str]) -> None:
    for table, query in schema.strangers:
        if not {row[0] for row in copy.execute(query).fetchall()}.isdisjoint(ids):
            raise StoreError(f"its table {table}, which this collection does not know, refers to them", _REMEDY)


def scrub(draft: str, erased: Erased, store: Store) -> Counts:
    """Returns the counts that the copy must now have."""
    ids = sorted(erased.ids)
    with db.scratch(draft) as copy:
        wal_mode = db.pages(copy).wal_mode
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")
        schema = schemas.inspect(copy)
        search.load_tokenizer(copy, store, schema)
        require_removable(copy, schema, ids)
        before = rows.counts(copy)
        copy.execute("BEGIN")
        repeats.delete(copy, erased)
        gone = _delete(copy, schema, ids)
        copy.execute("COMMIT")
        copy.execute("VACUUM")
        if wal_mode:
            db.scalar(copy, "PRAGMA journal_mode = WAL")
    return before.plus(gone, -1)


def _delete(copy: sqlite3.Connection, schema: schemas.Schema, ids: list[str]) -> Counts:
    rebuild = search.can_rebuild(copy, schema)
    with search.rebuilt_afterwards(copy, schema) if rebuild else nullcontext():
        gone = Counts(*rows.delete(copy, schema, ids))
    routes.drop_from_tables(copy, schema, ids)
    if schema.runtime.known:
        markers.drop_tombstones(copy, ids)
    for index in () if rebuild else schema.indexes:
        search.unsettle(copy, index)
        first = True
        while search.merge_step(copy, index, 10_000, first):
            first = False
    return gone
