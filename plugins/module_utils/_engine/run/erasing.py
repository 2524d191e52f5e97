"""The hermes_erase command: remove conversations from the store and from our archives, and make no new copy."""

from __future__ import annotations

from dataclasses import replace

from ..errors import StoreError
from ..model import Json
from ..rules import matching, planning
from ..store import files
from . import advice, copies, dreaming, pipeline
from .catalog import Catalog, Listed
from .job import Job


def erase(job: Job) -> None:
    job.settings = replace(job.settings, backup=False, archive=False, vacuum="auto")
    outcome, match = job.outcome, job.settings.match or {}
    found, plan = pipeline.carry_out(job, planning.plan_erase)
    gone = set(outcome.ids.pop("pruned", ()))
    protected = {name: str(fate.reason) for fate in plan.kept if fate.reason != "not_selected" for name in fate.conversation.ids}
    protected.update((name, "changed") for fate in plan.delete for name in fate.conversation.ids if name not in gone)

    def is_chosen(listed: Listed) -> bool:
        return matching.selects(match, listed.conversation, job.store.profile, listed.missing, any_member=True)

    catalog = Catalog(job)
    chosen, held = catalog.spread(gone, is_chosen), catalog.held(found)
    protected.update(dict.fromkeys(chosen & held, "held"))
    gone |= catalog.strike(lambda entry: not chosen.isdisjoint(entry["ids"]) and protected.keys().isdisjoint(entry["ids"]))
    dreaming.forget(job, gone)
    outcome.by_rule.clear()
    outcome.note("erased", gone, "match")
    outcome.details["protected"] = protected
    _list_other_copies(job, gone | chosen | set(match.get("ids", ())))
    if protected:
        names = advice.some([f"{name} ({reason})" for name, reason in sorted(protected.items())])
        raise StoreError(f"these matching sessions are protected and remain: {names}", "End, unpin or release them, then erase again")
    for problem in catalog.damaged:
        raise StoreError(f"{problem.cause}, and it may still hold the text", "Remove that file, or put back a good copy and erase again")
    _require_scrubbed(job)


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
    theirs = [
        job.store.file("backups", name)
        for name in files.names_in(job.store.file("backups"))
        if not name.startswith(("hermes-sessions-", "."))
    ]
    theirs += [
        job.store.file(name)
        for name in files.names_in(job.store.folder)
        if name == "state-snapshots" or name.startswith(("state.db.malformed", "state.db.corrupt"))
    ]
    held: Json = {
        "backups": copies.backups_holding(job, ids),
        "exports": copies.exports_holding(job, ids),
        "unchecked": theirs if ids else [],
    }
    job.outcome.details["still_held_by"] = held
    paths = [each["path"] for each in held["backups"]] + held["exports"] + held["unchecked"]
    if paths:
        job.warn(f"the text is, or may be, still in {advice.some(paths)}. Remove them to finish.")
