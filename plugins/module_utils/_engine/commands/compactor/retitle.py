"""The hermes_retitle command: replace missing and junk titles."""

from __future__ import annotations

from ...model.limits import TITLE_LENGTH
from ...model.plain import Json
from ...model.plans import Change, Edit, Plan
from ...model.reasons import Reason
from ...model.sessions import Conversation, Session
from ...pipeline import executor, planner
from ...rules.text import digests, titles
from ...runtime import survey
from ...runtime.job import OpenedJob
from ...runtime.survey import Survey
from ...store.db.connection import Connection
from . import proposals
from .inventory import Candidates, Known
from .proposals import Accepted


def retitle(job: OpenedJob) -> None:
    def work(connection: Connection) -> tuple[Survey, Plan]:
        inventory = Candidates(job, connection, survey.take(job, connection))
        return inventory.found, _plan(inventory, proposals.accepted(inventory, _propose))

    job.progress("plan")
    found, plan = job.read(work)
    if plan.retitle:
        executor.execute(job, planner.chart(job, found, plan))


def _untitled(known: Known, has_source: bool) -> list[Session]:
    """The members to name. Where Hermes records who set a title, none recorded counts as a person."""
    members = known.conversation.members

    def is_junk(member: Session) -> bool:
        by_person = has_source and member.title is not None and member.title_source in (None, "user")
        return not by_person and titles.is_junk(member.title, member.id)

    junk = [member for member in members if is_junk(member)]
    return junk if len(junk) == len(members) else [member for member in junk if member.title is not None]


def _propose(inventory: Candidates) -> list[Json]:
    job, has_source = inventory.job, "title_source" not in inventory.found.snapshot.missing
    junk_named = (
        each
        for each in inventory.known.values()
        if each.routine and each.conversation.newest("title") and not job.settings.match
    )
    entries = []
    for known in (*inventory.selected(), *junk_named):
        if known.foreign is not None or not _untitled(known, has_source):
            continue
        if known.standing.protection or known.private:
            job.outcome.spare(known.conversation, known.standing.protection or Reason.SENSITIVE)
            continue
        excerpt = inventory.excerpt(known)
        title = titles.from_text(text for _role, text in excerpt)
        if title:
            entries.append(
                {
                    "store": job.store.path,
                    "title": title,
                    "sessions": [inventory.describe(known)],
                    "digest": digests.for_model([excerpt]),
                }
            )
        else:
            job.outcome.spare(known.conversation, Reason.TOO_SHORT)
    return entries


def _plan(inventory: Candidates, accepted: Accepted) -> Plan:
    changes = []
    snapshot = inventory.found.snapshot
    has_source = "title_source" not in snapshot.missing
    register = titles.Register(each.title for each in snapshot.sessions.values() if each.title)
    for proposal, (known, *_others) in accepted:
        if known.standing.protection or known.private:
            inventory.job.outcome.spare(known.conversation, known.standing.protection or Reason.SENSITIVE)
            continue
        members = _untitled(known, has_source)
        named = _names(
            known.conversation,
            members,
            register.claim(titles.clean(proposal.title), known.conversation.last_active, known.conversation.id),
        )
        source = {"title_source": "llm" if proposal.by_model else "derived"} if has_source else {}
        edits = [
            Edit(
                each.id,
                {"title": each.title, **dict.fromkeys(source, each.title_source)},
                {"title": named[each.id], **source},
            )
            for each in members
        ]
        if edits:
            changes.append(Change(known.conversation, edits))
    return Plan(retitle=tuple(changes))


def _names(conversation: Conversation, members: list[Session], title: str) -> dict[str, str]:
    """Only real continuations are numbered, so that `hermes -r TITLE` leads to the newest."""
    ids = [name for name in conversation.ids if any(member.id == name for member in members)]
    stem = title if len(ids) == 1 else title[: TITLE_LENGTH - 6].rstrip()
    return {name: stem if not position else f"{stem} #{position + 1}" for position, name in enumerate(ids)}
