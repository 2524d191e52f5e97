"""The commands that apply retention or give space back, each with its own rules."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..config.commands import COMMANDS
from ..config.needs import Need
from ..model.errors import EngineError
from ..pipeline import executor, planner
from ..rules.retention import planning
from ..runtime import installed
from ..runtime.job import Job
from . import advice


def maintain(job: Job) -> None:
    if job.settings.schedule == "keep":
        with suppress(EngineError):  # a damaged schedule is no reason to leave the store as it is
            job.warn(*filter(None, [installed.stale_runner(installed.schedule(job.store))]))
    _run(job, planning.plan_maintain)


def close(job: Job) -> None:
    _run(job, planning.plan_close)


def prune(job: Job) -> None:
    _run(job, planning.plan_prune)


def archive(job: Job) -> None:
    _run(job, planning.plan_archive)


def vacuum(job: Job) -> None:
    _run(job, planning.plan_nothing)


def _run(job: Job, rules: planner.Rules) -> None:
    options, settings = COMMANDS[job.request.command].options, job.settings
    job.settings = replace(
        settings,
        backup=settings.backup and "backup" in options,
        vacuum=settings.vacuum if "vacuum" in options else "never",
    )
    job.progress("plan")
    found, plan = job.read(lambda connection: planner.decide(job, connection, rules))
    job.warn(*plan.warnings)
    advice.give(job, found, plan)
    if job.needs(Need.UPKEEP):
        advice.on_the_policy(job, found, plan)
    for fate in plan.kept:
        if fate.reason:
            job.outcome.spare(fate.conversation, fate.reason)
    planning.check_delete_limit(plan, found.snapshot, job.settings)
    executor.execute(job, planner.chart(job, found, plan))
