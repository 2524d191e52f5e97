"""The hermes_erase command: remove conversations from the store and from our copies, and make no new copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...config.options import Settings
from ...model.enums import ORPHANS, Action
from ...model.errors import EngineError
from ...model.plain import ABSENT, Json
from ...model.plans import Plan
from ...model.reasons import Reason
from ...model.units import some
from ...pipeline import executor, planner
from ...rules.retention import conversations, orphans, planning
from ...runtime import survey
from ...runtime.copies.archived import Archived
from ...runtime.health import soundness
from ...runtime.job import Job, OpenedJob
from ...runtime.survey import Survey
from ...steps.copies import memory_index, remove_archive_records
from ...steps.erase.remember import Remember, Withdraw
from ...steps.erase.scrub import Scrub, ScrubBackup, ScrubExport, ScrubSetAside
from ...steps.erase.snapshots import ReplaceSnapshots
from ...steps.erase.unroute import Unroute
from ...steps.step import Step
from ...store.backup import rewrite
from ...store.db.connection import Connection
from ...store.hermes.repeats import Erased
from . import verdict, work_to_do
from .copies import Copies
from .proof import Prover
from .selection import Selection, select


class Erasure(NamedTuple):
    found: Survey
    plan: Plan
    selection: Selection
    protected: dict[str, Reason]  # those of the chosen that stay
    unrouting: tuple[Step, ...] = ()


def erase(job: OpenedJob) -> None:
    job.places.require_present()
    job.progress("plan")
    outcome, shelved, copies = job.outcome, Archived(job), Copies(job)
    erasure = job.read(lambda connection: _plan(job, connection, shelved, copies))
    selection, protected = erasure.selection, erasure.protected
    job.warn(*planning.unchecked_match(job.settings, erasure.found.snapshot))
    if selection.unfilterable:
        job.warn(
            f"the sessions {some(sorted(selection.unfilterable))} have lost their user, title and settings, so the "
            "filters cannot select them. If one is meant too, erase it with ids."
        )
    soundness.require(job)
    proof = Prover(job, selection, _erased(erasure), shelved, copies)
    failed: dict[str, EngineError] = {}
    work = work_to_do.plan(job, erasure.found, erasure.plan, selection, _erased(erasure), shelved, copies, proof)
    scrubbing = [each.path for each in _scrubs(job.settings, erasure, copies, proof, {})]
    proof.log_forecast(
        {*work.rewritten, *scrubbing},
        work.removed,
        {
            "scrubbed": sorted({*scrubbing, *proof.scrubbed_before_a_kill}),
            "erased": sorted({*work.ids, *proof.killed.get("erased", ())}),
        },
    )
    gone = _from_the_store(job, erasure, copies, work.steps)
    gone |= _strike(job, shelved, selection.chosen, protected)
    erased = _erased(erasure)
    executor.execute(job, executor.Course(memory_index.forgetting(job, erased.ids, selection.known.keys())))
    executor.execute(job, executor.Course(_scrubs(job.settings, erasure, copies, proof, failed)))
    replaced = _from_the_remote(job, copies, erased, proof)
    gone.update(outcome.ids.pop(Action.ERASED, ()), erased.ids & set(proof.killed.get("erased", ())))
    outcome.by_rule.clear()
    outcome.note(Action.ERASED, gone, "match")
    outcome.spared.update(protected.values())
    outcome.details.protected = protected
    outcome.details.planned = {Action.ERASED: sorted(erased.ids)} if job.settings.planning else ABSENT
    if scrubbed := {*(outcome.details.scrubbed or ()), *proof.scrubbed_before_a_kill} - failed.keys():
        outcome.details.scrubbed = sorted(scrubbed)
    proof.conclude({*scrubbed, *replaced}, is_done=not (protected or failed or shelved.damaged))
    verdict.warn_of_what_is_left(job)
    verdict.require_done(job, shelved, protected, failed)


def _erased(erasure: Erasure) -> Erased:
    going, known = erasure.selection.chosen - erasure.protected.keys(), erasure.selection.known
    keys = {each.session_key or "" for name, each in known.items() if name in going}
    return Erased(going, keys - {each.session_key or "" for name, each in known.items() if name not in going} - {""})


def _plan(job: OpenedJob, connection: Connection, shelved: Archived, copies: Copies) -> Erasure:
    found = survey.measured(job, survey.take(job, connection), connection)
    selection = select(job, found, shelved, copies)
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
    unplanned = _not_in_the_plan(job, selection)
    chosen, held = selection.chosen - unplanned, selection.held
    plan = planning.plan_erase(found.snapshot, job.settings, job.now, chosen - held)
    leftovers = survey.leftovers(job.store, connection, found, tombstones=True)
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
        {
            **dict.fromkeys(staying, Reason.ORPHAN_IN_USE),
            **protected,
            **dict.fromkeys(unplanned, Reason.NOT_PLANNED),
            **dict.fromkeys(held, Reason.HELD),
        },
    )


def _not_in_the_plan(job: Job, selection: Selection) -> set[str]:
    """Nor is a conversation that has gone on since the preview."""
    previewed = job.approved.now if job.approved else math.inf
    return {
        name
        for name in selection.chosen
        if not job.allows(Action.ERASED, [name]) or selection.last_active.get(name, 0.0) > previewed
    }


def _from_the_store(job: OpenedJob, erasure: Erasure, copies: Copies, first: Sequence[Step]) -> set[str]:
    """Returns what went, and adds to the protected what did not."""
    earlier = job.erasures.times
    course = planner.chart(job, erasure.found, erasure.plan, first=first)
    remember = _remembering(erasure, copies, set(earlier))
    executor.execute(job, course._replace(steps=(remember, *erasure.unrouting, *course.steps)))
    gone = {*job.outcome.ids.pop(Action.PRUNED, ()), *job.outcome.ids.pop(ORPHANS, ())}
    stayed = {name for fate in erasure.plan.removing for name in fate.conversation.ids} - gone
    if stayed:
        erasure.protected.update(dict.fromkeys(stayed, Reason.CHANGED))
        executor.execute(job, executor.Course([Withdraw(sorted(stayed))]))
    return gone


def _remembering(erasure: Erasure, copies: Copies, recorded: set[str]) -> Remember:
    chosen, known, last_active = erasure.selection.chosen, erasure.selection.known, erasure.selection.last_active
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
    times = {name: last_active.get(name, 0.0) for name in sorted(going)}
    spared = conversations.group({name: each for name, each in known.items() if name not in going})
    return Remember(times, spared, bool((going - recorded) & {*known, *copies.ids}), described)


def _strike(job: OpenedJob, shelved: Archived, chosen: set[str], protected: dict[str, Reason]) -> set[str]:
    def going(entry: Json) -> bool:
        return not chosen.isdisjoint(entry["ids"]) and protected.keys().isdisjoint(entry["ids"])

    step = remove_archive_records.Strike(
        remove_archive_records.cuts_in(shelved.damaged.append, shelved.own, going),
        going,
        Action.ERASED,
        "match",
        shelved.damaged.append,
    )
    executor.execute(job, executor.Course([step]))
    return set(job.outcome.ids.pop(Action.ERASED))


def _scrubs(
    settings: Settings, erasure: Erasure, copies: Copies, proof: Prover, failed: dict[str, EngineError]
) -> list[Scrub]:
    """`failed` gains why some copies cannot be changed."""
    if settings.copies != "erase":
        return []
    erased, steps = _erased(erasure), list[Scrub]()
    going, with_text = set(erased.ids), {hit.path for hit in proof.hits if hit.is_theirs}
    for backup in copies.own_backups:
        if backup.path not in copies.backups:
            failed[backup.path] = EngineError("it cannot be read")
            continue
        # Rows that were deleted before a backup was taken can linger in its free pages and its search index.
        may_linger = (backup.taken >= proof.began or backup.path in with_text) and not rewrite.is_scrubbed(backup.path)
        if (ids := copies.backups[backup.path].ids & going) or may_linger:
            steps.append(ScrubBackup(backup.path, ids, failed.__setitem__, erased))
    steps += (ScrubSetAside(path, set(), failed.__setitem__, erased) for path in proof.cleanable)
    for file in copies.exports:
        if digests := file.documents_of(going) - file.documents_of(erasure.selection.chosen - going):
            ids = {name for digest in digests for name in file.ids[digest]} & going
            steps.append(ScrubExport(file.path, ids, failed.__setitem__, digests))
        if file.unplaced & going:
            failed[file.path] = EngineError("it does not show which of its lines is theirs")
    return steps


def _from_the_remote(job: OpenedJob, copies: Copies, erased: Erased, proof: Prover) -> list[str]:
    """Returns the names of the snapshots that were replaced."""
    is_due = proof.replaceable or proof.killed or job.outcome.changed
    if job.settings.copies == "erase" and copies.snapshots is not None and erased.ids and is_due:
        step = ReplaceSnapshots(proof.replaceable, erased, proof.with_text, partial(setattr, proof, "remote_failure"))
        executor.execute(job, executor.Course([step]))
    return [each.name for each in proof.replaceable]
