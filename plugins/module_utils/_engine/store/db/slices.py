"""Some of a conversation's messages at a time: taking them out, and putting them in."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from ...model.plain import Json
from . import insertion, sessions
from .connection import scalar, select_in
from .schema import Schema

_DERIVED = "display_order"  # Hermes's triggers change it in one row when another goes


def _stored(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json]) -> dict[int, Json]:
    found = select_in(connection, "SELECT * FROM messages WHERE id IN (?)", (each["id"] for each in messages))
    return {cells["id"]: cells for cells in (dict(zip(schema.columns["messages"], row)) for row in found)}


def take_out(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json]) -> bool:
    """Delete them if every one is in the store exactly so."""
    stored = _stored(connection, schema, messages)
    if any({**stored.get(each["id"], {}), _DERIVED: None} != {**each, _DERIVED: None} for each in messages):
        return False
    list(select_in(connection, "DELETE FROM messages WHERE id IN (?)", stored))
    return True


def put_in(connection: sqlite3.Connection, schema: Schema, messages: Sequence[Json]) -> None:
    """Those that are not there, and whose session is. Doing it twice does no harm."""
    stored = _stored(connection, schema, messages)
    present, known = (
        sessions.existing(connection, {each["session_id"] for each in messages}),
        schema.columns["messages"],
    )
    absent = (each for each in messages if each["id"] not in stored and each["session_id"] in present)
    insertion.insert_messages(
        connection, schema, ({name: each[name] for name in known if name in each} for each in absent), False
    )
    shifted = [
        each for each in messages if each["id"] in stored and stored[each["id"]].get(_DERIVED) != each.get(_DERIVED)
    ]
    for each in (each for each in shifted if {**stored[each["id"]], _DERIVED: None} == {**each, _DERIVED: None}):
        connection.execute(f"UPDATE messages SET {_DERIVED} = ? WHERE id = ?", (each[_DERIVED], each["id"]))


def newest_id(connection: sqlite3.Connection, ids: list[str]) -> int:
    return max(
        row[0] or 0 for row in select_in(connection, "SELECT max(id) FROM messages WHERE session_id IN (?)", ids)
    )


def reserve_ids(connection: sqlite3.Connection, count: int = 0, up_to: int = 0) -> int:
    """Keep Hermes from giving out the next `count` message ids, and any up to `up_to`.

    Returns the last one given out.
    """
    used = scalar(connection, "SELECT seq FROM sqlite_sequence WHERE name = 'messages'")
    last = max(used or 0, scalar(connection, "SELECT max(id) FROM messages") or 0)
    change = (
        "INSERT INTO sqlite_sequence VALUES ('messages', ?)"
        if used is None
        else "UPDATE sqlite_sequence SET seq = ? WHERE name = 'messages'"
    )
    connection.execute(change, (max(last + count, up_to),))
    return int(last)


def longest_text(connection: sqlite3.Connection, ids: list[str]) -> int:
    """Of what a search index reads in one message. Older SQLite stops at a NUL, as length() does."""
    size = sessions.bytes_of("content") if sqlite3.sqlite_version_info >= (3, 48) else "length(content)"
    return max(
        row[0] or 0 for row in select_in(connection, f"SELECT max({size}) FROM messages WHERE session_id IN (?)", ids)
    )
