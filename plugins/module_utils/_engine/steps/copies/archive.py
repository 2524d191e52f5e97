"""Write conversations to an archive and leave them in the store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.enums import Action, RecordKind
from ...model.plans import Fate
from ...runtime.copies import archiver
from ...runtime.copies.archived import Archived
from ...runtime.survey import Survey
from ...runtime.writing.write_context import WriteContext
from ...store.archive import shelf
from ...store.db.connection import Connection
from ...store.hermes.transcripts import Files, Transcript
from ...store.tables import rows
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    """Conversations whose newest archived copy is identical are left out."""
    job, found, owned = situation.job, situation.found, situation.files
    shelved = Archived(job)
    newest: dict[str, tuple[float | None, int, list[Transcript]]] = {}
    for entry in (each.entry for each in shelved if each.entry["record"] == RecordKind.CONVERSATION):
        newest.setdefault(
            entry["ids"][0], (entry["keep_until"], entry["fingerprint"], [Transcript(*file) for file in entry["files"]])
        )
    job.warn(*map(str, shelved.damaged))

    def is_copied(connection: Connection, fate: Fate) -> bool:
        if fate.conversation.id not in newest:
            return False
        until, fingerprint, files = newest[fate.conversation.id]
        if until is not None and (fate.archive_keep is None or until < job.now + fate.archive_keep / 2):
            return False  # that copy expires much sooner than was asked for
        same_files = files == archiver.files_of(fate.conversation, owned)
        return same_files and fingerprint == rows.fingerprint(connection, found.schema, fate.conversation.ids)

    if fates := job.read(lambda connection: [fate for fate in situation.plan.copy if not is_copied(connection, fate)]):
        yield ArchiveCopies(fates, found, owned)


@dataclass(frozen=True)
class ArchiveCopies(Step):
    stage = Stage.AFTER
    rests_on_the_store = True
    fates: Sequence[Fate]
    found: Survey
    files: Files

    def effects(self) -> Effects:
        return archiver.expected(self.fates, self.found.snapshot, self.files)

    def apply(self, site: WriteContext) -> None:
        outcome = site.job.outcome

        def write(connection: Connection) -> None:
            for path in outcome.archives:  # what an earlier attempt read from a changing file
                shelf.remove(path)
            outcome.archives, outcome.archive_bytes, outcome.ids[Action.ARCHIVED] = [], 0, []
            archiver.write_conversations(site.job, connection, self.found.schema, self.fates, self.files)

        site.job.read(write)
