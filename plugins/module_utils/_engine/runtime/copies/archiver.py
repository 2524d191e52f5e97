"""Write the records that make a run reversible."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from ...model.effects import Effects, Mark
from ...model.enums import Action, RecordKind
from ...model.plain import Json
from ...model.plans import Fate
from ...model.sessions import Conversation, Snapshot
from ...rules.retention.conversations import link_kind
from ...store.archive import container, records, shelf
from ...store.archive.container import ArchiveWriter
from ...store.archive.records import Item
from ...store.db import connection as db
from ...store.db import rows, sessions
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.hermes import transcripts
from ...store.hermes.transcripts import Transcript
from ...store.system import files
from ..job import Job

_COMPRESSED_SHARE = 0.45
_ENTRY_BYTES = 400
Files = Mapping[str, list[Transcript]]


def packed_size(size: int) -> int:
    return int(size * _COMPRESSED_SHARE)


def expected(fates: Iterable[Fate], snapshot: Snapshot, owned: Files) -> Effects:
    """The effects of archiving those that are to be archived."""
    whole = [fate.conversation for fate in fates if fate.archive]
    text = sum(snapshot.size_of(each) + sum(file.size for file in files_of(each, owned)) for each in whole)
    return Effects([_archived(whole)], archive_bytes=packed_size(text) + _ENTRY_BYTES * len(whole))


def _archived(conversations: Iterable[Conversation]) -> Mark:
    return Mark(Action.ARCHIVED, [name for each in conversations for name in each.ids])


def files_of(conversation: Conversation, owned: Files) -> list[Transcript]:
    return list(dict.fromkeys(each for name in conversation.ids for each in owned.get(name, ())))


@contextmanager
def new_archive(job: Job, schema: Schema, keeps: Iterable[float | None]) -> Iterator[ArchiveWriter]:
    """`keeps` are the archive_keep values of the records to come."""
    shortest = min((keep for keep in keeps if keep is not None), default=None)
    header = {
        "run": job.request.run,
        "command": job.request.command,
        "store": job.store.path,
        "profile": job.store.profile,
        "schema": schema.version,
        "missing": sorted(sessions.missing_fields(schema)),
        "now": job.now,
        "written": time.time(),
        **job.places.stamp(),
        "first_expiry": None if shortest is None else job.copy_time + shortest,
    }
    if job.settings.archive_dir:
        files.private_folder(job.places.archive)
        with job.remembering() as memory:
            memory.archive_folders = sorted({*memory.archive_folders, job.places.archive})
    path = shelf.new_path(job.places.archive, job.request.run, job.now)
    with container.writing(path, header) as writer:  # pylint: disable=contextmanager-generator-missing-cleanup
        yield writer
    job.outcome.add(Effects(archives=[path], archive_bytes=files.size_of(path)))


def entry(job: Job, record: RecordKind, conversation: Conversation, rule: str, keep: float | None) -> Json:
    return {
        "record": record,
        "ids": conversation.ids,
        "class": rule,
        "keep_until": None if keep is None else job.copy_time + keep,
        "owner": conversation.owner,
        "sessions": [records.summary(member) for member in conversation.members],
    }


def write_conversations(
    job: Job,
    connection: Connection,
    schema: Schema,
    fates: Sequence[Fate],
    owned: Files,
    record: RecordKind = RecordKind.CONVERSATION,
) -> dict[str, int]:
    """Archive whole conversations. Returns the fingerprint of each as it was read."""
    fingerprints: dict[str, int] = {}
    if not fates:
        return fingerprints
    with new_archive(job, schema, (fate.archive_keep for fate in fates)) as output:
        for position, fate in enumerate(fates):
            job.progress("archive", position / len(fates))
            fingerprints[fate.conversation.id] = _write_conversation(
                job, connection, schema, fate, owned, output, record
            )
    if record is RecordKind.CONVERSATION:
        job.outcome.note(*_archived(fate.conversation for fate in fates))
    return fingerprints


def _write_conversation(
    job: Job,
    connection: Connection,
    schema: Schema,
    fate: Fate,
    owned: Files,
    output: ArchiveWriter,
    record: RecordKind,
) -> int:
    conversation, fingerprint = fate.conversation, rows.Fingerprint()
    attached = files_of(conversation, owned)

    def items() -> Iterator[Item]:
        for row in rows.read(connection, schema, conversation.ids):
            fingerprint.add(row)
            yield row
        for transcript in attached:
            yield from transcripts.read(job.store, transcript)

    def describe() -> Json:
        children = {
            child: parent
            for child, parent in sessions.children_of(connection, conversation.ids).items()
            if child not in conversation.ids
        }
        members = {member.id: member for member in conversation.members}
        detached = sessions.read_some(connection, schema, filter(sessions.is_clean_text, children))
        return {
            **entry(job, record, conversation, fate.rule, fate.archive_keep),
            "sensitive": fate.sensitive,
            "children": children,
            "delegates": sorted(
                name for name, child in detached.items() if link_kind(child, members[children[name]]) == "delegate"
            ),
            "files": attached,
            "fingerprint": fingerprint.value,
        }

    with db.rolled_back(connection):  # one short read for each conversation, which a DELETE-mode writer can wait out
        output.add(items(), describe)
    return fingerprint.value
