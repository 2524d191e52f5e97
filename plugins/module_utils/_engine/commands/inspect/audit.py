"""The hermes_audit command: what went between two times, under which rule, and who started the run."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...config import values
from ...copies.log import Happened
from ...model.enums import REMOVING, Action
from ...model.facts import Audit
from ...model.plain import Json
from ...model.units import iso
from ...runtime.copies import journal
from ...runtime.job import OpenedJob
from ...store.notes import maintenance

_UNKNOWN = "not recorded"


def audit(job: OpenedJob) -> None:
    history = [each for each in maintenance.lines(maintenance.path(job.store, maintenance.HISTORY)) if "time" in each]
    found = [
        *(each for run in history for each in _of_run(run)),
        *_of_killed_runs(job, {each["run"] for each in history}),
    ]
    since, until = job.settings.since or 0, job.settings.until or math.inf
    inside = (each for each in found if since <= values.moment(each["time"]) <= until)
    job.outcome.report = Audit(sorted(inside, key=lambda each: each["time"]))


def _of_run(run: Json) -> Iterator[Json]:
    about = {
        "time": run["time"],
        "run": run["run"],
        "command": run["command"],
        "started_by": run.get("started_by") or _UNKNOWN,
    }
    for each in run.get("removals", ()):
        yield {**about, **each, "sessions": len(each["ids"])}
    # Earlier releases noted counts by rule, and some ids by action.
    for rule, counts in run.get("by_rule", {}).items() if "removals" not in run else ():
        for action in (each for each in counts if each in REMOVING):
            ids = run["ids"].get(action, []) if counts[action] == run.get(action) else []
            yield {**about, "action": action, "rule": rule, "policy": {}, "sessions": counts[action], "ids": ids}


def _of_killed_runs(job: OpenedJob, ended: set[str]) -> Iterator[Json]:
    """They wrote no history, but the log has what they removed."""
    begun = {each.facts["run"]: each.facts for each in job.opened.log.events.values() if each.kind == Happened.RUN}
    for run in (
        each
        for each in journal.entries(job)
        if each.left and each.run not in ended and "time" in begun.get(each.run, {})
    ):
        facts = begun[run.run]
        about = {
            "time": iso(facts["time"]),
            "run": run.run,
            "command": "killed",
            "started_by": facts.get("by") or _UNKNOWN,
        }
        yield {
            **about,
            "action": Action.PRUNED,
            "rule": _UNKNOWN,
            "policy": {},
            "sessions": len(run.left),
            "ids": sorted(run.left),
        }
