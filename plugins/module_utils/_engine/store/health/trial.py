"""Do on a scratch copy what Hermes does all day: append, search and delete."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from ...model.health import Fault, Harm
from ..db import connection as db
from ..db import search
from ..db.connection import quoted
from ..db.schema import Schema

_SESSION = "hermes_sessions_trial"
_STATEMENTS = (
    f"INSERT INTO sessions(id, source, started_at) VALUES ('{_SESSION}', 'cli', 2e9)",
    f"INSERT INTO messages(session_id, role, content, timestamp) VALUES ('{_SESSION}', 'user', 'a trial', 2e9)",
    f"UPDATE sessions SET message_count = 1, ended_at = 2e9 WHERE id = '{_SESSION}'",
    f"UPDATE messages SET content = 'another trial' WHERE session_id = '{_SESSION}'",
    f"DELETE FROM messages WHERE session_id = '{_SESSION}' OR id = (SELECT min(id) FROM messages)",
    f"DELETE FROM sessions WHERE id = '{_SESSION}'",
)


def _failure(connection: sqlite3.Connection, schema: Schema, without: Iterable[str] = ()) -> str | None:
    with db.rolled_back(connection):
        try:
            for name in without:
                connection.execute(f"DROP TRIGGER {quoted(name)}")
            for statement in _STATEMENTS:
                connection.execute(statement)
                for index in schema.indexes:
                    search.matches(connection, index, "trial", limit=5)
        except sqlite3.DatabaseError as error:
            return str(error)
    return None


def faults(connection: sqlite3.Connection, schema: Schema) -> list[Fault]:
    """The triggers without which it works, or else the file."""
    failure = _failure(connection, schema)
    if not failure:
        return []
    names = [row[0] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")]
    if _failure(connection, schema, names):
        return [Fault(Harm.PAGES, "the file", f"a trial write fails: {failure}")]
    culprits = [name for name in names if _failure(connection, schema, (each for each in names if each != name))]
    return [Fault(Harm.TRIGGER, name, failure) for name in culprits or names]
