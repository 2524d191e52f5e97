"""Questions about messages that need no whole rows."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator

from ...model.text import content
from ...model.units import EARLIEST, LATEST
from ..db.connection import scalar, select_in
from ..db.schema import Schema


def turns_of(connection: sqlite3.Connection, schema: Schema, ids: list[str]) -> Iterator[tuple[str, str]]:
    """What the person and the assistant said, without tool traffic or rewound rows."""
    columns = schema.columns["messages"]
    standing = (
        " AND (active = 1 OR compacted = 1)"
        if "compacted" in columns
        else " AND active = 1"
        if "active" in columns
        else ""
    )
    query = f"SELECT id FROM messages WHERE session_id IN (?) AND role IN ('user', 'assistant'){standing}"
    for message in sorted(row[0] for row in select_in(connection, query, ids)):
        for role, stored in connection.execute(
            "SELECT role, content FROM messages WHERE id = ?", (message,)
        ).fetchall():
            text = content.text_of(stored)
            if text.strip():
                yield role, text


def newest_time(connection: sqlite3.Connection, session: str) -> float:
    """Zero if no message has a usable time."""
    query = f"SELECT max(timestamp) FROM messages WHERE session_id = ? AND timestamp BETWEEN {EARLIEST} AND {LATEST}"
    return scalar(connection, query, session) or 0.0


def differing(one: sqlite3.Connection, other: sqlite3.Connection, names: Iterable[str]) -> tuple[set[str], set[str]]:
    """The sessions of which only `one` has some message, and those of which only `other` has. Ids do not count."""
    query = "SELECT role, timestamp, content, tool_calls FROM messages WHERE session_id = ?"
    ahead, behind = set(), set()
    for name in names:
        ours, theirs = (Counter(map(hash, each.execute(query, (name,)))) for each in (one, other))
        if ours - theirs:
            ahead.add(name)
        if theirs - ours:
            behind.add(name)
    return ahead, behind


def last_id(connection: sqlite3.Connection) -> int:
    """The highest id that the store has ever given out. It falls only if another database takes the store's place."""
    used = scalar(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'messages'")
    return int(max(used or 0, scalar(connection, "SELECT max(id) FROM messages") or 0))
