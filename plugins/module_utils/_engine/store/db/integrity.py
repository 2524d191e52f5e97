"""Checks for damage. Faults of the search index are kept apart from damage to tables: an index can be rebuilt."""

from __future__ import annotations

import sqlite3

from ...model.errors import REPAIR, StoreError
from ...model.plain import Json
from ...model.storage import Store
from ..tables import slices
from . import search, triggers
from .connection import quoted, scalar
from .schema import Schema

_MOST_FAULTS = 20


def table_faults(connection: sqlite3.Connection, store: Store) -> list[str]:
    """Damage to any page of the file, within a tree or between trees, and ordinary indexes that disagree with their
    tables.
    """
    if sqlite3.sqlite_version_info < (3, 44):
        return _faults(connection, f"integrity_check({_MOST_FAULTS})")
    tables, virtual = _tables(connection)
    search.load_tokenizer(connection, store)  # up to 3.46 the check cannot start without it
    faults = page_faults(connection)
    # That may have ended before some table's turn. The two large tables of a search index have no ordinary index to
    # compare.
    for name in sorted(
        tables.keys() - virtual - {f"{name}_{part}" for name in virtual for part in ("content", "data")}
    ):
        faults = faults or faults_in(connection, name)
    return faults[:_MOST_FAULTS]


def _tables(connection: sqlite3.Connection) -> tuple[dict[str, int], set[str]]:
    """The root of every table, and which tables are virtual."""
    tables = dict(connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall())
    return tables, {name for name, root in tables.items() if not root}


def faults_in(connection: sqlite3.Connection, table: str) -> list[str]:
    return _faults(connection, f"integrity_check({quoted(table)})")


def page_faults(connection: sqlite3.Connection) -> list[str]:
    """A whole-file check that ends where FTS5's own would begin.

    From 3.44 SQLite first accounts for every page, and later has FTS5 tokenize all text again. That takes many times as
    long, and calls a sound trigram index malformed if it was built across 3.48. So FTS5 is denied the tables that it
    would read.
    """
    search_tables = {f"{name}_{part}" for name in _tables(connection)[1] for part in ("content", "docsize", "idx")}
    denied = []

    def authorize(action: int, table: str | None, *_details: str | None) -> int:
        if action == sqlite3.SQLITE_READ and table in search_tables:
            denied.append(table)
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    connection.set_authorizer(authorize)
    try:
        # With a limit of one, a damaged page ends the check before FTS5 is asked.
        return [fault for fault in _faults(connection, "quick_check(1)") if not denied and "FTS5 table" not in fault]
    except sqlite3.DatabaseError:
        if not denied:
            raise
        return []
    finally:
        connection.set_authorizer(lambda *_request: sqlite3.SQLITE_OK)  # None is accepted only from Python 3.11


def _faults(connection: sqlite3.Connection, pragma: str) -> list[str]:
    return [row[0] for row in connection.execute(f"PRAGMA {pragma}").fetchall() if row[0] != "ok"]


def brief(faults: list[str]) -> str:
    return " ".join(faults[0].replace("*** in database main ***", "").split())[:200]


def require_none(faults: list[str]) -> None:
    if faults:
        raise StoreError(f"it is corrupt ({brief(faults)})", REPAIR)


def route_fault(connection: sqlite3.Connection) -> str | None:
    """For a store of which only the routes are read.

    Their table's key is a second witness to every row, so a lost one shows.
    """
    if not scalar(connection, "SELECT 1 FROM sqlite_master WHERE name = 'gateway_routing'"):
        return None
    try:
        faults = _faults(connection, "integrity_check(gateway_routing)")
    except sqlite3.OperationalError:  # locked, for one, which is not damage
        raise
    except sqlite3.DatabaseError as error:
        faults = [str(error)]
    return brief(faults) if faults else None


def report(copy: sqlite3.Connection, store: Store, schema: Schema) -> Json:
    """Every check there is, on a writable scratch copy."""
    search.load_tokenizer(copy, store, schema)
    try:
        if not (tables := table_faults(copy, store)):
            slices.discard_hidden(copy, schema)
        broken_links = sum(1 for _row in copy.execute("PRAGMA foreign_key_check"))
    except sqlite3.DatabaseError as error:
        tables, broken_links = [str(error)], 0
    indexes, not_compared = {}, []
    complete = not search.markers(copy, schema)
    for index in schema.indexes:
        try:
            recipe = triggers.recipe(copy, index)
            if index.inline or (complete and not index.triggers):
                search.check(copy, index, against_content=True)
            elif complete and recipe:
                search.check_against(copy, index, recipe)
            else:
                not_compared.append(index.name)
                search.check(copy, index, against_content=False)
        except sqlite3.DatabaseError as error:
            indexes[index.name] = str(error)
    return {
        "ok": not (tables or broken_links or indexes),
        "table_faults": tables,
        "foreign_key_faults": broken_links,
        "index_faults": indexes,
        "indexes_not_compared": not_compared,
    }
