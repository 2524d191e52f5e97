"""Put the originals of slimmed cells back: into rows on their way into the store, or into rows that are there."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from ..store import cells, transcripts
from ..store.records import Slimmed
from ..store.rows import Row
from ..store.transcripts import Chunk
from .wanted import Reader, Wanted
from .worksite import Worksite


def _originals(readers: Iterable[Reader]) -> Iterator[Slimmed]:
    return (item for read in dict.fromkeys(readers) for item in read() if isinstance(item, Slimmed))


def overlaid(rows: Iterable[Row], ids: list[str], wanted: Wanted) -> Iterator[Row]:
    by_table: dict[str, dict[tuple[Any, ...], list[Slimmed]]] = {}
    columns = {}
    for original in _originals(read for name in ids for read in wanted.originals.get(name, ())):
        by_table.setdefault(original.table, {}).setdefault(tuple(original.where.values()), []).append(original)
        columns[original.table] = tuple(original.where)
    for row in rows:
        if row.table not in by_table:
            yield row
            continue
        cells = row.as_dict()
        for original in by_table[row.table].get(tuple(map(cells.get, columns[row.table])), ()):
            if all(cells.get(name) == cell for name, cell in original.after.items()):
                cells.update(original.before)
        yield row._replace(cells=tuple(cells.values()))


def put_back_files(site: Worksite, readers: Iterable[Reader]) -> None:
    for read in dict.fromkeys(readers):
        transcripts.write_missing(site.job.store, (item for item in read() if isinstance(item, Chunk)))


def applicable(connection: sqlite3.Connection, wanted: Wanted, present: Iterable[str]) -> dict[Reader, tuple[set[str], int]]:
    """The records with a cell that still holds its marker, each with those sessions and the size of the originals."""
    found = {}
    for read in dict.fromkeys(read for name in present for read in wanted.originals.get(name, ())):
        sessions, size = set(), 0
        for each in _originals([read]):
            if cells.holds(connection, each):
                sessions.add(each.session)
                size += sum(len(cell) for cell in each.before.values() if isinstance(cell, (str, bytes)))
        if sessions:
            found[read] = sessions, size
    return found


def apply(site: Worksite, records: dict[Reader, tuple[set[str], int]]) -> None:
    def work(connection: sqlite3.Connection, batch: list[Reader]) -> set[str]:
        schema = site.writer.schema
        return {each.session for each in _originals(batch) if cells.swap(connection, schema, each, each.after, each.before)}

    outcome = site.job.outcome
    put_back_files(site, records)
    for _batch, done in site.in_batches(list(records), lambda read: records[read][1], work):
        outcome.note("unslimmed", (done or set()) - set(outcome.ids["unslimmed"]))
