"""Change sessions' own rows: close, hide, unhide or retitle."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ...config.needs import Need
from ...model.effects import Effects, Mark
from ...model.enums import Action, RecordKind
from ...model.plans import Change, Edit
from ...runtime.copies import archiver
from ...runtime.writing.write_context import EDIT_BYTES, WriteContext
from ...store.db.connection import Connection
from ...store.tables import rows
from ..step import Situation, Step


def plan_close(situation: Situation) -> Iterator[Step]:
    yield EditRows(Action.CLOSED, "zombie_after", situation.plan.close)


def plan(situation: Situation) -> Iterator[Step]:
    decided = situation.plan
    for action, rule, changes in (
        (Action.HIDDEN, "hide", decided.hide),
        (Action.UNHIDDEN, "unhide", decided.unhide),
        (Action.RETITLED, "retitle", decided.retitle),
    ):
        if changes:
            yield EditRows(action, rule, changes)


@dataclass(frozen=True)
class EditRows(Step):
    action: Action
    rule: str
    changes: Sequence[Change]

    def effects(self) -> Effects:
        return self._of(edit for change in self.changes for edit in change.edits)

    def _of(self, edits: Iterable[Edit]) -> Effects:
        return Effects([Mark(self.action, [edit.session for edit in edits], self.rule)])

    def apply(self, site: WriteContext) -> None:
        job, ids = site.job, self.effects().marks[0].ids
        job.progress(self.action)
        if job.settings.archive:
            self._archive(site)
        if self.action is Action.HIDDEN and job.needs(Need.UPKEEP):
            job.opened.note(hidden=job.noted.hidden.union(ids))
        elif self.action is Action.UNHIDDEN:
            job.opened.note(hidden=job.noted.hidden.difference(ids))
        for _batch, done in site.in_batches(
            self.changes, lambda change: EDIT_BYTES * len(change.edits), partial(self._edit, site)
        ):
            site.did(self._of(done or ()))
            job.progress(self.action, job.outcome.count(self.action) / len(ids))

    def _archive(self, site: WriteContext) -> None:
        job, keep = site.job, site.job.settings.archive_keep
        with archiver.new_archive(job, site.writer.schema, [keep]) as output:
            for conversation, edits in self.changes:
                # Without titles: the record may outlive a conversation whose class allows no archive.
                bare = conversation._replace(
                    members=tuple(member._replace(title=None) for member in conversation.members)
                )
                output.add(edits, partial(archiver.entry, job, RecordKind.EDITS, bare, self.rule, keep))

    def _edit(self, site: WriteContext, connection: Connection, batch: list[Change]) -> list[Edit]:
        conversations = [change.conversation for change in batch]
        fit = (
            {each.id for each in conversations}
            if self.action is Action.UNHIDDEN
            else site.unchanged(connection, conversations)
        )
        return [
            edit
            for change in batch
            if change.conversation.id in fit
            for edit in change.edits
            if rows.edit(connection, edit)
        ]
