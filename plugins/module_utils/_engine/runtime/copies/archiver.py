"""Write the records that make a run reversible."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...model.effects import Effects, Mark
from ...model.enums import Action, RecordKind
from ...model.plain import Json
from ...model.plans import Fate
from ...model.sessions import Conversation, Session, Snapshot
from ...rules.retention.conversations import link_kind
from ...store.archive import container, records, shelf
from ...store.archive.container import ArchiveWriter
from ...store.archive.records import Item
from ...store.db import connection as db
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.hermes import transcripts
from ...store.hermes.transcripts import Files, Transcript
from ...store.system import files
from ...store.tables import rows, sessions
from ..job import OpenedJob

_COMPRESSED_SHARE = 0.45
_ENTRY_BYTES = 400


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
    return list(dict.fromkeys(each for name in conversation.ids for each in owned.get(name, ()))) if owned else []


@contextmanager
def new_archive(
    job: OpenedJob, schema: Schema | None, keeps: Iterable[float | None], prefix: str = "", missing: Iterable[str] = ()
) -> Iterator[ArchiveWriter]:
    """`keeps` are the archive_keep values of the records to come. Without a schema, rows name their own columns."""
    shortest = min((keep for keep in keeps if keep is not None), default=None)
    header = {
        "run": prefix + job.request.run,
        "command": job.request.command,
        "store": job.store.path,
        "profile": job.store.profile,
        "schema": schema and schema.version,
        "columns": {table: schema.columns[table] for table in ("sessions", *schema.owned)} if schema else {},
        "missing": sorted(sessions.missing_fields(schema) if schema else missing),
        "now": job.now,
        "written": time.time(),
        **job.places.stamp(),
        "first_expiry": None if shortest is None else job.copy_time + shortest,
    }
    path = new_path(job, prefix + job.request.run)
    with container.writing(path, header) as writer:  # pylint: disable=contextmanager-generator-missing-cleanup
        yield writer
    job.outcome.add(Effects(changed=True, archives=[] if prefix else [path], archive_bytes=files.size_of(path)))


def new_path(job: OpenedJob, run: str) -> str:
    """The path for a new archive. A shared folder is noted first, so that later runs look there."""
    if job.settings.archive_dir:
        files.private_folder(job.places.archive)
        job.opened.note(archive_folders=job.noted.archive_folders | {job.places.archive})
    return shelf.new_path(job.places.new_archives, run, job.now)


def entry(job: OpenedJob, record: RecordKind, conversation: Conversation, rule: str, keep: float | None) -> Json:
    return {
        "record": record,
        "ids": conversation.ids,
        "class": rule,
        "keep_until": None if keep is None else job.copy_time + keep,
        "owner": conversation.owner,
        "sessions": [records.summary(member) for member in conversation.members],
    }


def write_conversations(
    job: OpenedJob,
    connection: Connection,
    schema: Schema,
    fates: Sequence[Fate],
    owned: Files,
    record: RecordKind = RecordKind.CONVERSATION,
    weigh: Callable[[Fate], int] = lambda _fate: 0,
) -> dict[str, int]:
    """Archive whole conversations. Returns the fingerprint of each as it was read.

    Those that `weigh` shows to be small are read many at a time.
    """
    fingerprints: dict[str, int] = {}
    if not fates:
        return fingerprints
    with new_archive(job, schema, (fate.archive_keep for fate in fates)) as output:
        for group in rows.grouped(fates, ids_of, weigh):
            job.progress("archive", len(fingerprints) / len(fates))
            with db.rolled_back(connection):  # one short read, which a DELETE-mode writer can wait out
                ids = [fate.conversation.ids for fate in group]
                children = _children(connection, schema, ids)
                for fate, read, outside in zip(group, rows.read_each(connection, schema, ids), children):
                    fingerprints[fate.conversation.id] = _write(job, output, record, fate, read, outside, owned)
    if record is RecordKind.CONVERSATION:
        job.outcome.note(*_archived(fate.conversation for fate in fates))
    return fingerprints


def ids_of(fate: Fate) -> list[str]:
    return fate.conversation.ids


class _Child(NamedTuple):
    id: str
    parent: str
    session: Session | None  # None if its id is not text


def _children(connection: Connection, schema: Schema, group: Sequence[list[str]]) -> list[list[_Child]]:
    """For each conversation, the sessions outside it that have their parent in it."""
    position = {name: at for at, ids in enumerate(group) for name in ids}
    links = sessions.children_of(connection, position)
    links = {child: parent for child, parent in links.items() if position.get(child) != position[parent]}
    read = sessions.read_some(connection, schema, filter(sessions.is_clean_text, links))
    found: list[list[_Child]] = [[] for _ids in group]
    for child, parent in links.items():
        found[position[parent]].append(_Child(child, parent, read.get(child)))
    return found


def _write(
    job: OpenedJob,
    output: ArchiveWriter,
    record: RecordKind,
    fate: Fate,
    read: Iterable[rows.Row],
    children: list[_Child],
    owned: Files,
) -> int:
    conversation, fingerprint = fate.conversation, rows.Fingerprint()
    attached = files_of(conversation, owned)

    def items() -> Iterator[Item]:
        for row in read:
            fingerprint.add(row)
            yield row
        for transcript in attached:
            yield from transcripts.read(job.store, transcript)

    def describe() -> Json:
        members = {member.id: member for member in conversation.members}
        return {
            **entry(job, record, conversation, fate.rule, fate.archive_keep),
            "sensitive": fate.sensitive,
            "children": {child.id: child.parent for child in children},
            "delegates": sorted(
                name for name, parent, child in children if child and link_kind(child, members[parent]) == "delegate"
            ),
            "files": attached,
            "fingerprint": fingerprint.value,
        }

    output.add(items(), describe)
    return fingerprint.value
