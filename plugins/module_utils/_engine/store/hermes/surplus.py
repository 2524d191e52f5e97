"""The inactive copies of a turn that in-place compaction leaves: finding, removing and putting them back.

A compaction marks every active row as compacted and inserts the turns that it carries over again, with their times.
Of equal compacted rows the first is the turn, in its place in the history, and the later ones are surplus.
"""

from __future__ import annotations

import hashlib
import marshal
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from ...model.plain import Json
from ...model.plans import Surplus
from ..db.connection import scalar, select_in
from ..db.schema import Schema
from ..tables import insertion
from ..tables.rows import Row
from ..tables.sessions import bytes_of

_SAID = [
    "role",
    "content",
    "tool_call_id",
    "tool_calls",
    "tool_name",
    "platform_message_id",
    "api_content",
    "display_kind",
    "display_metadata",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "codex_reasoning_items",
    "codex_message_items",
]


def suspects(connection: sqlite3.Connection, schema: Schema) -> dict[str, list[int]]:
    """Sessions with inactive rows that share a time: how many, and the last id. This reads one index and no message."""
    if not {"active", "compacted"} <= set(schema.columns["messages"]):
        return {}
    query = (
        "SELECT session_id, sum(copies), max(latest) FROM (SELECT session_id, count(*) AS copies, max(id) AS latest "
        "FROM messages WHERE session_id IN (SELECT id FROM sessions) AND active = 0 "
        "GROUP BY session_id, timestamp HAVING copies > 1) GROUP BY session_id"
    )
    return {session: state for session, *state in connection.execute(query)}


def _said(schema: Schema) -> list[str]:
    return [name for name in _SAID if name in schema.columns["messages"]]


def find(connection: sqlite3.Connection, schema: Schema, session: str) -> list[Surplus]:
    query = (
        f"SELECT id, {bytes_of(*schema.columns['messages'])}, timestamp, {', '.join(_said(schema))} FROM messages "
        "WHERE session_id = ? AND active = 0 AND compacted = 1 ORDER BY timestamp, id"
    )
    found, firsts = [], dict[bytes, int]()
    for message, size, *cells in connection.execute(query, (session,)):
        first = firsts.setdefault(hashlib.sha256(marshal.dumps(cells, 2)).digest(), message)
        if first != message:
            found.append(Surplus(message, first, size))
    return sorted(found)


def read(connection: sqlite3.Connection, schema: Schema, copies: Iterable[Surplus]) -> Iterator[Row]:
    query = "SELECT * FROM messages WHERE id IN (?) ORDER BY id"
    columns = schema.columns["messages"]
    return (Row("messages", columns, cells) for cells in select_in(connection, query, [each.id for each in copies]))


def still_surplus(connection: sqlite3.Connection, schema: Schema, copies: Iterable[Surplus]) -> bool:
    same = " AND ".join(f"copy.{name} IS kept.{name}" for name in ("session_id", "timestamp", *_said(schema)))
    query = (
        "SELECT 1 FROM messages AS copy, messages AS kept WHERE copy.id = ? AND kept.id = ? "
        f"AND copy.active = 0 AND copy.compacted = 1 AND kept.compacted = 1 AND {same}"
    )
    return all(scalar(connection, query, each.id, each.first) for each in copies)


def remove(connection: sqlite3.Connection, schema: Schema, copies: Sequence[Surplus]) -> None:
    """For each deleted row a trigger rewrites the display order of all that share its identity, so that goes first."""
    ids = ", ".join(f"{each.id:d}" for each in copies)
    if "display_identity" in schema.columns["messages"]:
        connection.execute(f"UPDATE messages SET display_identity = NULL WHERE id IN ({ids})")
    connection.execute(f"DELETE FROM messages WHERE id IN ({ids})")


def sort_out(connection: sqlite3.Connection, copies: Iterable[Json]) -> tuple[list[Json], int]:
    """The rows that can go back, and how many cannot: their id is taken, or the turn no longer comes before them."""
    absent, misfits = [], 0
    for cells in copies:
        turn = (cells["id"], cells["session_id"], cells.get("timestamp"))
        there = scalar(connection, "SELECT session_id = ?2 AND timestamp IS ?3 FROM messages WHERE id = ?1", *turn)
        earlier = "SELECT 1 FROM messages WHERE id < ? AND session_id = ? AND timestamp IS ? LIMIT 1"
        if there is None and scalar(connection, earlier, *turn):
            absent.append(cells)
        elif not there:
            misfits += 1
    return absent, misfits


def put_back(connection: sqlite3.Connection, schema: Schema, copies: Iterable[Json]) -> None:
    known = schema.columns["messages"]
    fitted = ({name: cell for name, cell in cells.items() if name in known} for cells in copies)
    insertion.insert_messages(connection, schema, fitted, renumber=False)
