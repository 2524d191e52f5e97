"""Add a copy's messages to sessions of which the store has only a part."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.plain import ABSENT
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.tables import sessions, turns
from ..step import Step
from . import unslim
from .wanted import Copy, Wanted, grant_grace


class MissingTurns(NamedTuple):
    copy: Copy
    session: str
    messages: int  # that the store lacks
    size: int
    has_row: bool  # if not, only messages were left, and the row comes with the conversation
    renumber: bool


class Comparison(NamedTuple):
    gaps: list[MissingTurns]
    diverged: dict[str, Copy]  # sessions that the store and the copy continue differently


def _ours(connection: Connection, schema: Schema, wanted: Wanted, session: str) -> list[turns.Turn]:
    return turns.of(unslim.overlaid(turns.stored(connection, schema, session), [session], wanted), session)


def compare(
    connection: Connection, schema: Schema, wanted: Wanted, present: Mapping[str, Session], leave: Container[str]
) -> Comparison:
    """Each session is compared with the first copy that has it. Those in `leave` are not compared."""
    found = Comparison([], {})
    copies = {name: copy for copy in reversed(wanted.copies) if not copy.orphan for name in copy.ids}
    for name in sorted(present.keys() & copies.keys() | turns.having_messages(connection, copies)):
        if name in leave:
            continue
        copy, has_row = copies[name], name in present
        ours, theirs = _ours(connection, schema, wanted, name), turns.of(unslim.rows_of(copy, wanted), name)
        if has_row and turns.all_said(ours, theirs):
            continue
        places = turns.align(ours, theirs)
        if places is not None:
            size = sum(len(cell) for row in unslim.rows_of(copy, wanted) for cell in row.cells if isinstance(cell, str))
            renumber = not turns.keeps_ids(connection, places, theirs)
            found.gaps.append(MissingTurns(copy, name, places.count(None), size, has_row, renumber))
        elif has_row:
            found.diverged[name] = copy
    return found


@dataclass(frozen=True)
class Complete(Step):
    gaps: Sequence[MissingTurns]
    wanted: Wanted
    id_limit: int

    def effects(self) -> Effects:
        return self._of(self.gaps)

    def _of(self, gaps: Sequence[MissingTurns]) -> Effects:
        completed = [each.session for each in gaps if each.has_row]
        renumbered = [each.session for each in gaps if each.renumber]
        return Effects(
            [Mark(Action.RESTORED, completed)],
            counts=Counts(0, sum(each.messages for each in gaps)),
            details=Details(
                completed=completed[: self.id_limit] or ABSENT, renumbered=renumbered[: self.id_limit] or ABSENT
            ),
        )

    def prepare(self, site: WriteContext) -> None:
        grant_grace(site.job, (each.session for each in self.gaps))

    def apply(self, site: WriteContext) -> None:
        unslim.put_back_files(site, (each.copy.read for each in self.gaps if each.copy.files))
        filled: list[MissingTurns] = []
        try:
            for _batch, done in site.in_batches(self.gaps, lambda each: each.size, partial(self._fill, site)):
                filled += done or []
        finally:
            site.did(self._of(filled))

    def _fill(self, site: WriteContext, connection: Connection, batch: list[MissingTurns]) -> list[MissingTurns]:
        """Hermes may have written since the plan, so each is compared again."""
        schema, done = site.writer.schema, []
        for gap in batch:
            rows = list(unslim.rows_of(gap.copy, self.wanted))
            places = turns.align(_ours(connection, schema, self.wanted, gap.session), turns.of(rows, gap.session))
            if places and None in places and sessions.existing(connection, [gap.session]):
                renumber = turns.add(connection, schema, gap.session, rows, places)
                done.append(gap._replace(messages=places.count(None), renumber=renumber))
        return done
