"""Messages, usage rows, parent links and files whose session no longer exists."""

from __future__ import annotations

import sqlite3

from ..model import Fate, Session
from ..rules import orphans
from ..store import rows, sessions, transcripts
from ..store.gateway import markers
from ..store.transcripts import Transcript
from ..units import EARLIEST, LATEST
from . import archiving, reclaiming, spilled
from .job import Job
from .survey import Survey
from .worksite import Worksite

_MESSAGE_BYTES = 2000  # what a message weighs in a batch


def leftovers(job: Job, connection: sqlite3.Connection, found: Survey, tombstones: bool = False) -> dict[str, Session]:
    """A stand-in for each missing session that has left something. Hermes means to leave `tombstones`, but they hold replies."""
    snapshot = found.snapshot
    _owned, loose = transcripts.by_session(job.store, snapshot.sessions)
    names = {*snapshot.orphans, *loose, *(each.parent for each in snapshot.sessions.values() if each.parent)}
    if "session_model_usage" in found.schema.owned:
        names.update(row[0] for row in connection.execute("SELECT DISTINCT session_id FROM session_model_usage"))
    if tombstones and found.schema.runtime.known:
        names.update(markers.with_tombstones(connection))
    newest = f"SELECT max(timestamp) FROM messages WHERE session_id = ? AND timestamp BETWEEN {EARLIEST} AND {LATEST}"
    stand_ins = {}
    for name in filter(sessions.is_clean_text, names - snapshot.sessions.keys()):
        times = [connection.execute(newest, (name,)).fetchone()[0] or 0, *(each.modified / 1e9 for each in loose.get(name, ()))]
        stand_ins[name] = Session(name, last_active=max(times), messages=snapshot.orphans.get(name, 0))
    return stand_ins


def removable(job: Job, found: Survey, stand_ins: dict[str, Session]) -> list[Fate]:
    return orphans.removable(stand_ins, found.snapshot, job.settings, job.now)


def note(job: Job, fates: list[Fate], files: dict[str, list[Transcript]]) -> None:
    counts = job.outcome.details.setdefault("orphans_removed", {"sessions": 0, "messages": 0, "files": 0})
    for fate in fates:
        counts["sessions"] += 1
        counts["messages"] += fate.conversation.total("messages")
        counts["files"] += len(files.get(fate.conversation.id, ()))
        job.outcome.note("orphans", fate.conversation.ids)


def apply(site: Worksite, fates: list[Fate]) -> None:
    job, writer = site.job, site.writer
    fingerprints = archiving.write_conversations(
        job, writer.connection, writer.schema, [fate for fate in fates if fate.archive], site.files, record="orphans"
    )
    reclaiming.note_pending(site)
    spilled.note_archived(job, (each for fate in fates for each in site.files.get(fate.conversation.id, ())))
    job.progress("orphans")

    def work(connection: sqlite3.Connection, batch: list[Fate]) -> list[Fate]:
        claims = job.guards.read(connection, writer.schema).reasons
        same = [
            fate
            for fate in batch
            if fate.conversation.id not in claims
            and (
                not fate.archive
                or fingerprints[fate.conversation.id] == rows.Fingerprint(rows.read(connection, writer.schema, fate.conversation.ids)).value
            )
            and not sessions.read_some(connection, writer.schema, fate.conversation.ids)
        ]
        rows.delete(connection, writer.schema, [fate.conversation.id for fate in same])
        if writer.schema.runtime.known:
            markers.drop_tombstones(connection, (fate.conversation.id for fate in same if not fate.archive))
        return same

    for _batch, done in site.in_batches(fates, lambda fate: _MESSAGE_BYTES * (1 + fate.conversation.total("messages")), work):
        note(job, done or [], site.files)
        for fate in done or ():
            site.removed["messages"] += fate.conversation.total("messages")
            job.outcome.removed_bytes += transcripts.remove_unchanged(job.store, site.files.get(fate.conversation.id, ()))
