"""Remove archived files that outlived their sessions: those a killed run left, and spilled output that no message
names.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...model.effects import Effects
from ...runtime.writing.write_context import WriteContext
from ...store.db.schema import Schema
from ...store.hermes import spill, transcripts
from ...store.hermes.transcripts import Transcript
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    job, found = situation.job, situation.found
    if job.owed.pending_files:
        noted = (
            Transcript(*each)
            for name, listed in job.owed.pending_files.items()
            if name not in found.snapshot.sessions
            for each in listed
        )
        yield RemoveLeftFiles(
            [each for each in noted if not each.spilled and transcripts.describe(job.store, each.name) == each]
        )
    left = {Transcript(*each) for each in job.owed.pending_spill or ()}
    if left or any(each.spilled for files in situation.files.values() for each in files):
        going = {name for fate in situation.plan.removing for name in fate.conversation.ids}
        naming = job.read(lambda connection: spill.sessions_by_file(connection, found.schema, job.store))
        unnamed = [each for each in left - naming.keys() if transcripts.describe(job.store, each.name) == each]
        yield RemoveSpilled(found.schema, [*unnamed, *(file for file, sessions in naming.items() if sessions <= going)])


def _freeing(size: int, any_file: bool) -> Effects:
    return Effects(changed=any_file, removed_bytes=size)


@dataclass(frozen=True)
class RemoveLeftFiles(Step):
    stage = Stage.BEFORE
    rests_on_the_store = True
    files: Sequence[Transcript]

    def effects(self) -> Effects:
        return _freeing(sum(each.size for each in self.files), bool(self.files))

    def apply(self, site: WriteContext) -> None:
        site.did(_freeing(transcripts.remove_unchanged(site.job.store, self.files), bool(self.files)))
        site.job.opened.owe(pending_files=None)


@dataclass(frozen=True)
class RemoveSpilled(Step):
    stage = Stage.AFTER
    schema: Schema
    files: Sequence[Transcript]

    @property
    def rests_on_the_store(self) -> bool:
        return bool(self.files)

    def effects(self) -> Effects:
        return _freeing(sum(each.size for each in self.files), bool(self.files))

    def apply(self, site: WriteContext) -> None:
        job = site.job
        archived = [Transcript(*each) for each in job.owed.pending_spill or ()]
        size = job.read(lambda connection: spill.remove_unnamed(connection, self.schema, job.store, archived))
        site.did(_freeing(size, bool(size)))
        job.opened.owe(pending_spill=None)
