"""Put a conversation's rows back into a store, overwriting nothing."""

from __future__ import annotations

import sqlite3
import sys
from array import array
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from itertools import compress, count
from typing import Any, NamedTuple, TypeVar

from ...model.limits import TITLE_LENGTH
from ...model.plain import Json
from ...model.units import MIB
from ..archive.records import raw_bytes
from ..db import search, triggers
from ..db.connection import quoted, scalar, select_in
from ..db.schema import OWNED, Schema
from ..hermes.gateway import holdings, markers
from .messages import last_id
from .rows import Row
from .sessions import existing, is_clean_text

V = TypeVar("V")
_BULK_BYTES = 4 * MIB  # of staged text, from which it is indexed without the triggers
_NOTHING: frozenset[str] = frozenset()
_RESTORED_TABLES = frozenset({*OWNED, "sessions", "system_prompts", "state_meta", *holdings.TABLES})


class _Single(Mapping[str, V]):
    """A mapping of one key, in a quarter of a dict's memory. Most conversations are one session."""

    __slots__ = ("_key", "_value")

    def __init__(self, key: str, value: V) -> None:
        self._key, self._value = key, value

    def __getitem__(self, key: str) -> V:
        if key != self._key:
            raise KeyError(key)
        return self._value

    def __iter__(self) -> Iterator[str]:
        return iter((self._key,))

    def __len__(self) -> int:
        return 1


def _compact(mapping: dict[str, V]) -> Mapping[str, V]:
    return _Single(*mapping.popitem()) if len(mapping) == 1 else mapping


class Outline(NamedTuple):
    """What must be known of a conversation before its rows go in."""

    titles: Mapping[str, Any]  # by session, for every session
    messages: Mapping[str, array[int]]  # ids by session; 0 where a message has none
    unplaced: Set[str]  # filled columns that the store does not have
    size: int
    owners: Set[str]  # the sessions that its rows name; for orphans, these have no row


class Placement(NamedTuple):
    sessions: list[str]  # those that are not in the store yet
    titles: dict[str, str]  # new titles, where the old one is taken
    renumber: bool


def _size_of(row: Row) -> int:
    return sum([len(cell) for cell in filter(None, row.cells) if isinstance(cell, (str, bytes))])


def outline(rows: Iterable[Row], schema: Schema) -> Outline:
    titles, size = {}, 0
    messages: dict[str, array[int]] = {}
    unplaced: set[str] = set()
    owners: set[str] = set()
    owned = schema.owned
    for row in rows:
        table, columns, known = row.table, row.columns, schema.columns.get(row.table, ())
        size += _size_of(row)
        if columns != known:
            unplaced.update(f"{table}.{name}" for name, cell in zip(columns, row.cells) if cell and name not in known)
        if table == "sessions":
            titles[sys.intern(row.cell("id"))] = row.cell("title") if "title" in columns else None
        elif table in owned:
            owner = sys.intern(row.cell(owned[table]))
            owners.add(owner)
            if table == "messages":
                messages.setdefault(owner, array("q")).append(("id" in columns and row.cell("id")) or 0)
    named = _NOTHING if titles else owners
    return Outline(_compact(titles), _compact(messages), unplaced or _NOTHING, size, named)


class Placer:
    """Decides how conversations fit, one after the other. It asks the store about all of them at once."""

    def __init__(
        self, connection: sqlite3.Connection, shapes: Sequence[Outline], freed_titles: Container[Any] = ()
    ) -> None:
        self._connection, self._freed_titles = connection, freed_titles
        self._present = existing(connection, (name for each in shapes for name in each.titles))
        self._taken = self._in_use(message for each in shapes for ids in each.messages.values() for message in ids)
        self._titles: set[Any] = set()
        self._is_stale = False  # renumbered messages have taken ids since

    def _in_use(self, ids: Iterable[int]) -> set[int]:
        return {row[0] for row in select_in(self._connection, "SELECT id FROM messages WHERE id IN (?)", ids)}

    def place(self, shape: Outline) -> Placement:
        coming, titles = [name for name in shape.titles or shape.owners if name not in self._present], {}
        for session in (each for each in coming if shape.titles.get(each) is not None):
            title = shape.titles[session]
            is_free = title in self._freed_titles and title not in self._titles
            self._titles.add(
                free := title if is_free else free_title(self._connection, title, self._titles, "restored")
            )
            titles.update({session: free} if free != title else {})
        ids = [message for name, own in shape.messages.items() if name not in self._present for message in own]
        renumber = 0 in ids or not self._taken.isdisjoint(ids) or bool(self._is_stale and self._in_use(ids))
        self._taken.update(() if renumber else ids)
        self._present.update(shape.titles)
        self._is_stale |= renumber
        return Placement(coming, titles, renumber)


def place(connection: sqlite3.Connection, shape: Outline) -> Placement:
    return Placer(connection, [shape]).place(shape)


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


@lru_cache(maxsize=256)
def _statement(verb: str, table: str, columns: tuple[str, ...], given: tuple[bool, ...]) -> str:
    marks = ("?" if each else "NULL" for each in given)
    return f"{verb} INTO {table}({', '.join(map(quoted, columns))}) VALUES ({', '.join(marks)})"


def put(connection: sqlite3.Connection, table: str, row: Row, verb: str = "INSERT") -> None:
    """NULLs are in the statement, since Python takes long to bind one."""
    given = tuple([cell is not None for cell in row.cells])
    try:
        connection.execute(_statement(verb, table, row.columns, given), tuple(compress(row.cells, given)))
    except UnicodeEncodeError:
        insert_row(connection, table, row.as_dict(), verb)


def _changed(row: Row, column: str, cell: Any) -> Row:
    cells = {**row.as_dict(), column: cell}
    return Row(row.table, tuple(cells), tuple(cells.values()))


def _fitted(row: Row, known: tuple[str, ...]) -> Row:
    if row.columns == known:
        return row
    cells = {name: cell for name, cell in zip(row.columns, row.cells) if name in known}
    return Row(row.table, tuple(cells), tuple(cells.values()))


@contextmanager
def _indexed_afterwards(connection: sqlite3.Connection, schema: Schema) -> Iterator[None]:
    """Let the body insert the staged messages with no search trigger firing, then index them as the triggers would.

    A trigger holds a dozen copies of a row at once. Needs an open transaction, and `can_rebuild`.
    """
    recipes = [(index, recipe) for index in schema.indexes if (recipe := triggers.recipe(connection, index))]
    definitions = dict(trigger for index in schema.indexes for trigger in index.triggers)
    for name in definitions:
        connection.execute(f"DROP TRIGGER {quoted(name)}")
    yield
    for index, recipe in recipes:
        with search.in_bulk(connection, index):
            connection.execute(
                f"WITH given({recipe.columns}) AS ({recipe.query}) INSERT INTO {quoted(index.name)}({recipe.columns}) "
                "SELECT * FROM given WHERE rowid IN (SELECT id FROM temp.staged) ORDER BY rowid"
            )
    for sql in definitions.values():
        connection.execute(sql)


class _Stage:
    """Messages wait here and go in with one statement: FTS5 writes a segment for every statement."""

    def __init__(self, connection: sqlite3.Connection, schema: Schema) -> None:
        self._connection, self._schema = connection, schema
        self._columns: tuple[str, ...] = ()
        self._size = 0

    def takes(self, row: Row) -> bool:
        return not self._columns or row.columns == self._columns or set(row.columns) == set(self._columns)

    def add(self, row: Row) -> None:
        if not self.takes(row):
            raise sqlite3.IntegrityError("the messages of one conversation have different columns")
        if not self._columns:
            self._columns = row.columns
            self._connection.execute("DROP TABLE IF EXISTS temp.staged")
            self._connection.execute(f"CREATE TEMP TABLE staged ({', '.join(map(quoted, row.columns))})")
        put(self._connection, "temp.staged", row)
        self._size += _size_of(row)

    def flush(self, renumber: bool = False) -> None:
        connection, columns = self._connection, [quoted(name) for name in self._columns]
        if not columns:
            return
        if renumber:
            _renumber(connection, "display_order" in self._columns)
        # The index gives the order, where a sort would hold several copies of a large row.
        connection.execute("CREATE INDEX temp.staged_order ON staged(id)")
        in_bulk = self._size >= _BULK_BYTES and search.can_rebuild(connection, self._schema)
        with _indexed_afterwards(connection, self._schema) if in_bulk else nullcontext():
            self._move(columns)
        connection.execute("DROP TABLE temp.staged")
        self._columns, self._size = (), 0

    def _move(self, columns: list[str]) -> None:
        connection = self._connection
        connection.execute(f"INSERT INTO messages({', '.join(columns)}) SELECT * FROM temp.staged ORDER BY id")
        for name in columns if self._schema.rewrites_cells else ():  # insert triggers fill in cells that were NULL
            connection.execute(
                f"UPDATE messages SET {name} = NULL WHERE {name} IS NOT NULL AND id IN (SELECT id FROM temp.staged "
                f"WHERE {name} IS NULL)"
            )


class Batch:
    """Conversations that go in within one transaction. Their messages are in the store only after `finish`."""

    def __init__(self, connection: sqlite3.Connection, schema: Schema) -> None:
        self._connection, self._schema, self._owned = connection, schema, schema.owned
        self._stage = _Stage(connection, schema)
        self._sessions: list[str] = []

    def add(self, rows: Iterable[Row], placement: Placement) -> None:
        """Sessions go in before their messages, which the trigram triggers need. The rows come in that order."""
        schema = self._schema
        if schema.runtime.present and "state_meta" in schema.columns and "gateway_routing" in schema.columns:
            markers.revive(self._connection, placement.sessions)
        if placement.renumber:
            self._stage.flush()
        self._add_rows(rows, placement)
        if placement.renumber:
            self._stage.flush(renumber=True)
        self._sessions += placement.sessions

    def _add_rows(self, rows: Iterable[Row], placement: Placement) -> None:
        connection, columns = self._connection, self._schema.columns
        wanted, first = set(placement.sessions), True
        for whole in rows:
            table = whole.table
            if table not in _RESTORED_TABLES or table not in columns or (table in OWNED and table not in self._owned):
                continue
            row = _fitted(whole, columns[table])
            if table in self._owned and row.cell(self._owned[table]) not in wanted:
                continue
            if table == "messages":
                if first and not self._stage.takes(row):  # from a copy of another schema
                    self._stage.flush()
                first = False
                self._stage.add(row)
            elif table == "sessions":
                if (name := row.cell("id")) in wanted:
                    title = placement.titles.get(name)
                    put(connection, table, row if title is None else _changed(row, "title", title))
            elif table == "session_admissions" and scalar(
                connection, f"SELECT 1 FROM {table} WHERE seq = ?", row.as_dict().get("seq")
            ):
                put(connection, table, _changed(row, "seq", None), "INSERT OR IGNORE")
            else:
                put(connection, quoted(table), row, "INSERT OR IGNORE")

    def finish(self) -> None:
        self._stage.flush()
        self._connection.executemany(
            "UPDATE sessions AS child SET parent_session_id = NULL WHERE id = ? AND parent_session_id IS NOT NULL "
            "AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = child.parent_session_id)",
            ((name,) for name in self._sessions),
        )


def insert(connection: sqlite3.Connection, schema: Schema, rows: Iterable[Row], placement: Placement) -> None:
    batch = Batch(connection, schema)
    batch.add(rows, placement)
    batch.finish()


def insert_messages(connection: sqlite3.Connection, schema: Schema, messages: Iterable[Json], renumber: bool) -> None:
    stage = _Stage(connection, schema)
    for cells in messages:
        stage.add(Row("messages", tuple(cells), tuple(cells.values())))
    stage.flush(renumber)


def _renumber(connection: sqlite3.Connection, has_display_order: bool) -> None:
    """Give the staged messages new ids in the same order, past every id that the store has ever used."""
    last = last_id(connection)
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
