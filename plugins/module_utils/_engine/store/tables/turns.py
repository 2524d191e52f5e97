"""Compare a session's messages with a copy's, and add those that the store lacks."""

from __future__ import annotations

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...model.plain import Json
from ..db.connection import quoted, select_in
from ..db.schema import Schema
from . import insertion
from .rows import Row

_STANDING = ("active", "compacted")
_COUNTERS = ("message_count", "tool_call_count")


class Turn(NamedTuple):
    """Ids do not tell turns apart: /retry and compaction give them new ones."""

    id: int | None
    said: bytes  # a digest of the role and the content
    time: Any


def of(rows: Iterable[Row], session: str) -> list[Turn]:
    return [
        Turn(cells.get("id"), digest(cells.get("role"), cells.get("content")), cells.get("timestamp"))
        for cells in _messages(rows, session)
    ]


def digest(role: object, content: object) -> bytes:
    return hashlib.sha256(ascii((role, content)).encode()).digest()[:16]


def _messages(rows: Iterable[Row], session: str) -> Iterator[Json]:
    messages = (row.as_dict() for row in rows if row.table == "messages")
    return (cells for cells in messages if cells["session_id"] == session)


def stored(connection: sqlite3.Connection, schema: Schema, session: str) -> Iterator[Row]:
    query = "SELECT * FROM messages WHERE id = ?"
    ids = sorted(row[0] for row in connection.execute("SELECT id FROM messages WHERE session_id = ?", (session,)))
    for message in ids:
        for cells in connection.execute(query, (message,)).fetchall():
            yield Row("messages", schema.columns["messages"], cells)


def having_messages(connection: sqlite3.Connection, ids: Iterable[str]) -> set[str]:
    query = "SELECT DISTINCT session_id FROM messages WHERE session_id IN (?)"
    return {row[0] for row in select_in(connection, query, ids)}


def filled_sessions(connection: sqlite3.Connection) -> set[str]:
    query = "SELECT id FROM sessions WHERE EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id)"
    return {row[0] for row in connection.execute(query)}


def all_said(ours: list[Turn], theirs: list[Turn]) -> bool:
    """Whether the store has everything that the copy says, at whatever time."""
    return not Counter(each.said for each in theirs) - Counter(each.said for each in ours)


def has_a_new_turn(ours: list[Turn], theirs: list[Turn]) -> bool:
    """Whether one of our turns has both a text and a time that theirs lack. A slimmed turn keeps its time."""
    texts, times = {each.said for each in theirs}, {each.time for each in theirs}
    return any(each.said not in texts and each.time not in times for each in ours)


def align(ours: list[Turn], theirs: list[Turn]) -> list[int | None] | None:
    """For each of the copy's turns its id in the store, if any. None unless the store's are part of them, in order."""
    same = set(theirs)
    found: list[int | None] = []
    waiting = ours[::-1]
    for turn in theirs:
        # Of equal turns, the one with the same id is meant.
        hit = waiting and (waiting[-1] == turn if waiting[-1] in same else waiting[-1][1:] == turn[1:])
        found.append(waiting.pop().id if hit else None)
    return None if waiting else found


def keeps_ids(connection: sqlite3.Connection, places: list[int | None], theirs: list[Turn]) -> bool:
    """Whether the absent turns' own ids are free, and put them in order."""
    ids = [place or turn.id or 0 for place, turn in zip(places, theirs)]
    absent = [message for message, place in zip(ids, places) if place is None]
    taken = list(select_in(connection, "SELECT 1 FROM messages WHERE id IN (?)", absent))
    return 0 not in ids and ids == sorted(set(ids)) and not taken


def add(
    connection: sqlite3.Connection, schema: Schema, session: str, rows: list[Row], places: list[int | None]
) -> bool:
    """Add the turns that have no place yet. Returns whether messages got new ids."""
    known = schema.columns["messages"]
    if not any(places):
        _take_the_row(connection, schema, session, rows)
    messages = [{name: cell for name, cell in each.items() if name in known} for each in _messages(rows, session)]
    if places[-1] is None:  # the copy is further on, and may have compacted or rewound what the store still shows
        for place, cells in zip(places, messages):
            for name in cells.keys() & _STANDING if place else ():
                query = f"UPDATE messages SET {name} = ?1 WHERE id = ?2 AND {name} IS NOT ?1"
                connection.execute(query, (cells[name], place))
    keep = keeps_ids(connection, places, of(rows, session))
    if keep:
        absent = (cells for place, cells in zip(places, messages) if place is None)
        insertion.insert_messages(connection, schema, absent, renumber=False)
    else:
        _append(connection, known, list(zip(places, messages))[places.index(None) :])
    _follow(connection, session, rows)
    return not keep


def _take_the_row(connection: sqlite3.Connection, schema: Schema, session: str, rows: list[Row]) -> None:
    """Hermes has made an empty row under the id. It gets the session's own cells, and stays open if it is."""
    for row in rows:
        cells = {name: cell for name, cell in row.as_dict().items() if name in schema.columns.get(row.table, ())}
        if row.table == "system_prompts" and cells:
            insertion.insert_row(connection, row.table, cells, "INSERT OR IGNORE")
        elif row.table == "sessions" and cells["id"] == session:
            for name in cells.keys() - {"id", "ended_at", "end_reason", "parent_session_id"}:
                change = f"UPDATE OR IGNORE sessions SET {quoted(name)} = {insertion.mark(cells[name])} WHERE id = ?"
                connection.execute(change, (insertion.bound(cells[name]), session))


def _append(connection: sqlite3.Connection, columns: tuple[str, ...], turns: list[tuple[int | None, Json]]) -> None:
    """Hermes reads in id order, so the store's own turns after a gap move behind it."""
    for place, copied in turns:
        cells = copied
        if place:
            cells = dict(zip(columns, connection.execute("SELECT * FROM messages WHERE id = ?", (place,)).fetchone()))
            connection.execute("DELETE FROM messages WHERE id = ?", (place,))
        fresh = {name: cell for name, cell in cells.items() if name not in ("id", "display_order")}
        insertion.insert_row(connection, "messages", fresh)


def _follow(connection: sqlite3.Connection, session: str, rows: list[Row]) -> None:
    """The counters follow the messages, and a session that went on in a continuation ends as it did."""
    for cells in (row.as_dict() for row in rows if row.table == "sessions"):
        if cells["id"] != session:
            continue
        for name in cells.keys() & _COUNTERS:
            connection.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", (cells[name], session))
        if cells.get("end_reason") == "compression":
            connection.execute(
                "UPDATE sessions SET ended_at = ?, end_reason = 'compression' WHERE id = ? AND ended_at IS NULL",
                (cells.get("ended_at"), session),
            )
