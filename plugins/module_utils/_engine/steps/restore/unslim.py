"""Put the originals of slimmed cells back: into rows on their way into the store, or into rows that are there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.units import some
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.archive.records import Item, Slimmed
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.hermes import transcripts
from ...store.hermes.transcripts import Chunk
from ...store.tables import cells, turns
from ...store.tables.rows import Row
from ..step import Step
from . import moved
from .wanted import Copy, Reader, Wanted, grant_grace


def _originals(readers: Iterable[Reader]) -> Iterator[Slimmed]:
    return (item for read in dict.fromkeys(readers) for item in read() if isinstance(item, Slimmed))


def _size(original: Slimmed) -> int:
    return sum(len(cell) for cell in original.before.values() if isinstance(cell, (str, bytes)))


def rows_of(copy: Copy, wanted: Wanted) -> Iterator[Row]:
    return overlaid((item for item in copy.read() if isinstance(item, Row)), copy.ids, wanted)


def overlaid(rows: Iterable[Row], ids: list[str], wanted: Wanted) -> Iterator[Row]:
    by_table: dict[str, dict[tuple[Any, ...], list[Slimmed]]] = {}
    columns = {}
    originals = list(_originals(read for name in ids for read in wanted.originals.get(name, ())))
    if originals:
        rows = list(rows)
        originals = list(chain.from_iterable(map(moved.find(originals, rows).applied, originals)))
    for original in originals:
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


def put_back_files(site: WriteContext, readers: Iterable[Reader]) -> None:
    for read in dict.fromkeys(readers):
        transcripts.write_missing(site.job.store, (item for item in read() if isinstance(item, Chunk)))


class CellsRecord(NamedTuple):
    read: Reader
    sessions: set[str]  # that still have a marker of it
    size: int  # of the originals


def _following(read: Reader, moves: moved.Moves) -> Iterator[Item]:
    for item in read():
        yield from moves.applied(item) if isinstance(item, Slimmed) else [item]


def applicable(
    job: Job, connection: Connection, schema: Schema, wanted: Wanted, present: Iterable[str]
) -> list[CellsRecord]:
    slimmed = [name for name in present if name in wanted.originals]
    readers = dict.fromkeys(read for name in slimmed for read in wanted.originals[name])
    moves = moved.find(_originals(readers), (row for name in slimmed for row in turns.stored(connection, schema, name)))
    if moves.unsure:
        job.warn(
            f"Hermes has rewritten {some(sorted(moves.unsure))}, and some markers there fit more than one original. "
            "Those stay; their text is in the archives."
        )
    found = []
    for read in (partial(_following, each, moves) for each in readers):
        sessions, size = set(), 0
        for each in _originals([read]):
            if cells.holds(connection, each):
                sessions.add(each.session)
                size += _size(each)
        if sessions:
            found.append(CellsRecord(read, sessions, size))
    return found


@dataclass(frozen=True)
class Unslim(Step):
    records: Sequence[CellsRecord]

    def effects(self) -> Effects:
        return Effects([Mark(Action.UNSLIMMED, sorted({name for each in self.records for name in each.sessions}))])

    def prepare(self, site: WriteContext) -> None:
        grant_grace(site.job, self.effects().marks[0].ids)

    def apply(self, site: WriteContext) -> None:
        def work(connection: Connection, batch: list[CellsRecord]) -> set[str]:
            originals = _originals(each.read for each in batch)
            return {
                each.session
                for each in originals
                if cells.swap(connection, site.writer.schema, each, each.after, each.before)
            }

        def sliced(batch: list[CellsRecord]) -> set[str]:
            def put_back(connection: Connection, part: list[Slimmed]) -> None:
                for each in part:
                    cells.swap(connection, site.writer.schema, each, each.after, each.before)

            list(site.in_slices(_originals([batch[0].read]), _size, put_back))
            return batch[0].sessions

        put_back_files(site, (each.read for each in self.records))
        for _batch, done in site.in_batches(self.records, lambda each: each.size, work, sliced):
            site.did(
                Effects([Mark(Action.UNSLIMMED, sorted((done or set()) - set(site.job.outcome.ids[Action.UNSLIMMED])))])
            )
