"""Put the originals of slimmed cells back: into rows on their way into the store, or into rows that are there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...runtime.worksite import Worksite
from ...store.archive.records import Slimmed
from ...store.db import cells
from ...store.db.connection import Connection
from ...store.db.rows import Row
from ...store.hermes import transcripts
from ...store.hermes.transcripts import Chunk
from ..step import Step
from .wanted import Reader, Wanted, grant_grace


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


class Record(NamedTuple):
    read: Reader
    sessions: set[str]  # that still have a marker of it
    size: int  # of the originals


def applicable(connection: Connection, wanted: Wanted, present: Iterable[str]) -> list[Record]:
    found = []
    for read in dict.fromkeys(read for name in present for read in wanted.originals.get(name, ())):
        sessions, size = set(), 0
        for each in _originals([read]):
            if cells.holds(connection, each):
                sessions.add(each.session)
                size += sum(len(cell) for cell in each.before.values() if isinstance(cell, (str, bytes)))
        if sessions:
            found.append(Record(read, sessions, size))
    return found


@dataclass(frozen=True)
class Unslim(Step):
    records: Sequence[Record]

    def effects(self) -> Effects:
        return Effects([Mark(Action.UNSLIMMED, sorted({name for each in self.records for name in each.sessions}))])

    def prepare(self, site: Worksite) -> None:
        grant_grace(site.job, self.effects().marks[0].ids)

    def apply(self, site: Worksite) -> None:
        def work(connection: Connection, batch: list[Record]) -> set[str]:
            originals = _originals(each.read for each in batch)
            return {
                each.session
                for each in originals
                if cells.swap(connection, site.writer.schema, each, each.after, each.before)
            }

        put_back_files(site, (each.read for each in self.records))
        for _batch, done in site.in_batches(self.records, lambda each: each.size, work):
            site.did(
                Effects([Mark(Action.UNSLIMMED, sorted((done or set()) - set(site.job.outcome.ids[Action.UNSLIMMED])))])
            )
