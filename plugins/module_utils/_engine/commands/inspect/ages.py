"""What some values of prune_after would free: the preview itself, planned again on one reading of the store."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from ...model.errors import EngineError
from ...model.facts import AGES, Freed
from ...model.plans import Plan
from ...model.units import DAY
from ...pipeline import executor, planner
from ...rules.retention import planning
from ...runtime.job import Job, OpenedJob
from ...runtime.survey import Survey
from ...store.hermes.transcripts import Files


def forecast(job: OpenedJob, measured: Survey) -> Iterator[Freed]:
    keeping = job.supposing(prune_after=None, verify_terms=())  # it slims, trims and sweeps all that any age would
    found, base = job.read(lambda connection: planner.decide(keeping, connection, planning.plan_maintain, measured))
    files, last = cache(partial(planner.files_by_session, job, found)), None
    oldest = min((each.last_active or job.now for each in found.snapshot.sessions.values()), default=job.now)
    reaches_any = True
    for days in AGES:
        if reaches_any:  # if no session was as old as the last age, that plan serves for this one too
            trial = job.supposing(prune_after=days * DAY, verify_terms=())
            plan = planner.permitted(trial, found, _plan(trial, found, base))
        reaches_any = job.now - oldest >= days * DAY
        going = [fate.conversation.id for fate in plan.delete]
        if last is None or going != last[0]:
            last = going, _sizes(trial, found, plan, files() if plan.removing or plan.slim else {})
        yield Freed(days, sum(len(fate.conversation.members) for fate in plan.delete), *last[1])


def _plan(job: Job, found: Survey, base: Plan) -> Plan:
    plan = planning.plan_maintain(found.snapshot, job.settings, job.now)
    going = {fate.conversation.id for fate in plan.delete}
    return plan._replace(
        delete=tuple(fate._replace(export=False) for fate in plan.delete),  # costly, and no part of the figures
        orphans=base.orphans,
        trim=tuple(each for each in base.trim if each.fate.conversation.id not in going),
    )


def _sizes(job: OpenedJob, found: Survey, plan: Plan, files: Files) -> tuple[int | None, int | None]:
    try:
        executor.execute(job, planner.chart(job, found, plan, files))
    except EngineError:  # such as for want of room
        return None, None
    return job.outcome.freed_bytes, job.outcome.net_bytes
