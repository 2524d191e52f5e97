"""Put a conversation's rows back into a store, overwriting nothing."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Container, Iterable, Mapping
from itertools import count, groupby
from typing import Any, NamedTuple

from ...model.limits import TITLE_LENGTH
from ...model.plain import Json
from ..archive.records import raw_bytes
from ..hermes.gateway import holdings, markers
from .connection import quoted, scalar, select_in
from .rows import Row
from .schema import Schema
from .sessions import existing, is_clean_text


class Outline(NamedTuple):
    """What must be known of a conversation before its rows go in."""

    titles: dict[str, Any]  # by session, for every session
    messages: dict[str, array[int]]  # ids by session; 0 where a message has none
    unplaced: set[str]  # filled columns that the store does not have
    size: int
    owners: set[str]  # the sessions that its rows name; for orphans, these have no row


class Placement(NamedTuple):
    sessions: list[str]  # those that are not in the store yet
    titles: dict[str, str]  # new titles, where the old one is taken
    renumber: bool


def outline(rows: Iterable[Row], schema: Schema) -> Outline:
    titles, size = {}, 0
    messages: dict[str, array[int]] = {}
    unplaced: set[str] = set()
    owners: set[str] = set()
    for row in rows:
        cells = row.as_dict()
        size += sum(len(cell) for cell in row.cells if isinstance(cell, (str, bytes)))
        unplaced.update(
            f"{row.table}.{name}" for name in cells.keys() - schema.columns.get(row.table, ()) if cells[name]
        )
        if row.table == "sessions":
            titles[cells["id"]] = cells.get("title")
        elif row.table in schema.owned:
            owners.add(cells[schema.owned[row.table]])
        if row.table == "messages":
            messages.setdefault(cells["session_id"], array("q")).append(cells.get("id") or 0)
    return Outline(titles, messages, unplaced, size, set() if titles else owners)


def place(
    connection: sqlite3.Connection, shape: Outline, claimed: set[Any], freed_titles: Container[Any] = ()
) -> Placement:
    """Decide how the rows fit. `claimed` holds the titles and message ids of conversations placed before, and grows."""
    present = existing(connection, shape.titles)
    titles = {}
    for session, title in shape.titles.items():
        if title is not None and session not in present:
            free = (
                title
                if title in freed_titles and title not in claimed
                else free_title(connection, title, claimed, "restored")
            )
            claimed.add(free)
            if free != title:
                titles[session] = free
    ids = [message for session, messages in shape.messages.items() if session not in present for message in messages]
    taken = (
        0 in ids
        or not claimed.isdisjoint(ids)
        or bool(list(select_in(connection, "SELECT 1 FROM messages WHERE id IN (?)", ids)))
    )
    claimed.update(() if taken else ids)
    return Placement([name for name in shape.titles or shape.owners if name not in present], titles, taken)


def free_title(connection: sqlite3.Connection, title: Any, claimed: set[Any], note: str) -> Any:
    """The title, or with a note in brackets if it is taken.

    A " #2" suffix would capture `hermes -r` for the bare title.
    """
    candidate = title
    for attempt in count(1):
        if candidate not in claimed and not scalar(
            connection, f"SELECT 1 FROM sessions WHERE title = {mark(candidate)}", bound(candidate)
        ):
            break
        suffix = f" ({note})" if attempt == 1 else f" ({note} {attempt})"
        candidate = str(title)[: TITLE_LENGTH - len(suffix)].rstrip() + suffix
    return candidate


def mark(cell: Any) -> str:
    """The placeholder for a cell. Text that is not valid UTF-8 can only be bound as bytes."""
    return "CAST(? AS TEXT)" if isinstance(cell, str) and not is_clean_text(cell) else "?"


def bound(cell: Any) -> Any:
    return raw_bytes(cell) if isinstance(cell, str) and not is_clean_text(cell) else cell


def insert_row(connection: sqlite3.Connection, table: str, cells: Json, verb: str = "INSERT") -> None:
    names, marks = ", ".join(map(quoted, cells)), ", ".join(map(mark, cells.values()))
    connection.execute(f"{verb} INTO {table}({names}) VALUES ({marks})", [bound(cell) for cell in cells.values()])


def insert(connection: sqlite3.Connection, schema: Schema, rows: Iterable[Row], placement: Placement) -> None:
    """Sessions go in before their messages, which the trigram triggers need. The rows come in that order."""
    wanted = set(placement.sessions)
    if schema.runtime.present and "state_meta" in schema.columns and "gateway_routing" in schema.columns:
        markers.revive(connection, placement.sessions)
    for table, group in groupby(rows, key=lambda row: row.table):
        if (
            table not in (*schema.owned, "sessions", "system_prompts", "state_meta", *holdings.TABLES)
            or table not in schema.columns
        ):
            continue
        known = set(schema.columns[table])
        fitted = ({name: cell for name, cell in zip(row.columns, row.cells) if name in known} for row in group)
        if table == "messages":
            insert_messages(
                connection, schema, (cells for cells in fitted if cells["session_id"] in wanted), placement.renumber
            )
            continue
        for cells in fitted:
            if table == "sessions":
                if cells["id"] in wanted:
                    insert_row(
                        connection,
                        table,
                        {
                            **cells,
                            **({"title": placement.titles[cells["id"]]} if cells["id"] in placement.titles else {}),
                        },
                    )
            elif table == "session_admissions" and scalar(
                connection, f"SELECT 1 FROM {table} WHERE seq = ?", cells.get("seq")
            ):
                insert_row(connection, table, {**cells, "seq": None}, "INSERT OR IGNORE")
            elif table not in schema.owned or cells[schema.owned[table]] in wanted:
                insert_row(connection, quoted(table), cells, "INSERT OR IGNORE")
    connection.executemany(
        "UPDATE sessions AS child SET parent_session_id = NULL WHERE id = ? AND parent_session_id IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = child.parent_session_id)",
        ((name,) for name in wanted),
    )


def insert_messages(connection: sqlite3.Connection, schema: Schema, messages: Iterable[Json], renumber: bool) -> None:
    """The rows are staged and go in with one statement: FTS5 writes a segment for every statement."""
    columns: list[str] = []
    for cells in messages:
        if not columns:
            columns = [quoted(name) for name in cells]
            connection.execute("DROP TABLE IF EXISTS temp.staged")
            connection.execute(f"CREATE TEMP TABLE staged ({', '.join(columns)})")
            expected = cells.keys()
        if cells.keys() != expected:
            raise sqlite3.IntegrityError("the messages of one conversation have different columns")
        insert_row(connection, "temp.staged", cells)
    if not columns:
        return
    if renumber:
        _renumber(connection, '"display_order"' in columns)
    connection.execute(f"INSERT INTO messages({', '.join(columns)}) SELECT * FROM temp.staged ORDER BY id")
    for name in columns if schema.rewrites_cells else ():  # insert triggers fill in cells that were NULL
        connection.execute(
            f"UPDATE messages SET {name} = NULL WHERE {name} IS NOT NULL AND id IN (SELECT id FROM temp.staged WHERE "
            f"{name} IS NULL)"
        )
    connection.execute("DROP TABLE temp.staged")


def _renumber(connection: sqlite3.Connection, has_display_order: bool) -> None:
    """Give the staged messages new ids in the same order, past every id that the store has ever used."""
    last = scalar(
        connection,
        "SELECT max(ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'messages'), 0), ifnull(max(id), "
        "0)) FROM messages",
    )
    if has_display_order:
        connection.execute("CREATE INDEX temp.staged_id ON staged(id)")
        connection.execute(
            "UPDATE temp.staged AS message SET display_order = (SELECT rowid + ? FROM temp.staged WHERE id = "
            "message.display_order)",
            (last,),
        )
    connection.execute("UPDATE temp.staged SET id = rowid + ?", (last,))


def relink(connection: sqlite3.Connection, parents: Mapping[str, str]) -> int:
    """Give detached children their parent back, where both are in the store."""
    return connection.executemany(
        "UPDATE sessions SET parent_session_id = :parent WHERE id = :child AND parent_session_id IS NULL "
        "AND EXISTS (SELECT 1 FROM sessions WHERE id = :parent)",
        ({"child": child, "parent": parent} for child, parent in parents.items() if is_clean_text(child)),
    ).rowcount
