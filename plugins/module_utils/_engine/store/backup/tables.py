"""Copying tables of any shape row by row, rowids included, and how many pages that takes."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator, Sequence

from ..db.connection import quoted, scalar
from ..tables.sessions import bytes_of

_PIECE_ROWS = 2000
_CELL_BYTES = 7  # of a cell's pointer, length and rowid
_INDEX_FILL = 0.85


def columns_of(source: sqlite3.Connection, table: str) -> list[str]:
    """Generated columns are not listed."""
    return [row[1] for row in source.execute(f"PRAGMA main.table_info({quoted(table)})")]


def rowid_of(source: sqlite3.Connection, table: str) -> str | None:
    """A name for it that no column has taken. None for a table WITHOUT ROWID, whose key holds no rowid."""
    key = scalar(source, "SELECT name FROM pragma_index_list(?, 'main') WHERE origin = 'pk'", table)
    if key and not scalar(source, "SELECT 1 FROM pragma_index_xinfo(?, 'main') WHERE cid = -1", key):
        return None
    taken = {row[1].lower() for row in source.execute(f"PRAGMA main.table_xinfo({quoted(table)})")}
    return next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), None)


def _pieces(source: sqlite3.Connection, table: str) -> Iterator[str]:
    """FROM clauses that give each row once, in short reads that use no index."""
    whole, rowid = f"main.{quoted(table)} NOT INDEXED", rowid_of(source, table)
    if not rowid:
        yield whole
        return
    rest = "1"
    while True:
        piece = f"SELECT {rowid} AS last FROM {whole} WHERE {rest} ORDER BY {rowid} LIMIT {_PIECE_ROWS}"
        last = scalar(source, f"SELECT max(last) FROM ({piece})")
        if last is None:
            return
        yield f"{whole} WHERE {rest} AND {rowid} <= {last}"
        rest = f"{rowid} > {last}"


def copy(source: sqlite3.Connection, names: Sequence[str], on_progress: Callable[[float], None]) -> None:
    """Into tables of the same names in the attached database `copy`."""
    total = sum(scalar(source, f"SELECT count(*) FROM main.{quoted(name)}") for name in names)
    done = 0
    for name in names:
        rowid = rowid_of(source, name)
        columns = ", ".join([*([rowid] if rowid else []), *map(quoted, columns_of(source, name))])
        source.execute(f"DELETE FROM copy.{quoted(name)}")  # SQLite fills some tables by itself
        for piece in _pieces(source, name):
            insert = f"INSERT OR FAIL INTO copy.{quoted(name)}({columns}) SELECT {columns} FROM {piece}"
            done += source.execute(insert).rowcount
            on_progress(done / max(total, done, 1))


def pages(source: sqlite3.Connection, table: str, page_size: int, row_sizes: Sequence[int] = ()) -> int:
    """About how many a copy takes with its indexes, besides their roots. Rows are laid out as the file format says."""
    columns = columns_of(source, table)
    most, least = page_size - 35, (page_size - 12) * 32 // 255 - 23  # of a row that its leaf holds
    count = filled = 0
    pieces = (source.execute(f"SELECT {bytes_of(*columns)} FROM {each}").fetchall() for each in _pieces(source, table))
    for cells in row_sizes or (size for piece in pieces for (size,) in piece):
        local = size = cells + len(columns)
        if size > most:
            local = least + (size - least) % (page_size - 4)
            local = local if local <= most else least
            count += -((local - size) // (page_size - 4))
        filled += local + _CELL_BYTES
        if filled > page_size - 8:
            count, filled = count + 1, local + _CELL_BYTES
    return count + int(_index_bytes(source, table) / _INDEX_FILL / page_size)


def _index_bytes(source: sqlite3.Connection, table: str) -> float:
    """Partial indexes, which are small by design, are not counted."""
    total = 0.0
    query = "SELECT name FROM pragma_index_list(?, 'main') WHERE NOT partial"
    for (index,) in source.execute(query, (table,)).fetchall():
        keys = [row[2] for row in source.execute(f"PRAGMA main.index_info({quoted(index)})") if row[2]]
        entry = f"{bytes_of(*keys)} + {_CELL_BYTES}" if keys else _CELL_BYTES
        sample = f"SELECT avg(size) FROM (SELECT {entry} AS size FROM main.{quoted(table)} LIMIT {_PIECE_ROWS})"
        total += (scalar(source, sample) or 0) * scalar(source, f"SELECT count(*) FROM main.{quoted(table)}")
    return total
