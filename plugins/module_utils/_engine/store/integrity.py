"""Checks for damage. Faults of the search index are kept apart from damage to tables: an index can be rebuilt."""

from __future__ import annotations

import sqlite3

from ..errors import RESTORE_DATABASE, StoreError
from ..model import Json
from . import search
from .connection import quoted
from .schema import Schema


def table_faults(connection: sqlite3.Connection, check: str = "quick_check") -> list[str]:
    """From 3.44 a whole-file check also re-reads every search index, which is slow and mixes the two kinds; go by table there."""
    targets = ["5"]
    if sqlite3.sqlite_version_info >= (3, 44):
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
        targets = [quoted(name) for (name,) in [("sqlite_schema",), *names]]
    return [row[0] for target in targets for row in connection.execute(f"PRAGMA {check}({target})").fetchall() if row[0] != "ok"]


def require_sound(connection: sqlite3.Connection) -> None:
    faults = table_faults(connection)
    if faults:
        raise StoreError(f"it is corrupt ({' '.join(faults[0].split())[:200]})", RESTORE_DATABASE)


def report(copy: sqlite3.Connection, schema: Schema) -> Json:
    """Every check there is, on a writable scratch copy."""
    try:
        tables = table_faults(copy, "integrity_check")[:20]
        broken_links = sum(1 for _row in copy.execute("PRAGMA foreign_key_check"))
    except sqlite3.DatabaseError as error:
        tables, broken_links = [str(error)], 0
    indexes = {}
    complete = not search.markers(copy, schema)
    for index in schema.indexes:
        try:
            search.check(copy, index, against_messages=complete)
        except sqlite3.DatabaseError as error:
            indexes[index.name] = str(error)
    return {
        "ok": not (tables or broken_links or indexes),
        "table_faults": tables,
        "foreign_key_faults": broken_links,
        "index_faults": indexes,
    }
