"""The commands that apply retention or give space back, each with its own rules."""

from __future__ import annotations

import heapq
from functools import partial

from ..config.needs import Need
from ..config.options import Settings
from ..model.errors import TooMany
from ..model.plans import Plan
from ..model.sessions import Snapshot
from ..model.units import MIB, iso
from ..pipeline import executor, planner
from ..rules.retention import planning
from ..runtime.job import Job, OpenedJob
from . import advice

_WORTH_A_THREAD, _EXAMPLES = 32 * MIB, 3


def maintain(job: OpenedJob) -> None:
    _run(job, planning.plan_maintain)


def close(job: OpenedJob) -> None:
    _run(job, planning.plan_close)


def prune(job: OpenedJob) -> None:
    _run(job, planning.plan_prune)


def archive(job: OpenedJob) -> None:
    _run(job, planning.plan_archive)


def vacuum(job: OpenedJob) -> None:
    _run(job, planning.plan_nothing)


def _run(job: OpenedJob, rules: planner.Rules) -> None:
    try:
        _plan_and_execute(job, partial(_checking_early, job, rules))
    finally:
        if job.findings.early_check:
            job.findings.early_check.close()


def _checking_early(job: Job, rules: planner.Rules, snapshot: Snapshot, settings: Settings, now: float) -> Plan:
    """The first plan that deletes shows that the store will have to be checked."""
    plan = rules(snapshot, settings, now)
    if (
        plan.delete
        and not job.findings.early_check
        and job.outcome.bytes_before > _WORTH_A_THREAD
        and not job.holders.held
    ):
        from ..runtime.health.early_check import EarlyCheck

        job.findings.early_check = EarlyCheck(job.store)
    return plan


def _plan_and_execute(job: OpenedJob, rules: planner.Rules) -> None:
    job.progress("plan")
    found, plan = job.read(lambda connection: planner.decide(job, connection, rules))
    job.warn(*plan.warnings)
    advice.give(job, found, plan)
    if job.needs(Need.UPKEEP):
        advice.on_the_policy(job, found, plan)
    if job.request.circumstances.wants_text:
        going = heapq.nlargest(
            _EXAMPLES,
            (fate.conversation for fate in plan.delete if not fate.sensitive),
            key=lambda each: (bool(each.newest("title")), each.last_active),
        )
        job.outcome.details.examples = [
            {"id": each.id, "title": each.newest("title"), "last_active": iso(each.last_active)} for each in going
        ]
    if job.request.circumstances.wants_diff:
        described = {
            name: f"{iso(each.last_active)[:10]}, {each.newest('source')}, "
            f"{each.total('messages')} messages, by {fate.rule}"
            for fate in plan.delete
            for each in [fate.conversation]
            for name in each.ids
        }
        job.outcome.details.described = dict(sorted(described.items())[: job.settings.id_limit])
    for fate in plan.kept:
        if fate.reason:
            job.outcome.spare(fate.conversation, fate.reason)
    try:
        planning.check_delete_limit(plan, found.snapshot, job.settings)
    except TooMany:
        job.outcome.details.due = sum(len(fate.conversation.members) for fate in plan.delete)
        raise
    executor.execute(job, planner.chart(job, found, plan))
