"""Record which sessions the holds cover, and give those that have changed a record in an archive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...copies.log import Happened
from ...model.effects import Effects
from ...model.sessions import Conversation
from ...runtime import survey
from ...runtime.copies import coverage
from ...runtime.copies.held_records import HeldRecords
from ...runtime.job import OpenedJob
from ...store.copies import databases
from ...store.copies.kept import Contents
from ..step import Stage, Step

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext


def plan(job: OpenedJob) -> Iterator[Step]:
    snapshot = job.read(lambda connection: survey.read(job, connection)).snapshot
    found, marks = coverage.of(job, snapshot), job.account.marks
    for name, ids in found.by_hold.items():
        own = [each for each in marks if (each.noted["name"], each.noted["mark"]) == (name, "hold")]
        if new := ids.difference(*(each.covered for each in own)):
            job.opened.record(Happened.COVERED, of=own[-1].event, sessions=sorted(new))
    records = HeldRecords(job, found.ids)
    listed = Contents(snapshot.sessions, lambda _ids: iter(()), snapshot.missing)
    if changed := records.changed_in(listed):
        job.places.require_archive_folder()
        yield KeepHeld(records, listed, changed)


@dataclass(frozen=True)
class KeepHeld(Step):
    stage = Stage.BEFORE
    records: HeldRecords
    listed: Contents
    changed: Sequence[Conversation]

    def effects(self) -> Effects:
        return Effects(changed=True)

    def suppose(self, job: OpenedJob) -> None:
        """Reads the rows as the run would, so that damage to them shows in the preview too."""
        ids = [name for each in self.changed for name in each.ids]
        job.read(lambda connection: sum(1 for _row in databases.rows_only(connection).read(ids)))

    def apply(self, site: WriteContext) -> None:
        site.job.read(
            lambda connection: self.records.write(
                self.listed._replace(read=databases.rows_only(connection).read), self.changed
            )
        )
        site.did(self.effects())
