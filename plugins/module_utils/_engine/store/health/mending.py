"""Mend, in place, a store whose pages are all sound. No row of Hermes's own changes."""

from __future__ import annotations

import sqlite3
import time

from ...model.errors import StoreError
from ...model.health import Harm, Mend, Repair
from ...model.storage import Store
from ..db import connection as db
from ..db import search
from ..db.connection import quoted
from . import definitions, diagnosis

# A fault of a search index can hide a harmful trigger, and the reverse.
_FOUND_LATER = {Harm.TRIGGER: Mend.TRIGGER, Harm.SEARCH: Mend.SEARCH}


def apply(connection: sqlite3.Connection, repair: Repair) -> None:
    """Inside a transaction."""
    if repair.step is Mend.SCHEMA:
        connection.execute("PRAGMA writable_schema = ON")
        listed = definitions.entries(connection)
        for rowid in (each for each in list(definitions.unloadable(listed)) if listed[each].name == repair.target):
            definitions.remove_entries(connection, "rowid = ?", rowid)
    elif repair.step is Mend.REINDEX:
        connection.execute(f"REINDEX {quoted(repair.target)}")
    elif repair.step is Mend.TRIGGER:
        connection.execute(f"DROP TRIGGER IF EXISTS {quoted(repair.target)}")
    else:
        _rebuild_search_index(connection, repair.target)


def _rebuild_search_index(connection: sqlite3.Connection, name: str) -> None:
    """FTS5 cannot drop an index that it cannot open, so its definition and its tables are removed one by one.

    A defensive SQLite forbids that. If the plain way fails there, so does the rehearsal, and the file is rewritten.
    """
    index = definitions.intended(connection, name)
    if index is None:
        raise StoreError(f"the triggers of {name} changed during the repair", "Run again")
    if db.is_defensive():
        connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
    else:
        definitions.remove_entries(connection, "type = 'table' AND name = ?", name)
    for part in definitions.SHADOWS:
        connection.execute(f"DROP TABLE IF EXISTS {quoted(f'{name}_{part}')}")
    connection.execute(index.sql)
    search.fill(connection, index)


def rehearsed(copy: str, repairs: list[Repair], store: Store) -> dict[Repair, float] | None:
    """The seconds that each step takes on a scratch copy, with any that the first brought to light.

    None unless it ends sound.
    """
    seconds: dict[Repair, float] = {}
    while any(each not in seconds for each in repairs):
        try:
            with db.scratch(copy) as connection:
                search.load_tokenizer(connection, store)
                connection.execute("PRAGMA secure_delete = OFF")  # or each dropped page is written, unwatched
                for repair in (each for each in repairs if each not in seconds):
                    started = time.monotonic()
                    with connection:
                        connection.execute("BEGIN")
                        apply(connection, repair)
                    seconds[repair] = time.monotonic() - started
        except (sqlite3.Error, StoreError):
            return None
        faults = diagnosis.of(copy, store).faults
        if not faults:
            return seconds
        repairs = [Repair(_FOUND_LATER[each.harm], each.name) for each in faults if each.harm in _FOUND_LATER]
    return None
