"""Take sessions out of a backup. At every moment it is a verified backup with a true receipt, under its own name."""

from __future__ import annotations

import gzip
import os
import shutil
import sqlite3
import zlib
from collections.abc import Collection
from contextlib import nullcontext

from ...model.errors import StoreError
from ...model.results import Counts
from ...model.storage import Store
from ...model.units import MIB
from ..db import connection as db
from ..db import schema as schemas
from ..db import search
from ..hermes import routes
from ..hermes.gateway import markers
from ..system import files
from ..tables import rows
from . import snapshot

_REMEDY = "Remove that backup and erase again"


def is_scrubbed(path: str) -> bool:
    """Whether it was rewritten, so that neither its free pages nor its search index hold deleted text."""
    return bool(snapshot.receipt(path).get("scrubbed"))


def without(path: str, ids: Collection[str], store: Store) -> None:
    if files.size_of(path + "-wal"):
        raise StoreError("another program has written to it", _REMEDY)
    noted, folder = snapshot.receipt(path), os.path.dirname(path)
    with files.partial(folder) as draft:
        try:
            _unpack(path, draft)
            snapshot.verify_database(draft, noted, store)
            counts = scrub(draft, sorted(ids), store)._asdict()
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


def _unpack(path: str, draft: str) -> None:
    try:
        with files.reading(path) as source, files.output(draft) as output:
            shutil.copyfileobj(gzip.GzipFile(fileobj=source) if path.endswith(".gz") else source, output, MIB)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise StoreError("it is cut short or altered", _REMEDY) from None


def require_removable(copy: sqlite3.Connection, schema: schemas.Schema, ids: Collection[str]) -> None:
    for table, query in schema.strangers:
        if not {row[0] for row in copy.execute(query).fetchall()}.isdisjoint(ids):
            raise StoreError(f"its table {table}, which this collection does not know, refers to them", _REMEDY)


def scrub(draft: str, ids: list[str], store: Store) -> Counts:
    """Returns the counts that the copy must now have."""
    with db.scratch(draft) as copy:
        wal_mode = db.pages(copy).wal_mode
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")
        schema = schemas.inspect(copy)
        search.load_tokenizer(copy, store, schema)
        require_removable(copy, schema, ids)
        before = rows.counts(copy)
        copy.execute("BEGIN")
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
