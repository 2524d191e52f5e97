"""Whole databases: our backups, and the snapshots that Hermes takes before an update."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from ...model.storage import Store
from ..backup import snapshot
from ..db import connection as db
from ..db import rows, sessions
from ..db import schema as schemas
from ..system import files
from .kept import Contents, Kept


def contents(copy: db.Connection) -> Contents:
    schema = schemas.inspect(copy)
    known = sessions.read_all(copy, schema).sessions
    return Contents(known, partial(rows.read, copy, schema), sessions.missing_fields(schema))


@contextmanager
def opened(path: str, temp_folder: str) -> Iterator[Contents]:
    with snapshot.unpacked(path, temp_folder) as plain, db.frozen(plain) as copy:
        yield contents(copy)


@contextmanager
def untouched(path: str) -> Iterator[Contents]:
    """Creates nothing beside the file."""
    with closing(db.connect(path, "mode=ro&immutable=1")) as copy:
        yield contents(copy)


def backup(path: str, temp_folder: str) -> Kept:
    return Kept("backup", path, partial(opened, path, temp_folder))


def snapshots(store: Store) -> list[Kept]:
    """Newest first: their names begin with the time."""
    names = sorted(files.names_in(store.file("state-snapshots")), reverse=True)
    paths = (store.file("state-snapshots", name, "state.db") for name in names)
    return [Kept("snapshot", path, partial(untouched, path)) for path in paths if os.path.isfile(path)]
