"""Take a snapshot of a store."""

from __future__ import annotations

import sqlite3
from dataclasses import replace
from typing import NamedTuple

from ..model import Pages, Snapshot
from ..store import connection as db
from ..store import schema as schemas
from ..store import sessions
from ..store.schema import Schema
from .job import Job


class Survey(NamedTuple):
    snapshot: Snapshot
    schema: Schema
    pages: Pages

    @property
    def messages(self) -> int:
        return sum(each.messages for each in self.snapshot.sessions.values()) + sum(self.snapshot.orphans.values())


def take(job: Job, connection: sqlite3.Connection) -> Survey:
    """Reads indexes and session rows, but no message."""
    connection.execute("BEGIN")
    try:
        schema = schemas.inspect(connection)
        reading = sessions.read_all(connection, schema)
        guards = job.guards.read(connection, schema)
        pages = db.pages(connection)
    finally:
        connection.rollback()
    sessions.require_seconds(reading)
    reasons = {**dict.fromkeys(reading.doubts, "ledger"), **guards.reasons, **dict.fromkeys(reading.unreadable, "unreadable_id")}
    doubts = {
        name: doubt for name, doubt in {**reading.doubts, **guards.doubts}.items() if reasons[name] in ("ledger", "unknown_reference")
    }
    guards = guards._replace(reasons=reasons, doubts=doubts)
    snapshot = Snapshot(job.store.profile, reading.sessions, guards, sessions.missing_fields(schema), job.ledger.marks, reading.orphans)
    job.outcome.sessions, job.outcome.messages = len(snapshot.sessions), Survey(snapshot, schema, pages).messages
    return Survey(snapshot, schema, pages)


def measured(survey: Survey, connection: sqlite3.Connection) -> Survey:
    """With the size of every session, which takes a read of every message."""
    sizes, spared = sessions.measure(connection, survey.schema)
    guards = survey.snapshot.guards
    return survey._replace(snapshot=replace(survey.snapshot, sizes=sizes, guards=guards._replace(reasons={**guards.reasons, **spared})))
