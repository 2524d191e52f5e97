"""Reverse a run's edits to sessions' own rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.plans import Edit
from ...runtime.writing.write_context import EDIT_BYTES, WriteContext
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.tables import insertion, rows, sessions
from ..step import Step
from .wanted import Copy, Wanted, grant_grace


def applicable(connection: Connection, schema: Schema, wanted: Wanted, coming: list[Copy]) -> list[Edit]:
    """The reversing edits whose session is, or is about to be, as the run left it."""
    edited = {edit.session for edit in wanted.edits}
    states: dict[str, Any] = {state.id: state for copy in coming for state in copy.states if state.id in edited}
    states.update(sessions.read_some(connection, schema, edited))
    cells, found = {name: state._asdict() for name, state in states.items()}, []
    for edit in (each for each in wanted.edits if each.session in cells):
        if all(cells[edit.session].get(name, value) == value for name, value in edit.before.items()):
            cells[edit.session].update(edit.after)  # a killed run and its rerun can both have recorded the edit
            found.append(edit)
    return found


def _action(edit: Edit) -> Action:
    if "archived" in edit.after:
        return Action.HIDDEN if edit.after["archived"] else Action.UNHIDDEN
    return Action.REOPENED if "ended_at" in edit.after else Action.RETITLED


def _effects_of(edits: Iterable[Edit]) -> Effects:
    return Effects([Mark(_action(edit), [edit.session]) for edit in edits])


@dataclass(frozen=True)
class Reverse(Step):
    edits: Sequence[Edit]

    def effects(self) -> Effects:
        return _effects_of(self.edits)

    def prepare(self, site: WriteContext) -> None:
        grant_grace(site.job, (edit.session for edit in self.edits))

    def apply(self, site: WriteContext) -> None:
        for _batch, done in site.in_batches(self.edits, lambda _edit: EDIT_BYTES, _edit):
            site.did(_effects_of(done or ()))
        site.job.opened.note(hidden=site.job.noted.hidden.difference(site.job.outcome.ids[Action.UNHIDDEN]))


def _edit(connection: Connection, batch: list[Edit]) -> list[Edit]:
    done = []
    for edit in batch:
        title = edit.after.get("title")
        free = {} if title is None else {"title": insertion.free_title(connection, title, set(), "restored")}
        if rows.edit(connection, edit._replace(after={**edit.after, **free})):
            done.append(edit)
    return done
