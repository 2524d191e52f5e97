"""Finish deleting or restoring a large conversation, where an earlier run was killed or reached a limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.effects import Effects, Mark
from ...model.enums import Action, SlicedWork
from ...model.errors import BadCopy, Diverged
from ...model.results import Details
from ...runtime.job import Job
from ...runtime.writing import slices
from ...runtime.writing.slices import Ending, Original
from ...runtime.writing.write_context import WriteContext
from ...store.db import schema as schemas
from ...store.system import hazards
from ...store.tables import sessions, unfinished
from ...store.tables.unfinished import Unfinished
from ..step import Stage, Step


def plan(job: Job, records: Sequence[Unfinished]) -> list[Step]:
    around = hazards.around(job.store, job.holders, job.settings.allow_shared_mount)
    for hazard in around or job.read(
        lambda connection: hazards.in_index(connection, job.store, schemas.inspect(connection))
    ):
        raise hazard
    return [*map(FinishSlices, records), EmptyWal()]


@dataclass(frozen=True)
class FinishSlices(Step):
    journaled = False  # the run that began the work has recorded it
    record: Unfinished

    def effects(self) -> Effects:
        work, name = self.record.work, self.record.ids[0]
        return Effects(
            [Mark(Action.RESTORED, self.record.ids)] if work is SlicedWork.RESTORE else [],
            changed=True,
            warnings=[f"an earlier run left the {work} of {name} unfinished, so this one finishes it first."],
        )

    def apply(self, site: WriteContext) -> None:
        job, record = site.job, self.record
        try:
            original = Original(record.source, record.ids[0]) if record.source else None
        except (BadCopy, FileNotFoundError):
            slices.give_up(site, record)
            site.did(Effects(changed=True, warnings=[_without_its_archive(record)]))
            ending = None
        else:
            if original and job.owed.slices:
                record = _adopt(site, original)
            ending = slices.finish(site, record, original, lambda done: job.progress(str(record.work), done))
        job.opened.owe(slices=None)
        if ending is Ending.DIVERGED and record.work is SlicedWork.RESTORE:
            job.outcome.shortfall = Diverged(record.ids[:1], "the copy that they were being restored from")
            site.did(Effects(changed=True, details=Details(diverged=record.ids[:1])))
        elif ending in (Ending.DELETED, Ending.WHOLE):
            site.did(self.effects())


def _without_its_archive(record: Unfinished) -> str:
    return (
        f"the {record.work} of {record.ids[0]} cannot be finished, because {record.source} is gone or damaged. "
        "The part that is in the store stays. Restore the conversation by ids."
    )


def _adopt(site: WriteContext, original: Original) -> Unfinished:
    """Record in the store what release 1.1.0 noted in state.json. It left the session's row in place."""
    record = original.record(SlicedWork.RESTORE)
    with site.writer.transaction(smallest=True) as connection:
        if not sessions.existing(connection, record.ids):  # it was deleted in the end, or its restore never began
            record = record._replace(work=SlicedWork.DELETE)
        unfinished.begin(connection, record)
    site.job.opened.owe(slices=None)
    return record


class EmptyWal(Step):
    stage = Stage.SETTLE

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        site.make_room()
