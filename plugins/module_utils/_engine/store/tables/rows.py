"""All the rows that make up some sessions: reading, editing and deleting them."""

from __future__ import annotations

import marshal
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from ...model.plain import Json
from ...model.plans import Edit
from ...model.results import Counts
from ...model.units import MIB
from ..db.connection import quoted, scalar, select_in
from ..db.schema import META_PREFIXES, OWNED, Schema
from ..hermes.gateway import holdings, markers
from . import unfinished

T = TypeVar("T")
_GROUP_BYTES = MIB
_GROUP_SESSIONS = 150  # few enough that `read` too would need one query a table, and so give the same order


class Row(NamedTuple):
    table: str
    columns: tuple[str, ...]
    cells: tuple[Any, ...]

    def cell(self, column: str) -> Any:
        return self.cells[self.columns.index(column)]

    def as_dict(self) -> Json:
        return dict(zip(self.columns, self.cells))


def _select(
    connection: sqlite3.Connection, schema: Schema, table: str, column: str, keys: Iterable[Any], order: str = "rowid"
) -> Iterator[Row]:
    columns = schema.columns[table]
    return (
        Row(table, columns, cells)
        for cells in select_in(connection, f"SELECT * FROM {table} WHERE {column} IN (?) ORDER BY {order}", keys)
    )


def _prompts_of(schema: Schema, sessions: Iterable[Row]) -> tuple[Any, ...]:
    names = schema.prompt_columns
    return tuple(sorted({row.cell(name) for row in sessions for name in names} - {None}, key=repr)) if names else ()


def _holdings(connection: sqlite3.Connection, schema: Schema, ids: list[str]) -> Iterator[Row]:
    selections = (
        [*holdings.selections(connection, ids), markers.left_by(connection, ids)] if schema.runtime.known else []
    )
    for table, column, values in selections:
        yield from _select(connection, schema, table, column, values, "key" if table == "state_meta" else "rowid")


def read(connection: sqlite3.Connection, schema: Schema, ids: list[str], with_messages: bool = True) -> Iterator[Row]:
    """In the order that a restore needs: prompts, sessions, then what refers to them."""
    select = partial(_select, connection, schema)
    sessions = list(select("sessions", "id", ids, "id"))
    if prompts := _prompts_of(schema, sessions):
        yield from select("system_prompts", "hash", prompts, "hash")
    yield from sessions
    # Sorting whole rows would hold them all at once, so sort their ids.
    found = select_in(connection, "SELECT id FROM messages WHERE session_id IN (?)", ids if with_messages else ())
    yield from select("messages", "id", sorted(row[0] for row in found))
    for table, column in schema.owned.items():
        if table != "messages":
            yield from select(table, column, ids)
    if keys := _meta_keys(connection, schema, ids):
        yield from select("state_meta", "key", keys, "key")
    yield from _holdings(connection, schema, ids)


def grouped(conversations: Iterable[T], ids: Callable[[T], list[str]], weigh: Callable[[T], int]) -> Iterator[list[T]]:
    """Runs of conversations for `read_each`. One that is large, or weighs 0 because it was not measured, is alone."""
    group: list[T] = []
    size = count = 0
    for each in conversations:
        weight, members = weigh(each) or _GROUP_BYTES + 1, len(ids(each))
        if group and (size + weight > _GROUP_BYTES or count + members > _GROUP_SESSIONS):
            yield group
            group, size, count = [], 0, 0
        group.append(each)
        size, count = size + weight, count + members
    if group:
        yield group


def read_each(connection: sqlite3.Connection, schema: Schema, group: Sequence[list[str]]) -> Sequence[Iterable[Row]]:
    """What `read` gives for each conversation of a group, with one query a table. A lone one is streamed."""
    if len(group) == 1:
        return [read(connection, schema, group[0])]
    select = partial(_select, connection, schema)
    found: list[list[Row]] = [[] for _ids in group]
    rows_of = {name: rows for ids, rows in zip(group, found) for name in ids}
    for row in select("sessions", "id", rows_of, "id"):
        rows_of[row.cell("id")].append(row)
    prompts = cache(lambda hashes: list(select("system_prompts", "hash", hashes, "hash")) if hashes else [])
    for rows in found:
        rows[:0] = prompts(_prompts_of(schema, rows))
    for table, column in schema.owned.items():
        for row in select(table, column, rows_of, "id" if table == "messages" else "rowid"):
            rows_of[row.cell(column)].append(row)
    if keys := _meta_keys(connection, schema, rows_of):
        for row in sorted(select("state_meta", "key", keys), key=lambda each: each.cell("key")):
            rows_of[row.cell("key").partition(":")[2]].append(row)
    if list(islice(_holdings(connection, schema, list(rows_of)), 1)):
        for ids, rows in zip(group, found):
            rows += _holdings(connection, schema, ids)
    return found


def _meta_keys(connection: sqlite3.Connection, schema: Schema, ids: Iterable[str]) -> list[str]:
    """Those that the sessions could have in state_meta. Most stores have no key of most kinds."""
    query = "SELECT 1 FROM state_meta WHERE key >= ?1 AND key < ?1 || char(1114111) LIMIT 1"
    used = [each for each in META_PREFIXES if "state_meta" in schema.columns and scalar(connection, query, each)]
    return [prefix + name for name in ids for prefix in used]


class Fingerprint:
    """Tells whether rows changed between archiving and deleting.

    It ignores the parent link, which a prune itself clears, and local routes, which a gateway saves again and again.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.value = 0
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        cells = row.cells
        if row.table == "gateway_routing":
            return
        if row.table == "sessions" and "parent_session_id" in row.columns:
            link = row.columns.index("parent_session_id")
            cells = cells[:link] + cells[link + 1 :]
        self.value = zlib.crc32(marshal.dumps(cells, 2), self.value)  # version 2 does not depend on object identity


def edit(connection: sqlite3.Connection, change: Edit) -> bool:
    """Apply an edit if the row still has its earlier values, and no other has taken the new title."""
    assignments = ", ".join(f"{quoted(name)} = ?" for name in change.after)
    unchanged = " AND ".join(f"{quoted(name)} IS ?" for name in change.before)
    values = (*change.after.values(), change.session, *change.before.values())
    return (
        connection.execute(f"UPDATE OR IGNORE sessions SET {assignments} WHERE id = ? AND {unchanged}", values).rowcount
        == 1
    )


def delete(
    connection: sqlite3.Connection, schema: Schema, ids: list[str], with_messages: bool = True
) -> tuple[int, int]:
    """Delete sessions with all that they own, and detach their other children.

    Returns the sessions and messages deleted.

    Messages go first, because the trigram triggers consult the session's row, and in id order, which FTS5 handles much
    faster.
    """
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS going (id PRIMARY KEY) WITHOUT ROWID")
    connection.execute("DELETE FROM temp.going")
    connection.executemany("INSERT INTO temp.going VALUES (?)", ((name,) for name in ids))
    going = "IN (SELECT id FROM temp.going)"
    prompts = {
        row[0]
        for name in schema.prompt_columns
        for row in connection.execute(f"SELECT {name} FROM sessions WHERE id {going}")
    }
    theirs = f"DELETE FROM messages WHERE id IN (SELECT id FROM messages WHERE session_id {going})"
    messages = connection.execute(theirs).rowcount if with_messages else 0
    for table, column in schema.owned.items():
        if table != "messages":
            connection.execute(f"DELETE FROM {table} WHERE {column} {going}")
    if keys := _meta_keys(connection, schema, ids):
        connection.executemany("DELETE FROM state_meta WHERE key = ?", ((key,) for key in keys))
    for table, column, values in reversed(holdings.selections(connection, ids)) if schema.runtime.known else ():
        connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", ((value,) for value in values))
    sessions = connection.execute(f"DELETE FROM sessions WHERE id {going}").rowcount
    connection.execute(f"UPDATE sessions SET parent_session_id = NULL WHERE parent_session_id {going}")
    if prompts:
        unused = " AND ".join(
            f"NOT EXISTS (SELECT 1 FROM sessions WHERE {name} = :hash)" for name in schema.prompt_columns
        )
        connection.executemany(
            f"DELETE FROM system_prompts WHERE hash = :hash AND {unused}", ({"hash": each} for each in prompts)
        )
    return sessions, messages


def fingerprint(connection: sqlite3.Connection, schema: Schema, ids: list[str]) -> int:
    return Fingerprint(read(connection, schema, ids)).value


def counts(connection: sqlite3.Connection) -> Counts:
    return Counts(
        *connection.execute("SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM messages)").fetchone()
    )


def visible_counts(connection: sqlite3.Connection) -> Counts:
    """Without the messages of unfinished work, which Hermes does not see."""
    return counts(connection).plus(Counts(0, sum(unfinished.hidden(connection).values())), -1)


def has_rows_of(connection: sqlite3.Connection, table: str, ids: Iterable[str]) -> bool:
    return any(select_in(connection, f"SELECT 1 FROM {table} WHERE {OWNED.get(table, 'id')} IN (?) LIMIT 1", ids))
