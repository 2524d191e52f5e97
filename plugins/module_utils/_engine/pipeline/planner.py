"""The one planner: from a snapshot to the rules' plan, and from that plan to the steps that carry it out."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..config.needs import Need
from ..config.options import Settings
from ..model.plans import Plan
from ..model.sessions import Snapshot
from ..rules.retention import planning
from ..rules.space import strategy, urgency
from ..rules.space.rotation import BackupPlan
from ..runtime import compacted, survey
from ..runtime.job import Job, OpenedJob
from ..runtime.survey import Survey
from ..runtime.upkeep import regular
from ..steps.step import Situation, Stage, Step
from ..store.db.connection import Connection
from ..store.hermes import transcripts
from ..store.hermes.transcripts import Files
from ..store.system import files, hazards
from . import order
from .debts import wants_dead_words_gone
from .executor import Course

Rules = Callable[[Snapshot, Settings, float], Plan]


def decide(job: OpenedJob, connection: Connection, rules: Rules, measured: Survey | None = None) -> tuple[Survey, Plan]:
    """Plan on the cheap snapshot first. Messages are read only if the plan turns out to depend on them."""
    found = measured or survey.take(job, connection)
    plan = rules(found.snapshot, job.settings, job.now)
    if candidates := planning.slim_candidates(plan.kept, job.now):
        from ..steps.rows import slim

        found = found._replace(
            snapshot=replace(found.snapshot, bulky=slim.savings(job.settings, connection, found.schema, candidates))
        )
    removing_orphans = job.settings.orphans == "remove"
    by_size = job.settings.max_size is not None
    if plan.delete or plan.copy or found.snapshot.bulky or by_size or (removing_orphans and found.snapshot.orphans):
        due = {name for fate in plan.delete for name in fate.conversation.ids} | found.snapshot.bulky.keys()
        guards = found.snapshot.guards
        found = found if measured else survey.measured(job, found, connection, None if by_size else due)
        if by_size or found.snapshot.bulky or found.snapshot.guards != guards:
            del plan  # two would not fit in memory together, for very many sessions
            plan = rules(found.snapshot, job.settings, job.now)
    if removing_orphans:
        from ..rules.retention import orphans

        plan = plan._replace(
            orphans=orphans.removable(
                survey.leftovers(job.store, connection, found), found.snapshot, job.settings, job.now
            )
        )
    if job.needs(Need.UPKEEP):
        found, plan = _with_trims(job, connection, found, plan)
        if found.schema.runtime.known:
            from ..runtime import tombstones

            plan = tombstones.added_to(plan, job, connection, found)
    return found, permitted(job, found, plan)


def permitted(job: OpenedJob, found: Survey, plan: Plan) -> Plan:
    if job.approved:
        from ..rules.retention.narrowing import narrowed

        plan = narrowed(plan, found.snapshot, job.approved.covers, job.approved.now)
    return plan if job.is_clock_believed else planning.only_with_an_archive(plan)


def _with_trims(job: OpenedJob, connection: Connection, found: Survey, plan: Plan) -> tuple[Survey, Plan]:
    having = compacted.count(job, connection, found)
    if job.settings.compacted_copies != "remove" or not having:
        return found, plan
    fates = compacted.removable(job, connection, found, plan, having)
    if fates and not found.snapshot.sizes:  # measuring can find further reasons to spare one
        found = survey.measured(job, found, connection, having)
        fates = compacted.removable(job, connection, found, plan, having)
    return found, plan._replace(trim=tuple(compacted.trims(connection, found.schema, fates, having)))


def chart(
    job: OpenedJob, found: Survey, plan: Plan, files_of: Files | None = None, first: Sequence[Step] = ()
) -> Course:
    """The steps for a plan, after the command's own `first` ones, fitted to the store's disk and holders.

    Raises Refusal where writing would be unsafe.
    """
    shrunk = (*plan.slim, *(each.fate for each in plan.trim))
    job.outcome.unarchived = [name for fate in shrunk if not fate.archive for name in fate.conversation.ids]
    situation = Situation(job, found, plan, _files(job, found, plan) if files_of is None else files_of)
    work = [[] if entry.follows_method else list(entry.plan(situation)) for entry in order.STEPS]
    steps = [*first, *(step for planned in work for step in planned)]
    if _may_write(situation, steps):
        from . import fitting

        situation = situation._replace(method=fitting.choose_method(situation, steps))
    else:
        unsafe = hazards.around(job.store, job.holders, job.settings.allow_shared_mount)
        job.warn(*(f"writing would be refused: {hazard}" for hazard in unsafe))
    if regular.is_due(job) and not (
        situation.method and situation.method.backup and not situation.method.backup.reused
    ):
        situation = situation._replace(regular_backup=_regular_backup(job, found))
    steps = [
        step
        for entry, planned in zip(order.STEPS, work)
        for step in (entry.plan(situation) if entry.follows_method else planned)
    ]
    return Course((*first, *steps), situation)


def _regular_backup(job: OpenedJob, found: Survey) -> BackupPlan:
    from ..steps.copies import backup

    intended = backup.intend(job, found.pages, covering=math.inf)
    strategy.require_room({"backup": intended.room}, job.places.disks())
    return intended


def _files(job: Job, found: Survey, plan: Plan) -> Files:
    return files_by_session(job, found) if plan.removing or plan.copy or plan.slim else {}


def files_by_session(job: Job, found: Survey) -> Files:
    from ..store.hermes import spill

    owned = dict(ChainMap(*transcripts.by_session(job.store, found.snapshot.sessions)))
    for file, sessions in sorted(
        job.read(lambda connection: spill.sessions_by_file(connection, found.schema, job.store)).items()
    ):
        for name in sessions:
            owned[name] = [*owned.get(name, ()), file]
    return owned


def _may_write(situation: Situation, steps: list[Step]) -> bool:
    """A quick look, so that a run with nothing to do need not load the rest of the engine."""
    job = situation.job
    if any(step.stage is Stage.ROWS for step in steps) or situation.plan.copy or job.settings.verify_terms:
        return True
    large_wal = files.size_of(job.store.path + "-wal") > urgency.NOTICE_BYTES
    reclaimable = (
        job.owed.pending
        or strategy.is_bloated(situation.found.pages, job.given_back)
        or wants_dead_words_gone(job)
        or large_wal
        or job.needs(Need.SMALL_GAINS)
    )
    wanted = job.settings.vacuum == "always" or (job.settings.vacuum == "auto" and reclaimable)
    return bool(wanted or job.owed.pending_files or job.owed.pending_spill)
