"""Take a snapshot of a store."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from ..model.reasons import Reason
from ..model.results import Counts
from ..model.sessions import Marks, Session, Snapshot
from ..model.storage import Pages, Store
from ..store.db import connection as db
from ..store.db import schema as schemas
from ..store.db.connection import Connection
from ..store.db.schema import Schema
from ..store.tables import sessions, unfinished
from .job import Job, OpenedJob


class Survey(NamedTuple):
    snapshot: Snapshot
    schema: Schema
    pages: Pages
    hidden: frozenset[str] = frozenset()  # sessions without a row whose delete or restore is unfinished

    @property
    def messages(self) -> int:
        return sum(each.messages for each in self.snapshot.sessions.values()) + sum(self.snapshot.orphans.values())


def take(job: OpenedJob, connection: Connection) -> Survey:
    """The survey that a command starts from. It sets the counts in the result."""
    found = read(job, connection)
    job.outcome.counts = Counts(len(found.snapshot.sessions), found.messages)
    return found


def read(job: OpenedJob, connection: Connection) -> Survey:
    """Reads indexes and session rows, but no message."""
    with db.rolled_back(connection):
        schema = schemas.inspect(connection)
        reading = sessions.read_all(connection, schema)
        guards = job.guards.read(connection, schema)
        pages, hidden = db.pages(connection), frozenset(unfinished.hidden(connection))
    sessions.require_seconds(reading)
    reasons = {
        **dict.fromkeys(reading.doubts, Reason.LEDGER),
        **guards.reasons,
        **dict.fromkeys(reading.unreadable, Reason.UNREADABLE_ID),
    }
    doubted = (Reason.LEDGER, Reason.UNKNOWN_REFERENCE)
    doubts = {name: doubt for name, doubt in {**reading.doubts, **guards.doubts}.items() if reasons[name] in doubted}
    guards = guards._replace(reasons=reasons, doubts=doubts)
    orphans = {name: count for name, count in reading.orphans.items() if name not in hidden}
    snapshot = Snapshot(
        job.store.profile,
        reading.sessions,
        guards,
        sessions.missing_fields(schema),
        Marks(job.noted.restored, job.noted.hidden),
        orphans,
    )
    if job.has_holds:
        from .copies import coverage

        by_hold = coverage.of(job, snapshot).by_hold
        snapshot = replace(snapshot, held={name: hold for hold, ids in by_hold.items() for name in ids})
    return Survey(snapshot, schema, pages, hidden)


def leftovers(store: Store, connection: Connection, found: Survey, tombstones: bool = False) -> dict[str, Session]:
    """A stand-in for each missing session that has left something.

    Hermes means to leave `tombstones`, but they hold replies.
    """
    from ..store.hermes import transcripts
    from ..store.hermes.gateway import markers
    from ..store.tables import messages

    snapshot = found.snapshot
    _owned, loose = transcripts.by_session(store, snapshot.sessions)
    parents = (each.parent for each in snapshot.sessions.values() if each.parent)
    names = {*snapshot.orphans, *loose, *parents, *sessions.with_usage(connection, found.schema)}
    if tombstones and found.schema.runtime.known:
        names.update(markers.with_tombstones(connection))
    stand_ins = {}
    for name in filter(sessions.is_clean_text, names - snapshot.sessions.keys() - found.hidden):
        times = [messages.newest_time(connection, name), *(each.modified / 1e9 for each in loose.get(name, ()))]
        stand_ins[name] = Session(name, last_active=max(times), messages=snapshot.orphans.get(name, 0))
    return stand_ins


def measured(job: Job, survey: Survey, connection: Connection, due: Container[str] | None = None) -> Survey:
    """With the size of every session, which takes a read of every message.

    A session is spared if the writer would refuse one of its texts. Given `due`, only those are timed for that.
    """
    sizes, spared, job.findings.message_sizes = sessions.measure(connection, survey.schema)
    if (limit := job.settings.max_lock) is not None and job.holders.held:
        from ..store.db import long_texts

        for name, size in sizes.items():
            speed = long_texts.SLOWEST if due is None or name in due else long_texts.FASTEST
            is_large = size > limit * speed and name not in spared and sessions.is_clean_text(name)
            if is_large and long_texts.longest_in(connection, survey.schema, [name], limit) > limit:
                spared[name] = Reason.MAX_LOCK
    guards = survey.snapshot.guards
    return survey._replace(
        snapshot=replace(survey.snapshot, sizes=sizes, guards=guards._replace(reasons={**guards.reasons, **spared}))
    )
