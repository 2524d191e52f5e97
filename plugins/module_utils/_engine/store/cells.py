"""Finding and replacing the bulky cells of messages."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from ..model import Json
from .connection import quoted, select_in
from .insertion import bound, mark
from .schema import Schema
from .sessions import bytes_of


def larger_than(connection: sqlite3.Connection, schema: Schema, sessions: list[str], columns: Iterable[str], size: int) -> Iterator[Json]:
    """The messages of these sessions in which any of the columns is larger than the size."""
    present = [name for name in columns if name in schema.columns["messages"]]
    names = ("id", "session_id", "role", *present)
    large = " OR ".join(f"{bytes_of(name)} > {size:d}" for name in present)
    for row in select_in(connection, f"SELECT {', '.join(names)} FROM messages WHERE session_id IN (?) AND ({large})", sessions):
        yield dict(zip(names, row))


def _has(cells: Mapping[str, object]) -> str:
    return " AND ".join(f"{quoted(name)} IS {mark(cell)}" for name, cell in cells.items())


def holds(connection: sqlite3.Connection, session: str, message: int, cells: Json) -> bool:
    query = f"SELECT 1 FROM messages WHERE id = ? AND session_id = ? AND {_has(cells)}"
    return bool(connection.execute(query, (message, session, *map(bound, cells.values()))).fetchall())


def swap(connection: sqlite3.Connection, schema: Schema, session: str, message: int, old: Json, new: Json) -> bool:
    """Replace cells if they still have the old values. The display order, which a trigger resets, is written back."""
    ordered = "content" in new and "display_identity" in schema.columns["messages"]
    peers = "id = ?1 OR (session_id = ?2 AND display_identity = (SELECT display_identity FROM messages WHERE id = ?1))"
    order = (
        connection.execute(f"SELECT display_identity, display_order, id FROM messages WHERE {peers}", (message, session)).fetchall()
        if ordered
        else []
    )
    assignments = ", ".join(f"{quoted(name)} = {mark(cell)}" for name, cell in new.items())
    values = (*map(bound, new.values()), message, session, *map(bound, old.values()))
    changed = connection.execute(f"UPDATE messages SET {assignments} WHERE id = ? AND session_id = ? AND {_has(old)}", values).rowcount
    if changed and order:
        connection.executemany("UPDATE messages SET display_identity = ?, display_order = ? WHERE id = ?", order)
    return bool(changed)
