"""Put the originals of slimmed cells back: into rows on their way into the store, or into rows that are there."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator

from ..store import cells
from ..store.records import Slimmed
from ..store.rows import Row
from .wanted import Reader, Wanted
from .worksite import Worksite


def _originals(readers: Iterable[Reader]) -> Iterator[Slimmed]:
    return (item for read in dict.fromkeys(readers) for item in read() if isinstance(item, Slimmed))


def overlaid(rows: Iterable[Row], ids: list[str], wanted: Wanted) -> Iterator[Row]:
    by_message: dict[int, list[Slimmed]] = {}
    for original in _originals(read for name in ids for read in wanted.originals.get(name, ())):
        by_message.setdefault(original.message, []).append(original)
    for row in rows:
        if by_message and row.table == "messages":
            message = row.as_dict()
            for original in by_message.get(message["id"], ()):
                if original.session == message["session_id"] and all(message.get(name) == cell for name, cell in original.after.items()):
                    message.update(original.before)
            yield row._replace(cells=tuple(message.values()))
        else:
            yield row


def applicable(connection: sqlite3.Connection, wanted: Wanted, present: Iterable[str]) -> dict[Reader, tuple[set[str], int]]:
    """The records with a cell that still holds its marker, each with those sessions and the size of the originals."""
    found = {}
    for read in dict.fromkeys(read for name in present for read in wanted.originals.get(name, ())):
        sessions, size = set(), 0
        for each in _originals([read]):
            if cells.holds(connection, each.session, each.message, each.after):
                sessions.add(each.session)
                size += sum(len(cell) for cell in each.before.values() if isinstance(cell, (str, bytes)))
        if sessions:
            found[read] = sessions, size
    return found


def apply(site: Worksite, records: dict[Reader, tuple[set[str], int]]) -> None:
    def work(connection: sqlite3.Connection, batch: list[Reader]) -> set[str]:
        schema = site.writer.schema
        return {
            each.session
            for each in _originals(batch)
            if cells.swap(connection, schema, each.session, each.message, each.after, each.before)
        }

    outcome = site.job.outcome
    for _batch, done in site.in_batches(list(records), lambda read: records[read][1], work):
        outcome.note("unslimmed", (done or set()) - set(outcome.ids["unslimmed"]))
