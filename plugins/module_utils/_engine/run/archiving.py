"""Write the records that make a run reversible."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from ..model import Conversation, Fate, Json, Plan, Snapshot
from ..rules.conversations import link_kind
from ..store import archive, files, records, rows, sessions, shelf, transcripts
from ..store.archive import ArchiveWriter
from ..store.records import Item
from ..store.schema import Schema
from ..store.transcripts import Transcript
from .job import Job
from .survey import Survey

_COMPRESSED_SHARE = 0.45
_ENTRY_BYTES = 400
Files = Mapping[str, list[Transcript]]


def expected_bytes(plan: Plan, snapshot: Snapshot, owned: Files) -> int:
    whole = [fate.conversation for fate in plan.copy + plan.removing if fate.archive]
    text = sum(snapshot.size_of(each) + sum(file.size for file in files_of(each, owned)) for each in whole)
    text += sum(snapshot.bulky.get(name, 0) for fate in plan.slim if fate.archive for name in fate.conversation.ids)
    return int(text * _COMPRESSED_SHARE) + _ENTRY_BYTES * len(whole)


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
        "first_expiry": None if shortest is None else job.now + shortest,
    }
    if job.settings.archive_dir:
        job.ledger.add("archive_folders", job.archive_folder)
    path = shelf.new_path(job.archive_folder, job.request.run, job.now)
    with archive.writing(path, header) as writer:  # pylint: disable=contextmanager-generator-missing-cleanup
        yield writer
    job.outcome.archives.append(path)
    job.outcome.archive_bytes += files.size_of(path)
    job.outcome.changed = True


def entry(job: Job, record: str, conversation: Conversation, rule: str, keep: float | None) -> Json:
    return {
        "record": record,
        "ids": conversation.ids,
        "class": rule,
        "keep_until": None if keep is None else job.now + keep,
        "owner": conversation.owner,
        "sessions": [records.summary(member) for member in conversation.members],
    }


def write_conversations(
    job: Job, connection: sqlite3.Connection, schema: Schema, fates: list[Fate], owned: Files, record: str = "conversation"
) -> dict[str, int]:
    """Archive whole conversations. Returns the fingerprint of each as it was read."""
    fingerprints: dict[str, int] = {}
    if not fates:
        return fingerprints
    with new_archive(job, schema, (fate.archive_keep for fate in fates)) as output:
        for position, fate in enumerate(fates):
            job.progress("archive", position / len(fates))
            fingerprints[fate.conversation.id] = _write_conversation(job, connection, schema, fate, owned, output, record)
    if record == "conversation":
        job.outcome.note("archived", (name for fate in fates for name in fate.conversation.ids))
    return fingerprints


def _write_conversation(
    job: Job, connection: sqlite3.Connection, schema: Schema, fate: Fate, owned: Files, output: ArchiveWriter, record: str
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
            child: parent for child, parent in sessions.children_of(connection, conversation.ids).items() if child not in conversation.ids
        }
        members = {member.id: member for member in conversation.members}
        detached = sessions.read_some(connection, schema, filter(sessions.is_clean_text, children))
        return {
            **entry(job, record, conversation, fate.rule, fate.archive_keep),
            "sensitive": fate.sensitive,
            "children": children,
            "delegates": sorted(name for name, child in detached.items() if link_kind(child, members[children[name]]) == "delegate"),
            "files": attached,
            "fingerprint": fingerprint.value,
        }

    connection.execute("BEGIN")  # one short read for each conversation, which a DELETE-mode writer can wait out
    try:
        output.add(items(), describe)
    finally:
        connection.rollback()
    return fingerprint.value


def not_yet_copied(job: Job, found: Survey, fates: list[Fate], owned: Files) -> list[Fate]:
    """Leave out conversations whose newest archived copy is identical."""
    archives, problems = shelf.open_all(shelf.paths(job.archive_folders))
    job.warn(*map(str, problems))
    copies: dict[str, tuple[int, list[Transcript]]] = {}
    kept_until: dict[str, float | None] = {}
    for each in archives:
        for listed in each.entries():
            if listed["record"] == "conversation":
                copies.setdefault(listed["ids"][0], (listed["fingerprint"], [Transcript(*file) for file in listed["files"]]))
                kept_until.setdefault(listed["ids"][0], listed["keep_until"])

    def is_copied(connection: sqlite3.Connection, fate: Fate) -> bool:
        conversation = fate.conversation
        if conversation.id not in copies:
            return False
        until = kept_until[conversation.id]
        if until is not None and (fate.archive_keep is None or until < job.now + fate.archive_keep / 2):
            return False  # that copy expires much sooner than was asked for
        return copies[conversation.id] == (
            rows.Fingerprint(rows.read(connection, found.schema, conversation.ids)).value,
            files_of(conversation, owned),
        )

    return job.read(lambda connection: [fate for fate in fates if not is_copied(connection, fate)])


def write_copies(job: Job, connection: sqlite3.Connection, found: Survey, fates: list[Fate], owned: Files) -> None:
    """Repeatable, as `Job.read` requires: what an attempt read from a changing file is thrown away."""
    outcome = job.outcome
    for path in outcome.archives:
        shelf.remove(path)
    outcome.archives, outcome.archive_bytes, outcome.ids["archived"] = [], 0, []
    write_conversations(job, connection, found.schema, fates, owned)
