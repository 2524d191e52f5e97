"""The proof that a run did what it says: counts that add up, terms that are still found, and where unarchived text remains."""

from __future__ import annotations

import sqlite3

from ..errors import StoreError
from ..model import Plan
from ..store import connection as db
from ..store import rows, search
from ..store.schema import Schema
from . import copies
from .advice import some
from .job import Job
from .survey import Survey
from .worksite import Worksite


def count(connection: sqlite3.Connection) -> tuple[dict[str, int], int]:
    """The counts, and a number that changes when another connection commits."""
    connection.execute("BEGIN")
    try:
        return rows.counts(connection), db.scalar(connection, "PRAGMA data_version")
    finally:
        connection.rollback()


def prove_counts(site: Worksite, baseline: dict[str, int], version: int) -> None:
    final, final_version = count(site.writer.connection)
    by_others = {name: final[name] - baseline[name] + site.removed[name] for name in final}
    outcome = site.job.outcome
    outcome.sessions, outcome.messages = final["sessions"], final["messages"]
    outcome.details["proof"] = {"baseline": baseline, "removed": dict(site.removed), "by_others": by_others, "final": final}
    if any(by_others.values()) and version == final_version:
        raise StoreError(
            f"the counts do not add up: {baseline} less {site.removed} should not leave {final}",
            "Look for triggers that were added to the store, and bring back this run's backup with hermes_restore",
        )


def find_terms(job: Job, schema: Schema) -> dict[str, set[str]]:
    return job.read(lambda connection: {term: search.sessions_saying(connection, schema, term) for term in job.settings.verify_terms})


def prove_terms(job: Job, found: Survey, before: dict[str, set[str]]) -> None:
    """A term that this store never had is only noted: the variable may be set for a whole fleet."""
    if job.request.check:
        going = set(job.outcome.ids["pruned"])
        after = {term: sessions - going for term, sessions in before.items()}
    else:
        after = find_terms(job, found.schema)
    job.outcome.details["terms"] = {term: {"before": len(before[term]), "after": len(after[term])} for term in before}
    job.warn(*(f"verify_terms: search does not find {term!r} in this store." for term in before if not before[term]))
    lost = [repr(term) for term in before if before[term] and not after[term]]
    if lost:
        remedy = "Keep those conversations with a class" if job.request.check else f"Undo it with hermes_restore and run={job.request.run}"
        raise StoreError(f"verify_terms: after the run, search no longer finds {some(lost)}", remedy)


def note_unarchived(job: Job, plan: Plan) -> None:
    """For rows that go with no archive, say which backups still hold their text."""
    gone = {*job.outcome.ids.get("pruned", ()), *job.outcome.ids.get("slimmed", ())}
    ids = {name for fate in plan.delete + plan.slim if not fate.archive for name in fate.conversation.ids} & gone
    if not ids or job.request.command == "erase":
        return
    holding = copies.backups_holding(job, ids)
    if job.request.check and job.outcome.backup_bytes:
        holding.insert(0, {"path": "this run's backup", "until": copies.kept_until(job, job.now)})
    job.outcome.details["still_held_by"] = {"backups": holding}
    if holding:
        places = ", ".join(f"{each['path']} (until {each['until'] or 'it rotates out'})" for each in holding)
        job.warn(
            f"{len(ids)} sessions get no archive, but their text stays in {places}. The newest backup stays until a newer one is made."
        )
