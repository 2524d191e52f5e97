"""Whole databases: our backups, and the snapshots that Hermes takes before an update."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from ...model.storage import Store
from ..backup import snapshot
from ..db import connection as db
from ..db import schema as schemas
from ..system import files
from ..tables import rows, sessions
from .kept import Contents, Kept

_BESIDE = re.compile(r"state\.db\.(?:pre-update-emergency-.+\.bak|pre-clean-markers-backup-.+(?<!-wal)(?<!-shm))")


def contents(copy: db.Connection, without: Collection[str] = ()) -> Contents:
    schema = schemas.inspect(copy)
    known = sessions.read_others(copy, schema, without) if without else sessions.read_all(copy, schema).sessions
    return Contents(known, partial(rows.read, copy, schema), sessions.missing_fields(schema))


def rows_only(store: db.Connection) -> Contents:
    """For reading rows by id, without listing the sessions."""
    return Contents({}, partial(rows.read, store, schemas.inspect(store)))


@contextmanager
def opened(path: str, temp_folder: str, without: Collection[str] = ()) -> Iterator[Contents]:
    # pylint: disable-next=contextmanager-generator-missing-cleanup
    with snapshot.unpacked(path, temp_folder) as plain, db.frozen(plain) as copy:
        yield contents(copy, without)


@contextmanager
def untouched(path: str) -> Iterator[Contents]:
    """Creates nothing beside the file."""
    with closing(db.connect(path, "mode=ro&immutable=1")) as copy:
        yield contents(copy)


@contextmanager
def of_hermes(path: str, temp_folder: str) -> Iterator[Contents]:
    """A database that Hermes saved, perhaps with its WAL, or left out. Its files stay as they are."""
    with ExitStack() as resources:
        if not os.path.exists(path):
            yield Contents({}, lambda _ids: iter(()))
        elif files.size_of(path + "-wal"):
            folder = resources.enter_context(files.scratch_folder(temp_folder))
            for suffix in ("", "-wal"):
                files.copy(path + suffix, os.path.join(folder, "state.db" + suffix))
            yield contents(resources.enter_context(db.frozen(os.path.join(folder, "state.db"))))
        else:
            yield resources.enter_context(untouched(path))


def backup(path: str, temp_folder: str, without: Collection[str] = ()) -> Kept:
    return Kept("backup", path, partial(opened, path, temp_folder, without))


def set_aside(store: Store, temp_folder: str) -> list[Kept]:
    """What our repairs and restores left beside the store. It may be damaged."""
    folder, name = os.path.split(os.path.realpath(store.path))
    ours = re.compile(re.escape(name) + r"\.(?:pre-repair|corrupt)-\w+-[0-9a-f]{6}")
    paths = (os.path.join(folder, each) for each in files.names_in(folder)[::-1] if ours.fullmatch(each))
    return [Kept("set-aside copy", path, partial(_salvaged, path, temp_folder)) for path in paths]


@contextmanager
def _salvaged(path: str, temp_folder: str) -> Iterator[Contents]:
    from ..health import rebuilding

    with rebuilding.salvaged(path, temp_folder) as sound, untouched(sound) as readable:
        yield readable


def snapshots(store: Store, temp_folder: str) -> list[Kept]:
    """Hermes's images of the store: beside a WAL that it lost, in its snapshots, and from before its updates.

    Each kind comes newest first, since their names have the time.
    """
    names = sorted(files.names_in(store.folder), reverse=True)
    paths = [
        *(store.file(name, "state.db") for name in names if name.startswith("state.db.retired-wal-")),
        *(
            store.file("state-snapshots", name, "state.db")
            for name in files.names_in(store.file("state-snapshots"))[::-1]
        ),
        *(store.file(name) for name in names if _BESIDE.fullmatch(name)),
    ]
    return [Kept("snapshot", path, partial(of_hermes, path, temp_folder)) for path in paths if os.path.isfile(path)]
