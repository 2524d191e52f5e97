"""Put whole conversations back into the store."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import Diverged, Overrun, StoreError
from ...model.plain import ABSENT
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.units import some
from ...runtime.job import Job, OpenedJob
from ...runtime.writing import slices
from ...runtime.writing.write_context import WriteContext
from ...store.archive.container import Damaged, Record
from ...store.archive.records import raw_bytes
from ...store.db import long_texts
from ...store.db.connection import Connection
from ...store.db.schema import OWNED, Schema
from ...store.hermes import transcripts
from ...store.hermes.gateway import markers
from ...store.tables import insertion, rows
from ...store.tables.insertion import Outline, Placement
from ...store.tables.rows import Row
from ..step import Step
from . import unslim
from .wanted import Copy, Wanted, grant_grace

_SESSION_WEIGHT = 2000  # what a row and its index entries cost, in bytes of text


class Missing(NamedTuple):
    copy: Copy
    shape: Outline
    surviving: Container[str]


def missing(
    job: Job, schema: Schema, wanted: Wanted, present: Mapping[str, Session], surviving: Container[str]
) -> list[Missing]:
    """`surviving` are sessions whose row is gone while messages of theirs are not. They get the row alone here."""
    found = []
    for position, copy in enumerate(wanted.copies):
        job.progress("read", position / len(wanted.copies))
        if _is_missing(job, copy, present):
            shape = insertion.outline(_rows(copy, wanted, surviving), schema)
            if isinstance(copy.read, Record) and shape.titles.keys() - copy.ids:
                raise Damaged(copy.path, "a record has a session that it does not list")
            found.append(Missing(copy, shape, surviving))
    return found


def within_max_lock(job: Job, schema: Schema, wanted: Wanted, found: list[Missing]) -> list[Missing]:
    """Without those that have a text which the writer would refuse, so that the preview refuses them too."""
    limit, fitting = job.settings.max_lock, []
    if limit is None or not job.holders.held:
        return found
    for each in found:
        is_long = each.shape.size > limit * long_texts.SLOWEST
        seconds = long_texts.longest_of(schema, _long_texts(each.copy, wanted), limit) if is_long else 0.0
        if seconds > limit:
            refusal = Overrun(limit, seconds, "one of its messages")
            wanted.failures.append(StoreError(f"{each.copy.ids[0]} did not come back: {refusal.cause}", refusal.remedy))
        else:
            fitting.append(each)
    return fitting


def _long_texts(copy: Copy, wanted: Wanted) -> Iterator[tuple[object, bytes]]:
    for cells in (row.as_dict() for row in unslim.rows_of(copy, wanted) if row.table == "messages"):
        for text in (cells.get("content"), cells.get("tool_calls")):
            if isinstance(text, str) and len(text) > long_texts.LONG:
                yield cells.get("role"), raw_bytes(text)


def _weigh(each: Missing) -> int:
    return each.shape.size + _SESSION_WEIGHT * len(each.copy.states)


def _rows(copy: Copy, wanted: Wanted, surviving: Container[str]) -> Iterator[Row]:
    if not surviving:
        return unslim.rows_of(copy, wanted)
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
    if job.settings.run and any(
        isinstance(row, Row) and markers.is_marker(row.as_dict()) for row in copy.read()
    ):  # tombstones, which only an undo wants
        return copy.ids[0] not in job.read(markers.with_tombstones)
    return any(not transcripts.describe(job.store, name) for name in copy.files)


def _renumbered_last(connection: Connection, found: Sequence[Missing]) -> list[Missing]:
    """Those that keep their message ids go first, so that a renumbered one cannot take them."""
    placer = insertion.Placer(connection, [each.shape for each in found])
    return sorted(found, key=lambda each: placer.place(each.shape).renumber)


class _Tally:
    def __init__(self) -> None:
        self.restored: list[str] = []
        self.renamed: list[str] = []
        self.renumbered: list[str] = []
        self.sessions = self.messages = 0

    def add(self, shape: Outline, placement: Placement) -> None:
        self.restored += placement.sessions
        self.renamed += placement.titles
        if placement.renumber and any(map(any, shape.messages.values())):
            self.renumbered += placement.sessions
        self.sessions += len(placement.sessions) if shape.titles else 0
        self.messages += sum(len(shape.messages.get(name, ())) for name in placement.sessions)


@dataclass(frozen=True)
class Insert(Step):
    job: OpenedJob
    missing: Sequence[Missing]
    wanted: Wanted
    freed_titles: frozenset[str | None]

    def effects(self) -> Effects:
        def place_all(connection: Connection) -> Effects:
            placer, tally = (
                insertion.Placer(connection, [each.shape for each in self.missing], self.freed_titles),
                _Tally(),
            )
            for each in self.missing:
                tally.add(each.shape, placer.place(each.shape))
            return self._of(tally)

        return self.job.read(place_all)

    def _of(self, tally: _Tally) -> Effects:
        renamed, renumbered = tally.renamed, tally.renumbered
        limit = self.job.settings.id_limit
        return Effects(
            [Mark(Action.RESTORED, tally.restored)],
            counts=Counts(tally.sessions, tally.messages),
            changed=any(each.copy.files for each in self.missing),
            details=Details(
                renamed=renamed[:limit] if renamed else ABSENT, renumbered=renumbered[:limit] if renumbered else ABSENT
            ),
            warnings=[f"the titles of {some(renamed)} were taken, so each has the suffix (restored)."] * bool(renamed)
            + [f"the messages of {some(renumbered)} have new ids, in the same order, because theirs were taken."]
            * bool(renumbered),
        )

    def prepare(self, site: WriteContext) -> None:
        grant_grace(site.job, (name for each in self.missing for name in each.copy.ids))

    def apply(self, site: WriteContext) -> None:
        site.job.progress("restore")
        # Files first: they are never overwritten, and a crash then cannot leave a session without them.
        originals = (
            read for each in self.missing for name in each.copy.ids for read in self.wanted.originals.get(name, ())
        )
        unslim.put_back_files(site, [*(each.copy.read for each in self.missing if each.copy.files), *originals])
        ordered = _renumbered_last(site.writer.connection, self.missing)
        tally, tried, total = _Tally(), 0, sum(map(_weigh, ordered))
        try:
            for batch, done in site.in_batches(
                ordered, _weigh, partial(self._insert, site), partial(self._in_slices, site)
            ):
                for shape, placement in done or ():
                    tally.add(shape, placement)
                tried += sum(map(_weigh, batch))
                site.job.progress("restore", tried / total)
        finally:
            site.did(self._of(tally))

    @cached_property
    def _links(self) -> dict[str, list[tuple[str, str]]]:
        """Each pair of child and parent, under both."""
        links: dict[str, list[tuple[str, str]]] = {}
        for pair in self.wanted.parents.items():
            for name in pair:
                links.setdefault(name, []).append(pair)
        return links

    def _insert(
        self, site: WriteContext, connection: Connection, batch: list[Missing]
    ) -> list[tuple[Outline, Placement]]:
        placed = []
        arriving = insertion.Batch(connection, site.writer.schema)
        placer = insertion.Placer(connection, [each.shape for each in batch])
        for copy, shape, surviving in batch:
            placement = placer.place(shape)
            arriving.add(_rows(copy, self.wanted, surviving), placement)
            placed.append((shape, placement))
        arriving.finish()
        for each, (_shape, placement) in zip(batch, placed):
            self._link(each.copy, connection, placement)
        return placed

    def _link(self, copy: Copy, connection: Connection, placement: Placement) -> None:
        if parents := self._parents(copy, placement.sessions):
            insertion.relink(connection, parents)

    def _parents(self, copy: Copy, ids: list[str]) -> dict[str, str]:
        return {**copy.children, **{child: parent for name in ids for child, parent in self._links.get(name, ())}}

    def _in_slices(self, site: WriteContext, batch: list[Missing]) -> list[tuple[Outline, Placement]]:
        ((copy, shape, surviving),) = batch
        if copy.orphan or any(name in surviving for name in copy.ids):  # it cannot be hidden meanwhile
            with site.writer.transaction(smallest=True) as connection:
                return self._insert(site, connection, batch)
        read = partial(_rows, copy, self.wanted, surviving)
        if placement := slices.insert(site, read, shape, self._parents(copy, copy.ids)):
            return [(shape, placement)]
        site.did(Effects(changed=True, details=Details(diverged=copy.ids[:1])))
        self.wanted.failures.append(Diverged(copy.ids[:1], copy.path))
        self.wanted.coming -= set(copy.ids)
        return []
