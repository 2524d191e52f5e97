"""What is odd about a store and harms nothing."""

from __future__ import annotations

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import suppress

from ...model.storage import Store
from ..db.connection import scalar
from ..db.schema import Schema

READ_BY_HERMES = ("sessions", "messages", "system_prompts", "state_meta", "gateway_routing", "session_model_usage")
_ROOTED = (
    "WITH RECURSIVE rooted(id) AS (SELECT id FROM sessions WHERE parent_session_id IS NULL "
    "OR parent_session_id NOT IN (SELECT id FROM sessions WHERE id NOT NULL) "
    "UNION SELECT child.id FROM sessions AS child JOIN rooted ON child.parent_session_id = rooted.id) "
)
# A column that the store must have, the query, and what it counts.
_COUNTED = (
    (
        "sessions.title",
        "SELECT count(title) - count(DISTINCT title) FROM sessions",
        "sessions have the title of another",
    ),
    ("messages.active", "SELECT count(*) FROM messages WHERE active IS NULL", "messages have NULL in active"),
    (
        "sessions.id",
        f"{_ROOTED}SELECT (SELECT count(DISTINCT id) FROM sessions) - count(id) FROM rooted",
        "sessions are in or under a loop of parents",
    ),
    (
        "messages.id",
        "SELECT count(*) FROM messages WHERE session_id NOT IN (SELECT id FROM sessions)",
        "messages belong to no session",
    ),
)


def of(connection: sqlite3.Connection, schema: Schema, store: Store) -> Iterator[str]:
    for needed, query, what in _COUNTED:
        table, column = needed.split(".")
        if column in schema.columns[table] and (count := scalar(connection, query)):
            yield f"{count} {what}."
    with suppress(FileNotFoundError):
        modes = os.stat(store.path).st_mode, os.stat(store.folder).st_mode
        if modes[0] & stat.S_IROTH and modes[1] & stat.S_IXOTH:
            yield f"Other accounts can read {store.path}. chmod 600 stops that."
