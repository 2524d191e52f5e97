"""Put back the surplus copies of turns that a run removed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import StoreError, window
from ...model.plain import Json
from ...model.results import Counts
from ...model.units import some
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.hermes import surplus
from ...store.tables.rows import Row
from ..step import Step
from .wanted import Reader, Wanted, grant_grace


class Slice(NamedTuple):
    read: Reader
    session: str
    messages: int  # that the store lacks
    size: int


def _rows(read: Reader) -> Iterator[Json]:
    return (item.as_dict() for item in read() if isinstance(item, Row) and item.table == "messages")


def applicable(connection: Connection, wanted: Wanted) -> tuple[list[Slice], set[str]]:
    """Also returns the sessions whose copies have no place any more."""
    found = []
    misfits: set[str] = set()
    for read in wanted.surplus:
        rows = list(_rows(read))
        absent, unplaced = surplus.sort_out(connection, rows)
        misfits.update(cells["session_id"] for cells in rows if unplaced)
        if absent:
            size = sum(len(cell) for cells in absent for cell in cells.values() if isinstance(cell, (str, bytes)))
            found.append(Slice(read, absent[0]["session_id"], len(absent), size))
    return found, misfits


def no_place(sessions: set[str]) -> StoreError:
    return StoreError(
        f"the compacted copies of {some(sorted(sessions))} did not come back: those sessions were pruned or rewritten",
        "Restore a pruned one by ids, then reverse this run again",
    )


@dataclass(frozen=True)
class Untrim(Step):
    slices: Sequence[Slice]
    wanted: Wanted

    def effects(self) -> Effects:
        return _of(self.slices)

    def prepare(self, site: WriteContext) -> None:
        grant_grace(site.job, (each.session for each in self.slices))

    def apply(self, site: WriteContext) -> None:
        back: list[Slice] = []
        try:
            for batch, done in site.in_batches(self.slices, lambda each: each.size, partial(_put_back, site)):
                back += done or []
                if done is None:
                    cause = f"some compacted copies of {batch[0].session} did not come back"
                    self.wanted.failures.append(StoreError(cause, window()))
        finally:
            site.did(_of(back))


def _of(slices: Sequence[Slice]) -> Effects:
    sessions = sorted({each.session for each in slices})
    return Effects([Mark(Action.UNTRIMMED, sessions)], counts=Counts(0, sum(each.messages for each in slices)))


def _put_back(site: WriteContext, connection: Connection, batch: list[Slice]) -> list[Slice]:
    done = []
    for each in batch:
        if absent := surplus.sort_out(connection, _rows(each.read))[0]:
            surplus.put_back(connection, site.writer.schema, absent)
            done.append(each._replace(messages=len(absent)))
    return done
