"""The hermes_erase command: remove conversations from the store and from our archives, and make no new copy."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..model.enums import Action, VacuumMethod
from ..model.errors import StoreError
from ..model.plain import Json
from ..model.plans import Plan
from ..model.reasons import Reason
from ..model.results import StillHeld
from ..model.sessions import Snapshot
from ..model.units import some
from ..pipeline import executor, planner
from ..rules.retention import conversations, matching, orphans, planning
from ..rules.retention.lineage import Lineage
from ..runtime import other_copies, soundness, survey
from ..runtime.catalog import Catalog
from ..runtime.job import Job
from ..runtime.outcome import ORPHANS
from ..runtime.survey import Survey
from ..steps.copies import memory_index, strike
from ..store.db.connection import Connection
from ..store.system import files

_NOT_OURS = (
    Reason.UNDATED,
    Reason.LEDGER,
    Reason.UNKNOWN_REFERENCE,
    Reason.EXTERNAL_MEDIA,
    Reason.UNREADABLE_ID,
    Reason.TOO_LARGE,
    Reason.KEYED,
)
_RELEASED_BY = {
    Reason.HELD: "lift the hold",
    Reason.HIDDEN: "set include_archived: true",
    Reason.OPEN: "close them with hermes_close",
    Reason.PINNED: "unpin them",
    Reason.RECENT: "lower min_idle",
    Reason.RESTORED: "set restore_grace: 0",
    Reason.ROUTED: "send /new in that chat",
    Reason.UNFINISHED_TURN: "resume them in Hermes and settle the unfinished turn",
    Reason.ROUTES_UNKNOWN: "repair the gateway's routes",
    **dict.fromkeys(_NOT_OURS, "delete them in Hermes"),
}


class Erasure(NamedTuple):
    found: Survey
    plan: Plan
    chosen: set[str]  # every session that carries the text
    protected: dict[str, Reason]  # those of them that stay


def erase(job: Job) -> None:
    job.settings = replace(job.settings, backup=False, archive=False, vacuum="auto")
    job.places.require_present()
    outcome, catalog = job.outcome, Catalog(job)
    job.progress("plan")
    found, plan, chosen, protected = job.read(lambda connection: _plan(job, connection, catalog))
    job.warn(*planning.unchecked_match(job.settings, found.snapshot))
    soundness.require(job)
    executor.execute(job, planner.chart(job, found, plan))
    gone = {*outcome.ids.pop(Action.PRUNED, ()), *outcome.ids.pop(ORPHANS, ())}
    protected.update(
        (name, Reason.CHANGED) for fate in plan.removing for name in fate.conversation.ids if name not in gone
    )
    gone |= _strike(job, catalog, chosen, protected)
    executor.execute(job, executor.Course(memory_index.forgetting(job, gone)))
    outcome.by_rule.clear()
    outcome.note(Action.ERASED, gone, "match")
    outcome.spared.update(protected.values())
    outcome.details.protected = protected
    _list_other_copies(job, chosen)
    _require_done(job, catalog, protected)


def _plan(job: Job, connection: Connection, catalog: Catalog) -> Erasure:
    found = survey.measured(survey.take(job, connection), connection)
    chosen = _carrying_the_text(job, found.snapshot, catalog)
    held = catalog.held(found) & chosen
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
        chosen,
        {**dict.fromkeys(staying, Reason.ORPHAN_IN_USE), **protected, **dict.fromkeys(held, Reason.HELD)},
    )


def _carrying_the_text(job: Job, snapshot: Snapshot, catalog: Catalog) -> set[str]:
    match = job.settings.match or {}
    lineage, matched = Lineage(), set(match["ids"]) if match.keys() == {"ids"} else set()
    everywhere = ((each, snapshot.missing) for each in conversations.group(snapshot.sessions))
    for conversation, missing in (*everywhere, *((each.conversation, each.missing) for each in catalog)):
        lineage.add(conversation)
        # A merged session answers to its originals' ids, but matching that way must not take its other originals along.
        itself = conversation._replace(
            members=tuple(member._replace(merged_from=()) for member in conversation.members)
        )
        if matching.selects(match, itself, snapshot.profile, missing, any_member=True):
            matched.update(conversation.ids)
    return catalog.add_to(lineage).carrying_text_of(matched)


def _strike(job: Job, catalog: Catalog, chosen: set[str], protected: dict[str, Reason]) -> set[str]:
    def going(entry: Json) -> bool:
        return not chosen.isdisjoint(entry["ids"]) and protected.keys().isdisjoint(entry["ids"])

    step = strike.Strike(
        strike.cuts_in(catalog, catalog.archives, going), going, Action.ERASED, "match", catalog.damaged.append
    )
    executor.execute(job, executor.Course([step]))
    return set(job.outcome.ids.pop(Action.ERASED))


def _require_done(job: Job, catalog: Catalog, protected: dict[str, Reason]) -> None:
    if protected:
        names = some([f"{name} ({reason})" for name, reason in sorted(protected.items())])
        steps = sorted(
            {_RELEASED_BY.get(reason, "wait until Hermes is done with them") for reason in protected.values()}
        )
        raise StoreError(
            f"these matching sessions are protected and remain: {names}", f"Erase again after you {' and '.join(steps)}"
        )
    for problem in catalog.damaged:
        raise StoreError(
            f"{problem.cause}, and it may still hold the text",
            "Remove that file, or put back a good copy and erase again",
        )
    details = job.outcome.details
    method = details.strategy.vacuum if details.strategy else VacuumMethod.NONE
    if method is VacuumMethod.SKIPPED or (details.wal and details.wal.busy) or details.complete is False:
        raise StoreError(
            "the rows are gone, but their bytes may remain in the file or its WAL",
            "Follow the warning, then erase again",
        )
    if method is VacuumMethod.INCREMENTAL:
        job.warn(
            "a full VACUUM did not fit, so stray copies that Hermes left inside pages may remain. "
            "Run hermes_vacuum with Hermes stopped."
        )


def _list_other_copies(job: Job, ids: set[str]) -> None:
    store = job.store
    theirs = [
        store.file("backups", name)
        for name in files.names_in(store.file("backups"))
        if not name.startswith(("hermes-sessions-", "."))
    ]
    beside = ("state-snapshots", "state.db.malformed", "state.db.corrupt")
    theirs += [store.file(name) for name in files.names_in(store.folder) if name.startswith(beside)]
    held = StillHeld(
        other_copies.backups_holding(job, ids, job.settings.match), other_copies.exports_holding(job, ids), theirs
    )
    job.outcome.details.still_held_by = held
    if paths := [each.path for each in held.backups] + held.exports + held.unchecked:
        job.warn(f"the text is, or may be, still in {some(paths)}. Remove them to finish.")
