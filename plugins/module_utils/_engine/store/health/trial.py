"""Do on a scratch copy what Hermes does all day: append, search and delete."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection

from ...model.health import Fault, Harm
from ..db import connection as db
from ..db import search
from ..db.connection import quoted
from ..db.schema import Schema
from . import definitions, search_records

_SESSION = "hermes_sessions_trial"
_STATEMENTS = (
    f"INSERT INTO sessions(id, source, started_at) VALUES ('{_SESSION}', 'cli', 2e9)",
    *(
        f"INSERT INTO messages(session_id, role, content, timestamp) VALUES ('{_SESSION}', '{role}', 'a trial', 2e9)"
        for role in ("user", "assistant", "tool")
    ),
    f"UPDATE sessions SET message_count = 3, ended_at = 2e9 WHERE id = '{_SESSION}'",
    f"UPDATE messages SET content = 'another trial' WHERE session_id = '{_SESSION}'",
    f"DELETE FROM messages WHERE session_id = '{_SESSION}'",
    f"DELETE FROM sessions WHERE id = '{_SESSION}'",
)


def _failure(connection: sqlite3.Connection, schema: Schema, without: Collection[str] = ()) -> str | None:
    """What goes wrong once these triggers are dropped. An index that keeps no text takes a row twice with no error."""
    shared = [
        index.name
        for index in schema.indexes
        if f"{index.name}_docsize" in _names(connection, "table")
        and any(name not in without and not definitions.is_search_name(name) for name, _sql in index.triggers)
    ]
    with db.rolled_back(connection):
        try:
            for name in without:
                connection.execute(f"DROP TRIGGER {quoted(name)}")
            before = {name: search_records.miscount(connection, name) for name in shared}
            for statement in _STATEMENTS:
                _write_and_search(connection, schema, statement)
                for name in shared:
                    if search_records.miscount(connection, name) != before[name]:
                        return f"a message is added to {name}, or taken out of it, twice"
            _write_and_search(connection, schema, "DELETE FROM messages WHERE id = (SELECT min(id) FROM messages)")
        except sqlite3.DatabaseError as error:
            return str(error)
    return None


def _write_and_search(connection: sqlite3.Connection, schema: Schema, statement: str) -> None:
    connection.execute(statement)
    for index in schema.indexes:
        search.matches(connection, index, "trial", limit=5)


def _names(connection: sqlite3.Connection, kind: str) -> list[str]:
    return [each.name for each in definitions.entries(connection).values() if each.kind == kind]


def faults(connection: sqlite3.Connection, schema: Schema) -> list[Fault]:
    """The triggers that have to go for the trial to work, or else the file.

    All are dropped, and each is put back if the trial still works with it. Where two only clash with each other,
    Hermes's search trigger stays, or else the older.
    """
    failure = _failure(connection, schema)
    if not failure:
        return []
    dropped = sorted(_names(connection, "trigger"), key=lambda name: not definitions.is_search_name(name))
    if _failure(connection, schema, dropped):
        return [Fault(Harm.PAGES, "the file", f"a trial write fails: {failure}")]
    # One trigger can need another, so those that failed are tried again after each that is put back.
    while harmless := next((name for name in dropped if not _failure(connection, schema, {*dropped} - {name})), None):
        dropped.remove(harmless)
    return [Fault(Harm.TRIGGER, name, failure) for name in dropped]
