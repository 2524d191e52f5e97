"""A copy of a store without the contents of its search index, and building that index again.

The index's tables are there, empty, and its triggers are kept as text in a table of ours. Hermes 0.16 and later take
missing triggers as the sign to index every message, so such a file also works when it is put in place by hand. With the
triggers in force they would trust the empty index.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from ...model.errors import StoreError
from ...model.results import Counts
from ..db import connection as db
from ..db import schema as schemas
from ..db import search
from ..db.connection import quoted, scalar
from ..db.schema import Schema
from ..tables import rows
from . import tables

FORMAT = 1
NOTE = "hermes_sessions_unindexed"
_FIRST_THAT_REINDEXES = 14  # the schema of Hermes 0.16
_INDEXES = {"messages_fts", "messages_fts_trigram"}  # those that Hermes builds unasked
_TRIGGERS = {f"{name}_{event}" for name in _INDEXES for event in ("insert", "delete", "update")}
SETTINGS = {f"{name}_config": name for name in _INDEXES}
_SHADOWS = {f"{name}_{part}" for name in _INDEXES for part in ("data", "idx", "content", "docsize", "config")}
HEADER = ("encoding", "page_size", "auto_vacuum", "application_id", "user_version")


class Object(NamedTuple):
    kind: str
    name: str
    table: str
    has_pages: bool
    sql: str


class Note(NamedTuple):
    store_bytes: int  # in use in the store, index included
    triggers: list[list[str]]  # name and definition of all on messages, in the order that decides how they fire


def is_possible(source: sqlite3.Connection, by_hand: bool = True) -> bool:
    """Whether we could build the index again, and with `by_hand` the store's own Hermes too. It reads every message."""
    schema = schemas.inspect(source)
    if not _is_rebuildable(source, schema, by_hand):
        return False
    if db.is_defensive() and _virtual(objects_of(source), with_index=False):
        return False
    try:
        _try_creating(tuple(objects_of(source)))
        return not search.built_across_3_48(source, schema)
    except (sqlite3.OperationalError, UnicodeError):  # a definition needs a tokenizer or function that we lack
        return False


@cache
def _try_creating(objects: tuple[Object, ...]) -> None:
    with db.in_memory() as trial:
        create(trial, list(objects))


def _is_rebuildable(source: sqlite3.Connection, schema: Schema, by_hand: bool = True) -> bool:
    return (
        ((schema.version or 0) >= _FIRST_THAT_REINDEXES or not by_hand)
        and all(index.name in _INDEXES and dict(index.triggers).keys() <= _TRIGGERS for index in schema.indexes)
        and search.can_rebuild(source, schema)
    )


def objects_of(source: sqlite3.Connection) -> list[Object]:
    """Without a note that stayed in a store that was put in place by hand."""
    query = "SELECT type, name, tbl_name, rootpage > 0, sql FROM main.sqlite_master WHERE sql NOT NULL ORDER BY rowid"
    return [Object(*row) for row in source.execute(query) if row[1] != NOTE]


def _virtual(objects: list[Object], with_index: bool) -> list[tuple[str, str]]:
    every = [(each.name, each.sql) for each in objects if each.kind == "table" and not each.has_pages]
    return [each for each in every if with_index or each[0] not in _INDEXES]


def out_of_reach() -> set[str]:
    """The tables that only FTS5 itself may write to."""
    return _SHADOWS if db.is_defensive() else set()


def copied_tables(objects: list[Object]) -> list[str]:
    """Those whose rows are copied. SQLite's own come last, since filling the others changes them."""
    names = [each.name for each in objects if each.kind == "table" and each.has_pages]
    kept = [name for name in names if name not in _SHADOWS or name.endswith("_config")]
    return sorted(kept, key=lambda name: name.startswith("sqlite_"))


def expected_bytes(source: sqlite3.Connection, message_sizes: Sequence[int] = ()) -> int:
    """`message_sizes` save reading the messages again."""
    size, names = db.pages(source).size, copied_tables(objects_of(source))
    pages = (tables.pages(source, name, size, message_sizes if name == "messages" else ()) for name in names)
    return size * (db.root_pages(source) + sum(pages))


def create(target: sqlite3.Connection, objects: list[Object], with_index: bool = False) -> None:
    """All but the triggers, and the virtual tables of others. `with_index`, the search index counts as another's."""
    for each in objects:
        if each.name == "sqlite_stat1":
            target.execute("ANALYZE sqlite_master")  # the only way to create it
        elif each.name in _INDEXES or each.name in _SHADOWS:
            if each.has_pages == with_index:  # a virtual table makes the tables behind it
                target.execute(each.sql)
        elif each.kind == "view" or (each.has_pages and not each.name.startswith("sqlite_")):
            target.execute(each.sql)


def copy(source: sqlite3.Connection, path: str, wal_mode: bool, on_progress: Callable[[float], None]) -> Counts:
    """Copy one snapshot into an empty file and return its counts. `on_progress` raises to stop the copy."""
    objects = objects_of(source)
    with db.scratch(path) as target:
        for name in HEADER:
            target.execute(f"PRAGMA {name} = '{scalar(source, f'PRAGMA {name}')}'")
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        create(target, objects)
        created = {each.name for each in objects_of(target)}
        source.execute("ATTACH ? AS copy", (db.uri(path, "mode=rw"),))
        source.executescript(
            "PRAGMA copy.journal_mode = OFF; PRAGMA copy.synchronous = OFF; PRAGMA ignore_check_constraints = ON"
        )
        source.execute("BEGIN")
        counts, used = rows.counts(source), db.pages(source).used_bytes
        if objects_of(source) != objects or not _is_rebuildable(source, schemas.inspect(source)):
            raise StoreError("its schema or search index changed during the backup", "Run again")
        closed = created & out_of_reach()
        settings = [
            (SETTINGS[name], *row)
            for name in closed & SETTINGS.keys()
            for row in source.execute(f"SELECT * FROM {name}")
        ]
        with db.keeping_the_reserve(source, path, "copy"):
            tables.copy(source, [name for name in copied_tables(objects) if name in created - closed], on_progress)
            source.execute("COMMIT")
        source.execute("DETACH copy")
        for setting in settings:
            search.configure(target, *setting)
        finish(target, objects, used)
        if wal_mode:
            scalar(target, "PRAGMA journal_mode = WAL")
    return counts


def finish(target: sqlite3.Connection, objects: list[Object], store_bytes: int | None) -> None:
    """`store_bytes` is None if the tables behind the search index were filled like any other, if SQLite allowed it."""
    triggers, with_index = [each for each in objects if each.kind == "trigger"], store_bytes is None
    if not with_index:
        on_messages = json.dumps([[each.name, each.sql] for each in triggers if each.table.lower() == "messages"])
        target.execute(f"CREATE TABLE {NOTE}(format INTEGER, store_bytes INTEGER, triggers TEXT)")
        target.execute(f"INSERT INTO {NOTE} VALUES (?, ?, ?)", (FORMAT, store_bytes, on_messages))
    for each in triggers:
        if with_index or each.name not in _TRIGGERS:
            target.execute(each.sql)
    builds_index = with_index and db.is_defensive()
    db.declare_virtual(target, _virtual(objects, with_index and not builds_index))
    if builds_index and (schema := schemas.inspect(target)).indexes:
        if not search.can_rebuild(target, schema):
            raise db.forbidden_by_defence("copying a search index that cannot be built from the messages")
        for index in schema.indexes:
            search.fill(target, index)


def note(backup: sqlite3.Connection) -> Note | None:
    """None unless the index is still to be built. Hermes leaves our table behind when it builds the index itself."""
    schema = schemas.inspect(backup)
    if NOTE not in schema.columns or search.markers(backup, schema):
        return None
    if any(index.triggers or not search.is_empty(backup, index) for index in schema.indexes):
        return None
    if scalar(backup, f"SELECT format FROM {NOTE}") != FORMAT:
        raise StoreError("it was written in a format that this release does not know", "Upgrade the collection")
    store_bytes, triggers = backup.execute(f"SELECT store_bytes, triggers FROM {NOTE}").fetchone()
    return Note(store_bytes, json.loads(triggers))


def build_index(draft: str) -> None:
    """Make a scratch copy of a backup a whole store. One that has its index stays as it is."""
    with db.scratch(draft) as store:
        noted = note(store)
        if not noted:
            return
        mode = scalar(store, "PRAGMA journal_mode")
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        store.execute("BEGIN")
        store.execute(f"DROP TABLE {NOTE}")
        for name, sql in noted.triggers:
            store.execute(f"DROP TRIGGER IF EXISTS {quoted(name)}")
            store.execute(sql)
        for index in schemas.inspect(store).indexes:
            search.fill(store, index)
        store.execute("COMMIT")
        scalar(store, f"PRAGMA journal_mode = {mode}")
