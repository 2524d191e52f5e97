"""Copy the rows that can still be read out of a damaged store."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..system import files
from ..system.failures import is_damage
from . import connection as db
from .connection import quoted

_LAST_ROWID = 2**63 - 1
_MOST_ROWS = 512
_TRIES_A_STRIDE = 1024  # more rows than a page holds, so that one bad page costs no row of its neighbour


@contextmanager
def salvaged(path: str, temp_folder: str) -> Iterator[str]:
    """The path of a sound scratch database with those rows, and no search index."""
    with tempfile.TemporaryDirectory(dir=files.existing_ancestor(temp_folder)) as folder:
        copy = os.path.join(folder, "state.db")
        db.read(path, lambda source: _copy(source, copy))
        yield copy


def _copy(source: sqlite3.Connection, path: str) -> None:
    source.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that is cut short
    listed = source.execute("SELECT type, name, rootpage, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
    internal = ("sqlite_", *(f"{name}_" for kind, name, root, _sql in listed if kind == "table" and not root))
    files.remove(path)
    with db.scratch(path) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        for kind, name, root, sql in listed:
            if kind == "table" and root and not name.startswith(internal):
                target.execute(sql)
                for cells in _rows(source, quoted(name)):
                    _insert(target, quoted(name), cells)
        for sql in (sql for kind, _name, _root, sql in listed if kind == "index"):
            with suppress(sqlite3.DatabaseError):  # it is only for speed, and damaged rows may break a unique one
                target.execute(sql)
        target.commit()


def _insert(target: sqlite3.Connection, table: str, cells: tuple[Any, ...]) -> None:
    places = ", ".join("CAST(? AS TEXT)" if isinstance(cell, str) else "?" for cell in cells)
    values = [cell.encode("utf-8", "surrogateescape") if isinstance(cell, str) else cell for cell in cells]
    target.execute(f"INSERT OR IGNORE INTO {table} VALUES ({places})", values)


def _rows(source: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """Past a bad page, look for the next row that can be read: one by one, then in growing strides."""
    query = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT ?"
    start, limit, failures = 0, _MOST_ROWS, 0
    while start <= _LAST_ROWID:
        try:
            found = source.execute(query, (start, limit)).fetchall()
        except sqlite3.DatabaseError as error:
            if "no such column: rowid" in str(error):
                yield from _until_damage(source, table)
                return
            if not is_damage(error):
                raise
            if limit == 1:
                start, failures = start + (1 << failures // _TRIES_A_STRIDE), failures + 1
            limit = 1
            continue
        if not found:
            return
        yield from (row[1:] for row in found)
        start, limit, failures = max(start, found[-1][0]) + 1, min(2 * limit, _MOST_ROWS), 0


def _until_damage(source: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    try:
        yield from source.execute(f"SELECT * FROM {table}")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
