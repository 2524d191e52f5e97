"""The hermes_compact command: propose merges, then put them through the pipeline as a plan."""

from __future__ import annotations

import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

from ...config.options import Settings
from ...model.effects import Effects
from ...model.plans import Fate, Merge, Plan
from ...model.reasons import Reason
from ...model.results import Merged
from ...model.sessions import Session, Snapshot, local_chat
from ...model.units import iso, some, stamp
from ...pipeline import executor, planner
from ...rules.retention import classes as retention
from ...rules.retention import protection
from ...rules.text import titles
from ...runtime import survey
from ...runtime.job import Job, OpenedJob
from ...runtime.survey import Survey
from ...runtime.writing.write_context import WriteContext
from ...steps.step import Stage, Step
from ...store.db.connection import Connection
from . import grouping, proposals
from .inventory import Candidates, Known
from .proposals import Accepted

END_REASON = "merged"


def compact(job: OpenedJob) -> None:
    waiting: set[str] = set()

    def work(connection: Connection) -> tuple[Survey, Plan]:
        inventory = Candidates(job, connection, survey.measured(job, survey.take(job, connection), connection))
        if any(each.enabled for each in job.settings.entries or ()):
            waiting.update(each.conversation.id for group in grouping.groups(inventory)[0] for each in group.members)
        return inventory.found, _plan(inventory, proposals.accepted(inventory, grouping.propose))

    job.progress("plan")
    found, plan = job.read(work)
    if not plan.merge:
        return
    course = planner.chart(job, found, plan)
    executor.execute(
        job, course._replace(steps=[*course.steps, *([] if job.settings.match else [NoteApart(frozenset(waiting))])])
    )


@dataclass(frozen=True)
class NoteApart(Step):
    """Merging shifts the weights of words, which could tip what is left into new groups.

    So note that these stay apart.
    """

    stage = Stage.AFTER
    # In a group before the run too. A model or a person passed them over, and may be asked again.
    waiting: frozenset[str]

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        job = site.job
        if not job.outcome.spared.keys() & {Reason.CHANGED, Reason.MAX_LOCK}:
            inventory = job.read(lambda connection: Candidates(job, connection, survey.take(job, connection)))
            apart = [
                each.stamp
                for each in inventory.selected()
                if not inventory.reason_to_stay(each) and each.conversation.id not in self.waiting
            ]
            job.opened.note(apart={**grouping.method(job.settings), "stamps": sorted(apart)})


def _plan(inventory: Candidates, accepted: Accepted) -> Plan:
    job, snapshot = inventory.job, inventory.found.snapshot
    groups = [
        (proposal, free) for proposal, members in accepted if (free := _of_one_scope(job, inventory.free(members)))
    ]
    delegates: dict[str | None, list[Known]] = defaultdict(list)
    listed = {each.conversation.id for _proposal, free in groups for each in free}
    for each in inventory.known.values():
        if each.conversation.id not in listed and not inventory.reason_to_stay(each):
            delegates[each.conversation.owner].append(each)
    leaving = {name for _proposal, free in groups for each in free for name in each.conversation.ids}
    register = titles.Register(
        each.title for each in snapshot.sessions.values() if each.title and each.id not in leaving
    )
    merges = []
    for proposal, free in groups:
        originals = tuple(name for each in free for name in each.conversation.ids)
        session, fates = _merged_session(free, originals), _leaving(job.settings, free, delegates)
        if session.id in snapshot.sessions:
            job.warn(f"{session.id} is a merge of the same sessions already, so they are left alone.")
            continue
        session = session._replace(
            title=register.claim(titles.clean(proposal.title), session.last_active or 0, session.id)
        )
        merges.append(Merge(session, proposal.summary, originals, fates, free[-1].conversation, free[-1].foreign))
    plan = Plan(merge=tuple(merges))
    _warn_of_retention(job, plan, snapshot, job.settings)
    return plan


def _of_one_scope(job: Job, free: list[Known]) -> list[Known]:
    if len({each.scope for each in free}) <= 1:
        return free
    job.warn(f"a proposal with {free[0].conversation.id} spans different users or chats, and is skipped.")
    return []


def _leaving(settings: Settings, free: list[Known], delegates: dict[str | None, list[Known]]) -> list[Fate]:
    going = [each for each in free if each.foreign is None]
    for each in going:  # delegates would be left detached, and would fill the list that merging is meant to clear
        going += delegates.pop(each.conversation.id, ())
    return [Fate(each.conversation, "compact", None, archive_keep=settings.archive_keep) for each in going]


def _merged_session(free: list[Known], originals: tuple[str, ...]) -> Session:
    """It has the age of the newest original, and no parent: Hermes does not list a plain child."""
    newest = free[-1].conversation
    own = next((each.conversation for each in reversed(free) if each.foreign is None), None)
    name = (
        f"{stamp(newest.last_active)[:-1].replace('T', '_')}_m{zlib.crc32(ascii(sorted(originals)).encode()) >> 8:06x}"
    )
    inherited = {
        field: (own or newest).newest(field) for field in ("model", "user", "chat_id", "chat_type", "cwd", "branch")
    }
    if local_chat((own or newest).newest("session_key")):
        inherited.update(chat_id=None, chat_type=None)
    started = min(newest.members[-1].started_at or newest.last_active, newest.last_active)
    return Session(
        name,
        own.newest("source") if own else "cli",
        None,
        started,
        newest.last_active,
        END_REASON,
        newest.last_active,
        **inherited,
    )


def _warn_of_retention(job: Job, plan: Plan, snapshot: Snapshot, settings: Settings) -> None:
    after = replace(snapshot, sessions={each.session.id: each.session for each in plan.merge})
    fates = {
        each.conversation.id: each
        for each in retention.fates(
            protection.standings(after, settings, job.now), settings.retention, after, settings, job.now
        )
    }
    job.outcome.details.merges = [
        Merged(each.session.id, list(each.originals), iso(due) if due else None)
        for each in plan.merge[: settings.id_limit]
        for due in [fates[each.session.id].delete_at]
    ]
    doomed = [f"{name} ({fate.rule})" for name, fate in fates.items() if fate.reason is None]
    if doomed:
        job.warn(
            "a merged session is as old as its newest original, "
            f"so the next maintenance run would archive and prune {some(doomed)}."
        )
