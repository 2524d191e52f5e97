"""Some of a conversation's messages at a time: taking them out, and putting them in."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...model.plain import Json
from ..db import search, triggers
from ..db.connection import quoted, scalar, select_in
from ..db.schema import Schema
from . import insertion, sessions, unfinished
from .messages import last_id

_DERIVED = "display_order"  # Hermes's triggers change it in one row when another goes


def are_possible(connection: sqlite3.Connection, schema: Schema) -> bool:
    """Whether the store can record the work, and we can keep its search indexes right without the session's row."""
    consulting = (index for index in schema.indexes if not index.inline and index.triggers)
    return "state_meta" in schema.columns and all(triggers.recipe(connection, index) for index in consulting)


def _stored(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json]) -> dict[int, Json]:
    found = select_in(connection, "SELECT * FROM messages WHERE id IN (?)", (each["id"] for each in messages))
    return {cells["id"]: cells for cells in (dict(zip(schema.columns["messages"], row)) for row in found)}


def _is_same(stored: Json, copied: Json) -> bool:
    return all(stored.get(name, cell) == cell for name, cell in copied.items() if name != _DERIVED)


def are_unchanged(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json]) -> bool:
    """Whether those of them that the store has are there exactly so."""
    stored = _stored(connection, schema, messages)
    return all(_is_same(stored[each["id"]], each) for each in messages if each["id"] in stored)


def take_out(connection: sqlite3.Connection, schema: Schema, ids: Sequence[int]) -> None:
    search.reconcile(connection, schema, ids)
    connection.execute(f"DELETE FROM messages WHERE id IN ({', '.join(f'{each:d}' for each in ids)})")


def put_in(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json], owners: Sequence[Json]) -> None:
    """Insert those that are not there. `owners` are the rows of their sessions. Doing it twice does no harm."""
    stored, known = _stored(connection, schema, messages), schema.columns["messages"]
    with _standing_in(connection, schema, owners):
        search.reconcile(connection, schema, list(stored))
        absent = (each for each in messages if each["id"] not in stored)
        fitted = ({name: each[name] for name in known if name in each} for each in absent)
        insertion.insert_messages(connection, schema, fitted, renumber=False)
    for each in (each for each in messages if each["id"] in stored and _is_same(stored[each["id"]], each)):
        if _DERIVED in each and stored[each["id"]].get(_DERIVED, each[_DERIVED]) != each[_DERIVED]:
            connection.execute(f"UPDATE messages SET {_DERIVED} = ? WHERE id = ?", (each[_DERIVED], each["id"]))


@contextmanager
def _standing_in(connection: sqlite3.Connection, schema: Schema, owners: Sequence[Json]) -> Iterator[None]:
    """Give absent sessions their rows for a part of one transaction, since the trigram triggers consult them."""
    present = sessions.existing(connection, (each["id"] for each in owners))
    absent = [each for each in owners if each["id"] not in present]
    for cells in absent:
        kept = {name: cell for name, cell in cells.items() if name in schema.columns["sessions"] and name != "title"}
        insertion.insert_row(connection, "sessions", kept)
    yield
    connection.executemany("DELETE FROM sessions WHERE id = ?", ((each["id"],) for each in absent))


def take_over(connection: sqlite3.Connection, schema: Schema, cells: Json) -> None:
    """Give a row that a client made under a session's id what it lacks of the session's own. It stays open."""
    name, theirs = cells["id"], ("ended_at", "end_reason", "model_config", "parent_session_id")
    for column, cell in cells.items():
        if cell is not None and column in schema.columns["sessions"] and column not in theirs:
            change = f"UPDATE OR IGNORE sessions SET {quoted(column)} = {insertion.mark(cell)} WHERE id = ?"
            lacking = "started_at > 0" if column == "started_at" else f"{quoted(column)} IS NULL"
            connection.execute(f"{change} AND {lacking}", (insertion.bound(cell), name))
    if "message_count" in schema.columns["sessions"]:
        live = "AND active" if "active" in schema.columns["messages"] else ""
        count = f"SELECT count(*) FROM messages WHERE session_id = ?1 {live}"
        connection.execute(f"UPDATE sessions SET message_count = ({count}) WHERE id = ?1", (name,))


def later_than(connection: sqlite3.Connection, ids: list[str], last: int) -> Iterator[tuple[int, object, object]]:
    """The id, role and content of these sessions' messages after that id."""
    return select_in(
        connection, f"SELECT id, role, content FROM messages WHERE session_id IN (?) AND +id > {last:d}", ids
    )


def inactive_ids(connection: sqlite3.Connection, schema: Schema, ids: list[str]) -> set[int]:
    """The messages that were compacted or rewound."""
    query = "SELECT id FROM messages WHERE session_id IN (?) AND active = 0"
    return {row[0] for row in select_in(connection, query, ids if "active" in schema.columns["messages"] else ())}


def sizes(connection: sqlite3.Connection, schema: Schema, ids: Sequence[int]) -> list[tuple[int, int]]:
    """Each message's id and bytes."""
    query = f"SELECT id, {sessions.bytes_of(*schema.columns['messages'])} FROM messages WHERE id IN (?)"
    return list(select_in(connection, query, ids))


def newest_id(connection: sqlite3.Connection, ids: list[str]) -> int:
    return max(
        row[0] or 0 for row in select_in(connection, "SELECT max(id) FROM messages WHERE session_id IN (?)", ids)
    )


def reserve_ids(connection: sqlite3.Connection, count: int = 0, up_to: int = 0) -> int:
    """Keep Hermes from giving out the next `count` message ids, and any up to `up_to`.

    Returns the last one given out.
    """
    used, last = scalar(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'messages'"), last_id(connection)
    change = (
        "INSERT INTO sqlite_sequence VALUES ('messages', ?)"
        if used is None
        else "UPDATE sqlite_sequence SET seq = ? WHERE name = 'messages'"
    )
    connection.execute(change, (max(last + count, up_to),))
    return last


def discard_hidden(copy: sqlite3.Connection, schema: Schema) -> None:
    """Take the messages of unfinished work out of a scratch copy, where a check would call them damage."""
    for name in unfinished.hidden(copy):
        ids = [row[0] for row in copy.execute("SELECT id FROM messages WHERE session_id = ?", (name,))]
        for start in range(0, len(ids), 5000):
            take_out(copy, schema, ids[start : start + 5000])
