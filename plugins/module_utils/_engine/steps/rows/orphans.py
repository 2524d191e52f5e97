"""Remove messages, usage rows, parent links and files whose session no longer exists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ...model.effects import Effects, Mark, Removal
from ...model.enums import ORPHANS, TOMBSTONES, RecordKind
from ...model.plans import Fate
from ...model.results import Counts, Details
from ...model.sessions import Snapshot
from ...runtime.copies import archiver
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.hermes import transcripts
from ...store.hermes.gateway import markers
from ...store.hermes.transcripts import Files
from ...store.tables import rows, sessions
from ..step import Situation, Step

_MESSAGE_BYTES = 2000  # what a message weighs in a batch


def plan(situation: Situation) -> Iterator[Step]:
    yield RemoveOrphans(situation.plan.orphans, situation.found.snapshot, situation.files)


@dataclass(frozen=True)
class RemoveOrphans(Step):
    fates: Sequence[Fate]  # of stand-ins for the missing sessions
    snapshot: Snapshot
    files: Files

    def effects(self) -> Effects:
        removal = Removal(sum(self.snapshot.size_of(fate.conversation) for fate in self.fates))
        return self._of(self.fates)._replace(
            removal=removal, archive_bytes=archiver.expected(self.fates, self.snapshot, self.files).archive_bytes
        )

    def _of(self, fates: Sequence[Fate]) -> Effects:
        ids, messages = (
            [fate.conversation.id for fate in fates],
            sum(fate.conversation.total("messages") for fate in fates),
        )
        removed = Counter(
            sessions=len(ids), messages=messages, files=sum(len(self.files.get(name, ())) for name in ids)
        )
        return Effects([Mark(ORPHANS, ids)], counts=Counts(0, -messages), details=Details(orphans_removed=removed))

    def apply(self, site: WriteContext) -> None:
        job, writer = site.job, site.writer
        wanted = [fate for fate in self.fates if fate.archive]
        fingerprints = archiver.write_conversations(
            job, writer.connection, writer.schema, wanted, self.files, RecordKind.ORPHANS
        )
        site.owe_space()
        site.note_spilled(each for fate in self.fates for each in self.files.get(fate.conversation.id, ()))
        job.progress("orphans")
        for _batch, done in site.in_batches(self.fates, _weight, partial(_delete, site, fingerprints)):
            site.did(self._of(done or ()))
            files = (each for fate in done or () for each in self.files.get(fate.conversation.id, ()))
            site.did(Effects(removed_bytes=transcripts.remove_unchanged(job.store, files)))


def _weight(fate: Fate) -> int:
    return _MESSAGE_BYTES * (1 + int(fate.conversation.total("messages")))


def _delete(
    site: WriteContext, fingerprints: Mapping[str, int], connection: Connection, batch: list[Fate]
) -> list[Fate]:
    schema = site.writer.schema
    claims = site.job.guards.read(connection, schema).reasons
    same = [
        fate
        for fate in batch
        if fate.conversation.id not in claims
        and (
            not fate.archive
            or fingerprints[fate.conversation.id] == rows.fingerprint(connection, schema, fate.conversation.ids)
        )
        and not sessions.read_some(connection, schema, fate.conversation.ids)
    ]
    rows.delete(connection, schema, [fate.conversation.id for fate in same])
    if schema.runtime.known:
        markers.drop_tombstones(connection, (fate.conversation.id for fate in same if not fate.archive))
        markers.revive(connection, [fate.conversation.id for fate in same if fate.rule == TOMBSTONES])
    return same
