"""Finding and replacing the bulky cells of messages."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from ...model.plain import Json
from ..archive.records import Slimmed
from ..db.connection import quoted, select_in
from ..db.schema import Schema
from .insertion import bound, mark
from .sessions import bytes_of


def larger_than(
    connection: sqlite3.Connection, schema: Schema, sessions: list[str], columns: Iterable[str], size: int
) -> Iterator[Json]:
    """The messages of these sessions in which any of the columns is larger than the size."""
    present = [name for name in columns if name in schema.columns["messages"]]
    names = ("id", "session_id", "role", *present)
    large = " OR ".join(f"{bytes_of(name)} > {size:d}" for name in present)
    for row in select_in(
        connection, f"SELECT {', '.join(names)} FROM messages WHERE session_id IN (?) AND ({large})", sessions
    ):
        yield dict(zip(names, row))


def _has(cells: Mapping[str, object]) -> str:
    return " AND ".join(f"{quoted(name)} IS {mark(cell)}" for name, cell in cells.items())


def holds(connection: sqlite3.Connection, change: Slimmed) -> bool:
    """Whether the cells are as slimming left them."""
    wanted = {**change.where, **change.after}
    return bool(
        connection.execute(
            f"SELECT 1 FROM {change.table} WHERE {_has(wanted)}", [*map(bound, wanted.values())]
        ).fetchall()
    )


def swap(connection: sqlite3.Connection, schema: Schema, change: Slimmed, old: Json, new: Json) -> bool:
    """Replace cells if they still have the old values. The display order, which a trigger resets, is written back."""
    ordered = "content" in new and "display_identity" in schema.columns["messages"]
    peers = "id = ?1 OR (session_id = ?2 AND display_identity = (SELECT display_identity FROM messages WHERE id = ?1))"
    query = f"SELECT display_identity, display_order, id FROM messages WHERE {peers}"
    order = connection.execute(query, (change.message, change.session)).fetchall() if ordered else []
    assignments = ", ".join(f"{quoted(name)} = {mark(cell)}" for name, cell in new.items())
    wanted = {**change.where, **old}
    values = [*map(bound, new.values()), *map(bound, wanted.values())]
    changed = connection.execute(f"UPDATE {change.table} SET {assignments} WHERE {_has(wanted)}", values).rowcount
    if changed and order:
        connection.executemany("UPDATE messages SET display_identity = ?, display_order = ? WHERE id = ?", order)
    return bool(changed)


def current(connection: sqlite3.Connection, change: Slimmed) -> Json:
    """What the cells hold now."""
    query = f"SELECT {', '.join(map(quoted, change.after))} FROM {change.table} WHERE {_has(change.where)}"
    return dict(zip(change.after, connection.execute(query, [*map(bound, change.where.values())]).fetchone() or ()))
