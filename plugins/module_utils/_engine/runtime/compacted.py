"""Count the surplus copies of turns in a store, and choose those that go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..model.plans import Fate, Plan, Trim
from ..model.reasons import Reason
from ..model.sessions import Guards
from ..rules.retention import protection
from ..store.db.connection import Connection
from ..store.db.schema import Schema
from ..store.hermes import surplus
from ..store.notes import caches
from .job import Job, OpenedJob
from .survey import Survey


def count(job: OpenedJob, connection: Connection, found: Survey) -> set[str]:
    """Returns the sessions that have any. Messages are read only where the inactive rows differ from the last run's."""
    counted, earlier = {}, caches.read(job.store, caches.COMPACTED).get("sessions", {})
    for session, state in surplus.suspects(connection, found.schema).items():
        if session in found.snapshot.sessions:
            known = earlier.get(session, [])
            if known[:2] != state:
                copies = surplus.find(connection, found.schema, session)
                known = [*state, len(copies), sum(each.size for each in copies)]
            counted[session] = known
    if job.opened.is_locked and counted != earlier:
        caches.write(job.store, caches.COMPACTED, {"sessions": counted})
    having = {session: known[2:] for session, known in counted.items() if known[2]}
    if having:
        messages, size = map(sum, zip(*having.values()))
        job.outcome.details.compacted_copies = {"sessions": len(having), "messages": messages, "bytes": size}
    return set(having)


def claims(job: Job, connection: Connection, schema: Schema) -> Guards:
    """A route does not protect rows that Hermes never loads, and would hide a lease or a lock on the same session."""
    with job.guards.overlooking_own_routes():
        return job.guards.read(connection, schema)


def removable(job: Job, connection: Connection, found: Survey, plan: Plan, having: set[str]) -> Sequence[Fate]:
    snapshot, guards = found.snapshot, claims(job, connection, found.schema)
    others = {name: reason for name, reason in snapshot.guards.reasons.items() if reason is not Reason.ROUTED}
    unrouted = replace(snapshot, guards=guards._replace(reasons={**others, **guards.reasons}))
    free = {
        each.conversation.id for each in protection.standings(unrouted, job.settings, job.now) if not each.protection
    }
    return [fate for fate in plan.kept if fate.conversation.id in free and not having.isdisjoint(fate.conversation.ids)]


def trims(connection: Connection, schema: Schema, fates: Sequence[Fate], having: set[str]) -> Iterator[Trim]:
    for fate in fates:
        for session in sorted(having.intersection(fate.conversation.ids)):
            if copies := surplus.find(connection, schema, session):
                yield Trim(fate, session, copies)
