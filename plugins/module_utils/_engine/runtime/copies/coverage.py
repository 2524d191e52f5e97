"""What each hold covers, in the store and in archives: also delegates, and the originals of a merge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...model.enums import BOOKKEEPING, WHOLE_RECORDS, RecordKind, Trouble
from ...model.results import HoldCount
from ...model.sessions import Coverage, Session, Sighting, Snapshot
from ...model.units import some
from ...rules.retention import conversations, matching
from ...rules.retention.lineage import Lineage
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.tables import sessions
from ..job import OpenedJob
from .archived import Archived


def _covered(job: OpenedJob, everything: Iterable[Sighting], lineage: Lineage) -> dict[str, set[str]]:
    holds = [rule for rule in job.settings.retention if rule.hold]
    matched: dict[str, set[str]] = {rule.name: set() for rule in holds}
    for each in (each for each in job.account.marks if each.noted["name"] in matched):
        matched[each.noted["name"]] |= each.covered
    for conversation, missing, _profile in everything:
        lineage.add(conversation)
        for rule in holds:
            if matching.covers(rule.match, conversation, job.store.profile, missing):
                matched[rule.name].update(conversation.ids)
    return {name: lineage.with_originals(ids) for name, ids in matched.items()}


def of(job: OpenedJob, snapshot: Snapshot | None = None) -> Coverage:
    """It is worked out once in a run, since it reads the manifest of every archive. A `snapshot` saves a read."""
    if not job.has_holds:
        return Coverage({}, set())
    if job.findings.coverage is None:
        known, missing = (snapshot.sessions, snapshot.missing) if snapshot else job.read(_sessions)
        shelved, lineage = Archived(job), Lineage()
        whole: set[str] = set()

        def everything() -> Iterable[Sighting]:
            yield from (Sighting(each, missing) for each in conversations.group(known))
            for each in job.findings.supposed_records:
                whole.update(() if each.conversation.id in known else each.conversation.ids)
                yield each
            for listed in shelved:
                conversation = listed.conversation
                lineage.add(conversation, listed.entry.get("delegates", ()))
                if listed.entry["record"] in WHOLE_RECORDS:
                    is_spare = listed.entry["record"] == RecordKind.HELD and conversation.id in known
                    whole.update(() if is_spare else listed.entry["ids"])
                if listed.entry["record"] not in BOOKKEEPING:
                    yield Sighting(conversation, listed.missing)

        found = Coverage(_covered(job, everything(), lineage), whole)
        job.findings.coverage = found._replace(archived=whole & found.ids)
    return job.findings.coverage


def _sessions(connection: Connection) -> tuple[Mapping[str, Session], frozenset[str]]:
    schema = schemas.inspect(connection)
    return sessions.read_all(connection, schema).sessions, sessions.missing_fields(schema)


def held_among(job: OpenedJob, known: Mapping[str, Session], missing: frozenset[str]) -> set[str]:
    """The sessions of some copy that a hold covers."""
    everything = (Sighting(each, missing) for each in conversations.group(known))
    held = Coverage(_covered(job, everything, Lineage()), set()).ids
    erased = job.erasures
    return {name for name in known.keys() & {*held, *of(job).ids} if not erased.covers(name, known[name].started_at)}


def report(job: OpenedJob, snapshot: Snapshot) -> None:
    """Count what each hold covers, and warn once of one that covers nothing or has lost a session."""
    found, present = of(job, snapshot), snapshot.sessions.keys()
    counts = [
        HoldCount(name, len(ids & present), len(ids & found.archived)) for name, ids in sorted(found.by_hold.items())
    ]
    job.outcome.details.holds = counts
    elsewhere = {
        rule.name
        for rule in job.settings.retention
        if rule.hold and matching.excludes_profile(rule.match, snapshot.profile)
    }
    watched: set[str] = set()
    for name, in_store, in_archives in counts:
        left = found.by_hold[name] & job.noted.watched - present
        if left:
            job.warn(
                f"the sessions {some(sorted(left))} are under the hold {name!r} and have left the store. "
                "Bring them back with hermes_restore and ids."
            )
        elif not in_store and not in_archives and name in job.new_marks - elsewhere:
            said = f"the hold {name!r} matches nothing in this store or its archives. If it should, check its match."
            job.outcome.advise(Trouble.EMPTY_HOLD, said)
        watched |= (found.by_hold[name] & present) | (left - found.archived)
    job.opened.note_later(watched=frozenset(watched))
