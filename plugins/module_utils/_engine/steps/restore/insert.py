"""Put whole conversations back into the store."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.plain import ABSENT
from ...model.reasons import Reason
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.units import some
from ...runtime.job import Job
from ...runtime.worksite import Worksite
from ...store.db import insertion, rows
from ...store.db.connection import Connection
from ...store.db.insertion import Outline, Placement
from ...store.db.rows import Row
from ...store.db.schema import OWNED, Schema
from ...store.hermes import transcripts
from ..step import Step
from . import unslim
from .wanted import Copy, Wanted, grant_grace


class Missing(NamedTuple):
    copy: Copy
    shape: Outline


def missing(job: Job, schema: Schema, wanted: Wanted, present: Mapping[str, Session]) -> list[Missing]:
    if already := present.keys() & {name for copy in wanted.copies for name in copy.ids}:
        job.outcome.spared[Reason.PRESENT] = len(already)
    states = (state for copy in wanted.copies for state in copy.states if state.id in present)
    if reused := [state.id for state in states if present[state.id].started_at != state.started_at]:
        job.warn(
            f"Hermes has since used the ids {some(reused)} for new sessions, which are left alone. "
            "Restore the old ones into another profile with src."
        )
    return [
        Missing(copy, insertion.outline(_rows(copy, wanted), schema))
        for copy in wanted.copies
        if _is_missing(job, copy, present)
    ]


def _rows(copy: Copy, wanted: Wanted) -> Iterator[Row]:
    return unslim.overlaid((item for item in copy.read() if isinstance(item, Row)), copy.ids, wanted)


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
        renumbered = [name for _shape, each in placed if each.renumber for name in each.sessions]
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
            for batch, done in site.in_batches(ordered, lambda each: each.shape.size, partial(self._insert, site)):
                placed, tried = placed + (done or []), tried + len(batch)
                site.job.progress("restore", tried / len(ordered))
        finally:
            site.did(self._of(placed))

    def _insert(self, site: Worksite, connection: Connection, batch: list[Missing]) -> list[tuple[Outline, Placement]]:
        placed, parents = [], self.wanted.parents
        for copy, shape in batch:
            placement = insertion.place(connection, shape, set())
            insertion.insert(connection, site.writer.schema, _rows(copy, self.wanted), placement)
            insertion.relink(
                connection, {**copy.children, **{name: parents[name] for name in placement.sessions if name in parents}}
            )
            placed.append((shape, placement))
        return placed
