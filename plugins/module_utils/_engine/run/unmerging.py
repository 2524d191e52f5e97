"""Undoing a merge also removes the merged session, unless somebody has carried on in it."""

from __future__ import annotations

import sqlite3

from ..model import Conversation, Session, Snapshot
from ..rules import protection
from ..store import rows, sessions
from ..store.schema import Schema
from . import reclaiming
from .advice import some
from .job import Job
from .wanted import Wanted
from .worksite import Worksite


def removable(job: Job, connection: sqlite3.Connection, schema: Schema, wanted: Wanted) -> list[Session]:
    created = wanted.created
    if not created:
        return []
    current, guards = sessions.read_some(connection, schema, created), job.guards.read(connection, schema)
    snapshot = Snapshot(job.store.profile, current, guards, sessions.missing_fields(schema))
    held = {each.conversation.id for each in protection.standings(snapshot, job.settings, job.now) if each.hold}
    parents = set(sessions.children_of(connection, current).values())
    # Sessions of other harnesses never left their own files.
    needed = {name for each in current.values() for name in each.merged_from if not name.startswith(("claude_code:", "opencode:"))}
    lacking = needed.difference(sessions.read_some(connection, schema, needed), *(copy.ids for copy in wanted.copies))
    unused = [
        each
        for name, each in current.items()
        if (each.last_active, each.end_reason) == (created[name].last_active, created[name].end_reason)
        and name not in held | parents
        and lacking.isdisjoint(each.merged_from)
        and not protection.claim_on(Conversation((each,)), guards)
    ]
    if len(unused) < len(current):
        job.warn(
            f"the merged sessions {some(sorted(current.keys() - {each.id for each in unused}))} stay: "
            "they have been used since, or their originals cannot come back."
        )
    return unused


def forecast(job: Job, removed: list[Session]) -> None:
    outcome = job.outcome
    outcome.note("pruned", (each.id for each in removed))
    outcome.sessions, outcome.messages = (
        (outcome.sessions or 0) - len(removed),
        (outcome.messages or 0) - sum(each.messages for each in removed),
    )


def apply(site: Worksite, wanted: Wanted) -> None:
    job, writer = site.job, site.writer
    with writer.transaction() as connection:
        removed = removable(job, connection, writer.schema, wanted)
        rows.delete(connection, writer.schema, [each.id for each in removed])
    job.outcome.note("pruned", (each.id for each in removed))
    if removed:
        reclaiming.note_pending(site)
        job.ledger.discard("imported", *(name for each in removed for name in each.merged_from))
        job.ledger.update(apart=None)
