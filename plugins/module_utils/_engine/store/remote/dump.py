"""A whole database as JSON Lines, and back (docs/formats.md).

Rows come table by table in the order of their rowids, so what did not change is the same bytes, stored once.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from ...model.errors import StoreError
from ...model.plain import Json
from ...model.units import MIB
from ..archive import records
from ..backup import tables, unindexed
from ..backup.unindexed import Object
from ..db import connection as db
from ..db import search
from ..db.connection import quoted, scalar
from ..tables import insertion
from ..tables.rows import Row

FORMAT = 1
_PIECE_BYTES = MIB // 4


class Layout(NamedTuple):
    pragmas: Json
    has_index: bool
    store_bytes: int
    objects: list[Object]

    @property
    def tables(self) -> list[str]:
        """Those whose rows are written. SQLite's own come last, since filling the others changes them."""
        if not self.has_index:
            return unindexed.copied_tables(self.objects)
        names = [each.name for each in self.objects if each.kind == "table" and each.has_pages]
        return sorted(names, key=lambda name: name.startswith("sqlite_"))


def _layout(source: sqlite3.Connection, wal_mode: bool) -> Layout:
    """A backup without its index gives the same as the store that it was made from."""
    pragmas = {name: scalar(source, f"PRAGMA {name}") for name in unindexed.HEADER}
    pragmas["journal_mode"] = "wal" if wal_mode else "delete"
    objects, note = unindexed.objects_of(source), unindexed.note(source)
    if not note:
        return Layout(pragmas, not unindexed.is_possible(source, by_hand=False), db.pages(source).used_bytes, objects)
    triggers = [Object("trigger", name, "messages", False, sql) for name, sql in note.triggers]
    others = [each for each in objects if each.name not in {trigger.name for trigger in triggers}]
    return Layout(pragmas, False, note.store_bytes, others + triggers)


def pieces(source: sqlite3.Connection, wal_mode: bool) -> Generator[bytes, None, None]:
    """The caller holds one read transaction throughout."""
    piece = bytearray()
    for line in _lines(source, _layout(source, wal_mode)):
        piece += line
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _lines(source: sqlite3.Connection, layout: Layout) -> Iterator[bytes]:
    header = {**layout._asdict(), "objects": [each._asdict() for each in layout.objects]}
    yield records.line({"type": "header", "format": FORMAT, **header})
    count = 0
    for table in layout.tables:
        columns, rowid = tables.columns_of(source, table), tables.rowid_of(source, table)
        query = f"SELECT {rowid or 'NULL'}, {', '.join(map(quoted, columns))} FROM {quoted(table)} NOT INDEXED"
        with closing(source.execute(query)) as found:
            for number, *cells in found:
                count += 1
                row = {name: cell for name, cell in zip(columns, cells) if cell is not None}
                yield records.line({"table": table, "rowid": number, "row": row})
    yield records.line({"type": "end", "rows": count})


def load(lines: Iterable[bytes], path: str) -> None:
    """Write a plain database like one of our backups, so `unindexed.build_index` makes it a whole store."""
    parsed = (records.parse(line.decode()) for line in lines)
    try:
        layout = _read_header(next(parsed))
        with db.scratch(path) as target:
            _create(target, layout)
            _fill(target, layout, parsed)
            _finish(target, layout)
    except (ValueError, LookupError, TypeError, StopIteration):
        raise StoreError("its rows are cut short or altered", "Choose another snapshot with at") from None


def _read_header(header: Json) -> Layout:
    if header["format"] > FORMAT:
        raise StoreError("it was written by a newer release of hermes_ops.sessions", "Upgrade the collection")
    objects = [Object(*(each[name] for name in Object._fields)) for each in header["objects"]]
    return Layout(header["pragmas"], header["has_index"], header["store_bytes"], objects)


def _create(target: sqlite3.Connection, layout: Layout) -> None:
    for name in unindexed.HEADER:
        target.execute(f"PRAGMA {name} = {quoted(str(layout.pragmas[name]))}")
    target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA ignore_check_constraints = ON")
    unindexed.create(target, layout.objects, layout.has_index and not db.is_defensive())


def _fill(target: sqlite3.Connection, layout: Layout, lines: Iterator[Json]) -> None:
    created = {each.name for each in unindexed.objects_of(target)}
    unkept = {name for name in layout.tables if name not in created}  # statistics that this build of SQLite lacks
    closed = unindexed.out_of_reach()
    table, rowid, count = "", None, 0
    blank: Json = {}
    target.execute("BEGIN")
    while "table" in (line := next(lines)):
        count += 1
        if line["table"] in closed and line["table"] in unindexed.SETTINGS:
            search.configure(target, unindexed.SETTINGS[line["table"]], line["row"]["k"], line["row"].get("v"))
        if line["table"] in unkept or line["table"] in closed:
            continue
        if line["table"] != table:
            table = line["table"]
            blank, rowid = dict.fromkeys(tables.columns_of(target, table)), tables.rowid_of(target, table)
            target.execute(f"DELETE FROM {quoted(table)}")  # SQLite fills some tables by itself
        cells = {**({rowid: line["rowid"]} if rowid else {}), **blank, **line["row"]}
        insertion.put(target, quoted(table), Row(table, tuple(cells), tuple(cells.values())), "INSERT OR FAIL")
    if line["rows"] != count or next(lines, None):
        raise ValueError
    target.execute("COMMIT")


def _finish(target: sqlite3.Connection, layout: Layout) -> None:
    if layout.pragmas["journal_mode"] == "wal":
        scalar(target, "PRAGMA journal_mode = WAL")
    unindexed.finish(target, layout.objects, None if layout.has_index else layout.store_bytes)
