"""The hermes_erase command: remove conversations from the store and from our copies, and make no new copy."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from ...model.enums import ORPHANS, Action
from ...model.errors import EngineError
from ...model.plain import Json
from ...model.plans import Plan
from ...model.reasons import Reason
from ...pipeline import executor, planner
from ...rules.retention import conversations, orphans, planning
from ...runtime import survey
from ...runtime.copies.catalog import Catalog
from ...runtime.health import soundness
from ...runtime.job import Job
from ...runtime.survey import Survey
from ...steps.copies import memory_index, remove_archive_records
from ...steps.erase.remember import Remember, Withdraw
from ...steps.erase.scrub import ScrubBackup, ScrubExport
from ...steps.erase.unroute import Unroute
from ...steps.step import Step
from ...store.backup import rewrite
from ...store.db.connection import Connection
from . import verdict
from .copies import Copies
from .selection import Selection, select


class Erasure(NamedTuple):
    found: Survey
    plan: Plan
    selection: Selection
    protected: dict[str, Reason]  # those of the chosen that stay
    unrouting: tuple[Step, ...] = ()


def erase(job: Job) -> None:
    job.settings = replace(job.settings, backup=False, archive=False, vacuum="auto", punch_holes=False)
    job.places.require_present()
    job.progress("plan")
    outcome, catalog, copies = job.outcome, Catalog(job), Copies(job)
    erasure = job.read(lambda connection: _plan(job, connection, catalog, copies))
    selection, protected = erasure.selection, erasure.protected
    job.warn(*planning.unchecked_match(job.settings, erasure.found.snapshot))
    soundness.require(job)
    gone = _from_the_store(job, erasure, copies)
    gone |= _strike(job, catalog, selection.chosen, protected)
    going = selection.chosen - protected.keys()
    executor.execute(job, executor.Course(memory_index.forgetting(job, going)))
    failed = _from_the_copies(job, copies, selection, going) if job.settings.copies == "erase" else {}
    gone.update(outcome.ids.pop(Action.ERASED, ()))
    outcome.by_rule.clear()
    outcome.note(Action.ERASED, gone, "match")
    outcome.spared.update(protected.values())
    outcome.details.protected = protected
    verdict.name_copies(job, copies, selection, going)
    verdict.require_done(job, catalog, protected, failed)


def _plan(job: Job, connection: Connection, catalog: Catalog, copies: Copies) -> Erasure:
    found = survey.measured(job, survey.take(job, connection), connection)
    selection = select(job, found, catalog, copies)
    erasure = _plan_for(job, connection, found, selection)
    reasons = found.snapshot.guards.reasons
    routed = {name for name in erasure.protected if reasons.get(name) is Reason.ROUTED}
    # The preview of a run that stops the services shows what it will do once they are stopped.
    no_gateway = not job.holders.held or job.request.circumstances.services_will_stop
    if not (routed and job.settings.include_open and no_gateway and found.snapshot.guards.routes_known):
        return erasure
    with job.guards.overlooking_own_routes():
        found = survey.measured(job, survey.take(job, connection), connection)
    erasure = _plan_for(job, connection, found, selection)
    freed = [fate.conversation for fate in erasure.plan.removing if not routed.isdisjoint(fate.conversation.ids)]
    return erasure._replace(unrouting=(Unroute(freed),) if freed else ())


def _plan_for(job: Job, connection: Connection, found: Survey, selection: Selection) -> Erasure:
    chosen, held = selection.chosen, selection.held
    plan = planning.plan_erase(found.snapshot, job.settings, job.now, chosen - held)
    leftovers = survey.leftovers(job, connection, found, tombstones=True)
    removable = orphans.removable(leftovers, found.snapshot, job.settings, job.now)
    plan = plan._replace(
        orphans=tuple(fate._replace(archive=False) for fate in removable if fate.conversation.id in chosen - held)
    )
    staying = (leftovers.keys() & chosen).difference(fate.conversation.id for fate in plan.orphans)
    protected = {name: fate.reason for fate in plan.kept for name in fate.conversation.ids if fate.reason}
    return Erasure(
        found,
        plan,
        selection,
        {**dict.fromkeys(staying, Reason.ORPHAN_IN_USE), **protected, **dict.fromkeys(held, Reason.HELD)},
    )


def _from_the_store(job: Job, erasure: Erasure, copies: Copies) -> set[str]:
    """Returns what went, and adds to the protected what did not."""
    earlier = job.erasures.times
    course = planner.chart(job, erasure.found, erasure.plan)
    remember = _remembering(job, erasure, copies, set(earlier))
    executor.execute(job, course._replace(steps=(remember, *erasure.unrouting, *course.steps)))
    gone = {*job.outcome.ids.pop(Action.PRUNED, ()), *job.outcome.ids.pop(ORPHANS, ())}
    stayed = {name for fate in erasure.plan.removing for name in fate.conversation.ids} - gone
    if stayed:
        erasure.protected.update(dict.fromkeys(stayed, Reason.CHANGED))
        executor.execute(job, executor.Course([Withdraw(sorted(stayed))]))
    return gone


def _remembering(job: Job, erasure: Erasure, copies: Copies, recorded: set[str]) -> Step:
    chosen, _held, known, last_active = erasure.selection
    going = chosen - erasure.protected.keys()
    described = {
        file.path: {
            digest: tuple(known[name] for name in sorted(file.ids[digest]) if name in known)
            for digest in digests
            if not file.ids[digest].isdisjoint(known)
        }
        for file in copies.exports
        if (digests := file.documents_of(going) - file.described.keys())
    }
    times = {name: max(job.now, last_active.get(name, 0.0)) for name in sorted(going)}
    spared = conversations.group({name: each for name, each in known.items() if name not in going})
    return Remember(times, spared, bool((going - recorded) & {*known, *copies.ids}), described)


def _strike(job: Job, catalog: Catalog, chosen: set[str], protected: dict[str, Reason]) -> set[str]:
    def going(entry: Json) -> bool:
        return not chosen.isdisjoint(entry["ids"]) and protected.keys().isdisjoint(entry["ids"])

    step = remove_archive_records.Strike(
        remove_archive_records.cuts_in(catalog, catalog.own, going),
        going,
        Action.ERASED,
        "match",
        catalog.damaged.append,
    )
    executor.execute(job, executor.Course([step]))
    return set(job.outcome.ids.pop(Action.ERASED))


def _from_the_copies(job: Job, copies: Copies, selection: Selection, going: set[str]) -> dict[str, EngineError]:
    """Returns why some could not be changed."""
    failed = dict.fromkeys(copies.unread_backups, EngineError("it cannot be read"))
    # Rows that were deleted before a backup was taken can linger in its free pages and its search index.
    began = min((selection.known[name].started_at or 0.0 for name in going & selection.known.keys()), default=math.inf)
    steps: list[Step] = [
        ScrubBackup(backup.path, ids & going, failed.__setitem__)
        for backup, _sightings, ids in copies.backups
        if ids & going or (backup.taken >= began and not rewrite.is_scrubbed(backup.path))
    ]
    for file in copies.exports:
        staying = file.documents_of(selection.chosen - going)
        if digests := file.documents_of(going) - staying:
            ids = {name for digest in digests for name in file.ids[digest]} & going
            steps.append(ScrubExport(file.path, ids, failed.__setitem__, digests))
        if file.unplaced & going:
            failed[file.path] = EngineError("it does not show which of its lines is theirs")
    executor.execute(job, executor.Course(steps))
    return failed
