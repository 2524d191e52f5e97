"""The commands that change rows or reclaim space: snapshot, plan, then report or apply that one plan."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from dataclasses import replace

from ..config.commands import COMMANDS
from ..config.options import Settings
from ..model import Plan, Snapshot
from ..rules import planning, urgency
from ..store import files, hazards
from . import advice, backing_up, survey
from .job import Job
from .survey import Survey

Planner = Callable[[Snapshot, Settings, float], Plan]

_PLANNERS: dict[str, Planner] = {
    "maintain": planning.plan_maintain,
    "close": planning.plan_close,
    "prune": planning.plan_prune,
    "archive": planning.plan_archive,
    "vacuum": planning.plan_nothing,
}


def maintain(job: Job, planner: Planner | None = None) -> None:
    options = COMMANDS[job.request.command].options
    backs_up = "backup" in options and job.settings.backup
    job.settings = replace(job.settings, backup=backs_up, vacuum=job.settings.vacuum if "vacuum" in options else "never")
    job.progress("plan")
    chosen = planner or _PLANNERS[job.request.command]
    found, plan = job.read(lambda connection: _plan(job, connection, chosen))
    job.warn(*plan.warnings)
    advice.give(job, found, plan)
    for fate in plan.kept:
        job.outcome.spare(fate.conversation, str(fate.reason))
    planning.check_delete_limit(plan, found.snapshot, job.settings)

    if _may_have_work(job, found, plan):
        from . import executing

        executing.execute(job, found, plan)
        return
    job.warn(*(f"writing would be refused: {hazard}" for hazard in hazards.around(job.store, job.holders, job.settings.allow_shared_mount)))
    if job.settings.backup and job.request.check:
        backing_up.forecast(job, backing_up.plan(job, found.pages, wanted=False))
    elif job.settings.backup:
        backing_up.rotate(job)


def _plan(job: Job, connection: sqlite3.Connection, planner: Planner) -> tuple[Survey, Plan]:
    """Plan on the cheap snapshot first. Messages are read only if the plan turns out to depend on them."""
    found = survey.take(job, connection)
    plan = planner(found.snapshot, job.settings, job.now)
    if plan.delete or plan.copy or job.settings.max_size is not None:
        found = survey.measured(found, connection)
        plan = planner(found.snapshot, job.settings, job.now)
    return found, plan


def _may_have_work(job: Job, found: Survey, plan: Plan) -> bool:
    """A quick look, so that a run with nothing to do need not load the rest of the engine."""
    if plan.changes_rows or plan.copy or job.ledger.get("pending_files"):
        return True
    wal_size = files.size_of(job.store.path + "-wal")
    reclaimable = job.ledger.get("pending") or found.pages.free or wal_size > urgency.NOTICE_BYTES or job.request.command == "vacuum"
    return job.settings.vacuum == "always" or bool(job.settings.vacuum == "auto" and reclaimable)
