"""The commands that change rows or reclaim space: snapshot, plan, then report or apply that one plan."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from dataclasses import replace

from ..config.commands import COMMANDS
from ..config.options import Settings
from ..model import Plan, Snapshot
from ..rules import planning, strategy, urgency
from ..store import files, hazards
from . import advice, backing_up, soundness, survey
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


def maintain(job: Job) -> None:
    options, settings = COMMANDS[job.request.command].options, job.settings
    job.settings = replace(
        settings, backup=settings.backup and "backup" in options, vacuum=settings.vacuum if "vacuum" in options else "never"
    )
    found, _plan = _carry_out(job, _PLANNERS[job.request.command])
    if job.request.command == "maintain" and any(files.names_in(folder) for folder in job.archive_folders):
        from .catalog import expire

        expire(job, found)


def _carry_out(job: Job, planner: Planner) -> tuple[Survey, Plan]:
    job.progress("plan")
    found, plan = job.read(lambda connection: make_plan(job, connection, planner))
    job.warn(*plan.warnings)
    advice.give(job, found, plan)
    for fate in plan.kept:
        job.outcome.spare(fate.conversation, str(fate.reason))
    planning.check_delete_limit(plan, found.snapshot, job.settings)
    execute(job, found, plan)
    return found, plan


def execute(job: Job, found: Survey, plan: Plan) -> None:
    if job.request.command == "erase":  # it goes on to the archives, and its "nothing matches" must be true as well
        soundness.require(job)
    if _may_have_work(job, found, plan):
        from . import executing

        executing.execute(job, found, plan)
        return
    job.warn(*(f"writing would be refused: {hazard}" for hazard in hazards.around(job.store, job.holders, job.settings.allow_shared_mount)))
    if job.settings.backup and job.request.check:
        backing_up.forecast(job, backing_up.plan(job, found.pages, wanted=False))
    elif job.settings.backup:
        backing_up.rotate(job)


def make_plan(job: Job, connection: sqlite3.Connection, planner: Planner) -> tuple[Survey, Plan]:
    """Plan on the cheap snapshot first. Messages are read only if the plan turns out to depend on them."""
    found = survey.take(job, connection)
    plan = planner(found.snapshot, job.settings, job.now)
    candidates = planning.slim_candidates(plan, job.now)
    if candidates:
        from . import slimming

        found = slimming.measured(job, connection, found, candidates)
    removing_orphans = job.settings.orphans == "remove"
    if (
        plan.delete
        or plan.copy
        or found.snapshot.bulky
        or job.settings.max_size is not None
        or (removing_orphans and found.snapshot.orphans)
    ):
        found = survey.measured(found, connection)
        plan = planner(found.snapshot, job.settings, job.now)
    if removing_orphans:
        from . import orphans

        plan.orphans = orphans.removable(job, found, orphans.leftovers(job, connection, found))
    return found, plan


def _may_have_work(job: Job, found: Survey, plan: Plan) -> bool:
    """A quick look, so that a run with nothing to do need not load the rest of the engine."""
    if plan.changes_rows or plan.copy or job.settings.verify_terms or job.ledger.get("pending_files") or job.ledger.get("pending_spill"):
        return True
    wal_size = files.size_of(job.store.path + "-wal")
    reclaimable = (
        job.ledger.get("pending") or strategy.is_bloated(found.pages) or wal_size > urgency.NOTICE_BYTES or job.request.command == "vacuum"
    )
    return job.settings.vacuum == "always" or bool(job.settings.vacuum == "auto" and reclaimable)
