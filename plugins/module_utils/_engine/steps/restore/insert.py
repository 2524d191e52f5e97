"""Put whole conversations back into the store."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.plain import ABSENT
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.units import some
from ...runtime.job import Job
from ...runtime.writing import slices
from ...runtime.writing.worksite import Worksite
from ...store.db import insertion, rows
from ...store.db.connection import Connection
from ...store.db.insertion import Outline, Placement
from ...store.db.rows import Row
from ...store.db.schema import OWNED, Schema
from ...store.db.writer import Overrun
from ...store.hermes import transcripts
from ..step import Step
from . import unslim
from .wanted import Copy, Wanted, grant_grace


class Missing(NamedTuple):
    copy: Copy
    shape: Outline
    surviving: Container[str]


def missing(
    job: Job, schema: Schema, wanted: Wanted, present: Mapping[str, Session], surviving: Container[str]
) -> list[Missing]:
    """`surviving` are sessions whose row is gone while messages of theirs are not. They get the row alone here."""
    return [
        Missing(copy, insertion.outline(_rows(copy, wanted, surviving), schema), surviving)
        for copy in wanted.copies
        if _is_missing(job, copy, present)
    ]


def _rows(copy: Copy, wanted: Wanted, surviving: Container[str]) -> Iterator[Row]:
    return (
        row
        for row in unslim.rows_of(copy, wanted)
        if row.table != "messages" or row.cells[row.columns.index("session_id")] not in surviving
    )


def _is_missing(job: Job, copy: Copy, present: Mapping[str, Session]) -> bool:
    if present.keys() >= set(copy.ids):
        return False
    if not copy.orphan:
        return True
    if tables := [row.table for row in copy.read() if isinstance(row, Row) and row.table in OWNED]:
        return not job.read(lambda connection: rows.has_rows_of(connection, tables[0], copy.ids[:1]))
    return any(not transcripts.describe(job.store, name) for name in copy.files)


@dataclass(frozen=True)
class Insert(Step):
    job: Job
    missing: Sequence[Missing]
    wanted: Wanted
    freed_titles: frozenset[str | None]

    def effects(self) -> Effects:
        def place_all(connection: Connection) -> list[tuple[Outline, Placement]]:
            claimed: set[Any] = set()
            return [
                (each.shape, insertion.place(connection, each.shape, claimed, self.freed_titles))
                for each in self.missing
            ]

        return self._of(self.job.read(place_all))

    def _of(self, placed: Sequence[tuple[Outline, Placement]]) -> Effects:
        renamed = [name for _shape, each in placed for name in each.titles]
        renumbered = [
            name
            for shape, each in placed
            if each.renumber and any(map(any, shape.messages.values()))
            for name in each.sessions
        ]
        limit = self.job.settings.id_limit
        return Effects(
            [Mark(Action.RESTORED, each.sessions) for _shape, each in placed],
            counts=Counts(
                sum(len(each.sessions) for shape, each in placed if shape.titles),
                sum(len(shape.messages.get(name, ())) for shape, each in placed for name in each.sessions),
            ),
            changed=any(each.copy.files for each in self.missing),
            details=Details(
                renamed=renamed[:limit] if renamed else ABSENT, renumbered=renumbered[:limit] if renumbered else ABSENT
            ),
            warnings=[f"the titles of {some(renamed)} were taken, so each has the suffix (restored)."] * bool(renamed)
            + [f"the messages of {some(renumbered)} have new ids, in the same order, because theirs were taken."]
            * bool(renumbered),
        )

    def prepare(self, site: Worksite) -> None:
        grant_grace(site.job, (name for each in self.missing for name in each.copy.ids))

    def apply(self, site: Worksite) -> None:
        # Files first: they are never overwritten, and a crash then cannot leave a session without them.
        originals = (
            read for each in self.missing for name in each.copy.ids for read in self.wanted.originals.get(name, ())
        )
        unslim.put_back_files(site, [*(each.copy.read for each in self.missing if each.copy.files), *originals])
        # Those that keep their message ids go first, so that a renumbered one cannot take them.
        ordered = sorted(
            self.missing, key=lambda each: insertion.place(site.writer.connection, each.shape, set()).renumber
        )
        placed: list[tuple[Outline, Placement]] = []
        tried = 0
        try:
            for batch, done in site.in_batches(
                ordered, lambda each: each.shape.size, partial(self._insert, site), partial(self._in_slices, site)
            ):
                placed, tried = placed + (done or []), tried + len(batch)
                site.job.progress("restore", tried / len(ordered))
        finally:
            site.did(self._of(placed))

    @cached_property
    def _links(self) -> dict[str, list[tuple[str, str]]]:
        """Each pair of child and parent, under both."""
        links: dict[str, list[tuple[str, str]]] = {}
        for pair in self.wanted.parents.items():
            for name in pair:
                links.setdefault(name, []).append(pair)
        return links

    def _insert(self, site: Worksite, connection: Connection, batch: list[Missing]) -> list[tuple[Outline, Placement]]:
        placed = []
        for copy, shape, surviving in batch:
            placement = insertion.place(connection, shape, set())
            insertion.insert(connection, site.writer.schema, _rows(copy, self.wanted, surviving), placement)
            self._link(copy, connection, placement)
            placed.append((shape, placement))
        return placed

    def _link(self, copy: Copy, connection: Connection, placement: Placement) -> None:
        around = {child: parent for name in placement.sessions for child, parent in self._links.get(name, ())}
        insertion.relink(connection, {**copy.children, **around})

    def _in_slices(self, site: Worksite, batch: list[Missing]) -> list[tuple[Outline, Placement]] | None:
        ((copy, shape, surviving),) = batch
        if copy.orphan:
            return None
        with suppress(Overrun):
            return [
                (
                    shape,
                    slices.insert(site, partial(_rows, copy, self.wanted, surviving), shape, partial(self._link, copy)),
                )
            ]
        slices.forget(site.job)
        return None
