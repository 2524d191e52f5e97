"""What a run tells the operator besides its actions."""

from __future__ import annotations

from ..config.in_force import policy_in_force
from ..config.options import Settings
from ..config.policy import INHERIT
from ..model.enums import Trouble
from ..model.plans import Plan
from ..model.reasons import Reason
from ..model.units import DAY, some
from ..rules.retention import doubts
from ..runtime.job import Job, OpenedJob
from ..runtime.survey import Survey
from ..store.hermes import config as hermes_config
from ..store.hermes import transcripts

_NAMED = 5


def give(job: Job, found: Survey, plan: Plan) -> None:
    snapshot, details = found.snapshot, job.outcome.details
    undated = sorted(name for name, session in snapshot.sessions.items() if session.last_active is None)
    if undated:
        details.undated = undated[: job.settings.id_limit]
        job.warn(f"{len(undated)} sessions have no usable date and are kept: {some(undated)}.")
    huge = sorted(
        name
        for name, reason in snapshot.guards.reasons.items()
        if reason is Reason.TOO_LARGE and name in snapshot.sessions
    )
    if huge:
        job.warn(
            f"{some(huge)} cannot be archived and stay in the store: "
            "they are past the limit on record size or on unpacked size."
        )
    details.unseen_sources = _unseen_sources(
        job.settings, {source.lower() for each in snapshot.sessions.values() for source in each.sources}
    )
    _report_stuck(job, found, plan)


def on_the_policy(job: OpenedJob, found: Survey, plan: Plan) -> None:
    job.outcome.details.policy = policy_in_force(job.settings)
    on_holds(job, found)
    _report_orphans(job, found, plan)
    _warn_of_auto_prune(job, found)


def on_holds(job: OpenedJob, found: Survey) -> None:
    if job.has_holds:
        from ..runtime.copies import coverage

        coverage.report(job, found.snapshot)
    else:
        job.opened.note_later(watched=frozenset())


def _report_stuck(job: Job, found: Survey, plan: Plan) -> None:
    stuck = doubts.stuck(plan.kept, found.snapshot.guards, job.now)
    if stuck:
        job.outcome.details.stuck = stuck[: job.settings.id_limit or 1]
        job.outcome.details.stuck_sessions = sum(each.sessions for each in stuck)
    job.warn(
        *(
            f"{each.sessions} sessions are past their age but stay, because {each.cause}. {each.remedy}."
            for each in stuck[:_NAMED]
        )
    )


def _unseen_sources(settings: Settings, seen: set[str]) -> list[str]:
    """The default class is not the operator's spelling, so it needs no warning."""
    matches = [settings.match or {}, *(rule.match for rule in settings.retention if rule not in Settings.retention)]
    return sorted({source for match in matches for source in match.get("source", ())} - seen)


def _report_orphans(job: Job, found: Survey, plan: Plan) -> None:
    sessions = found.snapshot.sessions
    known = sessions.keys() | found.hidden if found.hidden else sessions
    counts = {
        "messages": sum(found.snapshot.orphans.values()),
        "files": sum(map(len, transcripts.by_session(job.store, known)[1].values())),
        "dangling_parents": sum(1 for each in sessions.values() if each.parent and each.parent not in sessions),
    }
    job.outcome.details.orphans = counts
    if any(counts.values()) and not plan.orphans and job.settings.orphans == "report":
        parts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items() if count)
        job.outcome.advise(
            Trouble.ORPHANS,
            f"sessions that no longer exist have left {parts}. Set orphans: remove to archive and remove them.",
        )


def _warn_of_auto_prune(job: Job, found: Survey) -> None:
    days = job.read(lambda connection: hermes_config.auto_prune_days(job.store, connection, found.schema, job.now))
    if days is None:
        return
    settings = job.settings

    def outlives(age: float | None, archived: bool) -> bool:
        """At the same age it is a race, which matters only if we would have archived."""
        return age is None or age > days * DAY or (age == days * DAY and archived)

    rules = ["prune_after"] * outlives(settings.prune_after, settings.archive) + [
        rule.name
        for rule in settings.retention
        if rule.hold
        or rule.keep_last
        or (rule.delete_after != INHERIT and outlives(rule.delete_after, bool(rule.archive and settings.archive)))
    ]
    if rules:
        job.warn(
            f"Hermes's own auto-prune deletes sessions after {days:g} days, with no archive, "
            f"and so can take what {', '.join(rules)} keeps or has "
            f"not yet archived. Set sessions.auto_prune to false in {job.store.file('config.yaml')}."
        )
