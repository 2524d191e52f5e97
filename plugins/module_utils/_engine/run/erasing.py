"""The hermes_erase command: remove conversations from the store and from our archives, and make no new copy."""

from __future__ import annotations

import sqlite3
from dataclasses import replace

from ..errors import StoreError
from ..model import Json, Plan
from ..rules import conversations, matching, planning
from ..rules.lineage import Lineage
from ..store import files
from . import advice, copies, dreaming, orphans, pipeline, survey
from .catalog import Catalog
from .job import Job
from .survey import Survey

_RELEASED_BY = {
    "held": "lift the hold",
    "hidden": "set include_archived: true",
    "open": "close them with hermes_close",
    "pinned": "unpin them",
    "recent": "lower min_idle",
    "restored": "set restore_grace: 0",
    "routed": "send /new in that chat",
    "unfinished_turn": "resume them in Hermes and settle the unfinished turn",
    "routes_unknown": "repair the gateway's routes",
    **dict.fromkeys(
        ("undated", "ledger", "unknown_reference", "external_media", "unreadable_id", "too_large", "keyed"), "delete them in Hermes"
    ),
}


def erase(job: Job) -> None:
    job.settings = replace(job.settings, backup=False, archive=False, vacuum="auto")
    outcome, catalog = job.outcome, Catalog(job)
    job.progress("plan")
    found, plan, chosen, protected = job.read(lambda connection: _plan(job, connection, catalog))
    job.warn(*planning.unchecked_match(job.settings, found.snapshot))
    pipeline.execute(job, found, plan)
    gone = {*outcome.ids.pop("pruned", ()), *outcome.ids.pop("orphans", ())}
    protected.update((name, "changed") for fate in plan.removing for name in fate.conversation.ids if name not in gone)
    gone |= catalog.strike(lambda entry: not chosen.isdisjoint(entry["ids"]) and protected.keys().isdisjoint(entry["ids"]))
    dreaming.forget(job, gone)
    outcome.by_rule.clear()
    outcome.note("erased", gone, "match")
    outcome.spared.update(protected.values())
    outcome.details["protected"] = protected
    _list_other_copies(job, chosen)
    if protected:
        names = advice.some([f"{name} ({reason})" for name, reason in sorted(protected.items())])
        steps = sorted({_RELEASED_BY.get(reason, "wait until Hermes is done with them") for reason in protected.values()})
        raise StoreError(f"these matching sessions are protected and remain: {names}", f"Erase again after you {' and '.join(steps)}")
    for problem in catalog.damaged:
        raise StoreError(f"{problem.cause}, and it may still hold the text", "Remove that file, or put back a good copy and erase again")
    _require_scrubbed(job)


def _plan(job: Job, connection: sqlite3.Connection, catalog: Catalog) -> tuple[Survey, Plan, set[str], dict[str, str]]:
    """Also returns every session that carries the text, and those of them that are protected, with the reason."""
    found = survey.measured(survey.take(job, connection), connection)
    snapshot, match = found.snapshot, job.settings.match or {}
    lineage, matched = Lineage(), set(match["ids"]) if match.keys() == {"ids"} else set()
    everywhere = ((each, snapshot.missing) for each in conversations.group(snapshot.sessions))
    for conversation, missing in (*everywhere, *((each.conversation, each.missing) for each in catalog)):
        lineage.add(conversation)
        # A merged session answers to its originals' ids, but matching that way must not take its other originals along.
        itself = conversation._replace(members=tuple(member._replace(merged_from=()) for member in conversation.members))
        if matching.selects(match, itself, snapshot.profile, missing, any_member=True):
            matched.update(conversation.ids)
    catalog.add_to(lineage)
    chosen = lineage.carrying_text_of(matched)
    held = catalog.held(found) & chosen
    plan = planning.plan_erase(snapshot, job.settings, job.now, chosen - held)
    leftovers = orphans.leftovers(job, connection, found, tombstones=True)
    plan.orphans = [
        fate._replace(archive=False) for fate in orphans.removable(job, found, leftovers) if fate.conversation.id in chosen - held
    ]
    staying = (leftovers.keys() & chosen).difference(fate.conversation.id for fate in plan.orphans)
    protected = {name: str(fate.reason) for fate in plan.kept for name in fate.conversation.ids}
    return found, plan, chosen, {**dict.fromkeys(staying, "recent, routed or held"), **protected, **dict.fromkeys(held, "held")}


def _require_scrubbed(job: Job) -> None:
    details = job.outcome.details
    method = details.get("strategy", {}).get("vacuum")
    if method == "skipped" or details.get("wal", {}).get("busy") or details.get("complete") is False:
        raise StoreError("the rows are gone, but their bytes may remain in the file or its WAL", "Follow the warning, then erase again")
    if method == "incremental":
        job.warn(
            "a full VACUUM did not fit, so stray copies that Hermes left inside pages may remain. Run hermes_vacuum with Hermes stopped."
        )


def _list_other_copies(job: Job, ids: set[str]) -> None:
    store = job.store
    theirs = [
        store.file("backups", name) for name in files.names_in(store.file("backups")) if not name.startswith(("hermes-sessions-", "."))
    ]
    theirs += [
        store.file(name)
        for name in files.names_in(store.folder)
        if name.startswith(("state-snapshots", "state.db.malformed", "state.db.corrupt"))
    ]
    held: Json = {
        "backups": copies.backups_holding(job, ids, job.settings.match),
        "exports": copies.exports_holding(job, ids),
        "unchecked": theirs,
    }
    job.outcome.details["still_held_by"] = held
    paths = [each["path"] for each in held["backups"]] + held["exports"] + held["unchecked"]
    if paths:
        job.warn(f"the text is, or may be, still in {advice.some(paths)}. Remove them to finish.")
