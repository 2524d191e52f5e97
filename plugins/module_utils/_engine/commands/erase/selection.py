"""Which sessions an erase is about, wherever they are."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...copies.erasures import request_digest
from ...model.enums import RecordKind
from ...model.sessions import Session, Sighting
from ...rules.retention import conversations, matching
from ...rules.retention.lineage import Lineage
from ...runtime.copies.archived import Archived
from ...runtime.job import Job, OpenedJob
from ...runtime.survey import Survey
from .copies import Copies


class Selection(NamedTuple):
    chosen: set[str]  # every session that carries the text
    held: set[str]  # those of them under a hold
    known: dict[str, Session]  # each session anywhere, in its newest state
    last_active: dict[str, float]  # of its conversation, in any copy
    erased_before: set[str]  # by this same match
    unfilterable: set[str]  # sessions that have messages, and have lost the row that the filters look at


def select(job: OpenedJob, found: Survey, shelved: Archived, copies: Copies) -> Selection:
    snapshot, match = found.snapshot, job.settings.match or {}
    present = [Sighting(each, snapshot.missing) for each in conversations.group(snapshot.sessions)]
    listed, copied = list(shelved), list(copies)
    whole = [each.conversation for each in listed if each.entry["record"] == RecordKind.CONVERSATION]
    known = {**{member.id: member for each in whole[::-1] for member in each.members}, **snapshot.sessions}
    placeholders = {name for name in job.noted.placeholders & known.keys() if not known[name].user}
    # A backup or an export shows an earlier state, so it speaks only for what has its row nowhere else.
    with_rows = known.keys() - placeholders
    only_copied = [each for each in copied if with_rows.isdisjoint(each.conversation.ids)]
    current = [*present, *(Sighting(each.conversation, each.missing) for each in listed), *only_copied]
    matched = set(match["ids"]) if match.keys() == {"ids"} else set()
    matched.update(name for each in current if selects(job, each) for name in each.conversation.ids)

    lineage = shelved.add_to(Lineage())
    last_active: dict[str, float] = {}
    for conversation, _missing, _profile in (*current, *copied):
        lineage.add(conversation)
        for member in conversation.members:
            known.setdefault(member.id, member)
            last_active[member.id] = max(conversation.last_active, last_active.get(member.id, 0.0))
    # What was erased before leads no further: it may be a merged session, whose other originals stay.
    before = _erased_before(job, known) - snapshot.sessions.keys()
    chosen = lineage.carrying_text_of(matched) | before
    # A hold that names a session covers it in a copy that is out of reach too.
    named = {name for rule in job.settings.retention if rule.hold for name in rule.match.get("ids", ())}
    held = lineage.with_originals({*found.snapshot.held, *_held(job, only_copied), *(named - known.keys() - before)})
    unfilterable = set() if "ids" in match else {*placeholders, *(snapshot.orphans.keys() - known.keys())} - chosen
    return Selection(chosen, held & chosen, known, last_active, before, unfilterable)


def selects(job: Job, sighting: Sighting) -> bool:
    # A merged session answers to its originals' ids, but matching that way must not take its other originals along.
    members = tuple(member._replace(merged_from=()) for member in sighting.conversation.members)
    itself = sighting.conversation._replace(members=members)
    return matching.selects(
        job.settings.match or {}, itself, sighting.profile or job.store.profile, sighting.missing, any_member=True
    )


def _erased_before(job: OpenedJob, known: dict[str, Session]) -> set[str]:
    """By this same match, which a copy from before a change of title, say, would not pass."""
    erased = job.erasures
    return {
        name
        for name in erased.by_request.get(request_digest(job.settings.match or {}), ())
        if erased.covers(name, known[name].started_at if name in known else None)
    }


def _held(job: Job, sightings: Iterable[Sighting]) -> set[str]:
    holds = [rule.match for rule in job.settings.retention if rule.hold]
    return {
        name
        for conversation, missing, _profile in sightings
        if any(matching.covers(match, conversation, job.store.profile, missing) for match in holds)
        for name in conversation.ids
    }
