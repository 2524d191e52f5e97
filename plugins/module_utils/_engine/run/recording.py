"""Note a real run in the store's history, and what the next run and the facts need to know of it."""

from __future__ import annotations

import time

from ..rules import urgency
from ..store import ledger, wal
from ..units import DAY, iso
from .job import Job
from .outcome import REVERSIBLE

_SIZE_SAMPLES = 60


def record(job: Job) -> None:
    request = job.request
    result = job.outcome.result(job.store, request.run, False, job.settings.id_limit)
    brief = {
        "run": request.run,
        "command": request.command,
        "time": iso(time.time()),
        "status": result["status"],
        "reason": result["reason"],
    }
    filled = {
        key: value for key, value in result.items() if value and key not in ("home", "profile", "path", "ids", "policy", "unseen_sources")
    }
    ledger.clear_progress(job.store)
    ledger.append_history(
        job.store, {**brief, "now": iso(job.now), **filled, "ids": {key: ids for key, ids in result["ids"].items() if ids}}
    )
    changes = {"last_run": {**brief, "summary": result["summary"]}, "wal_pending": urgency.pending_bytes(wal.inspect(job.store.path))}
    if request.command == "maintain":
        changes["last_maintain"] = changes["last_run"]
        if result["status"] == "ok":
            changes["last_success"] = time.time()
            changes["sizes"] = _with_sample(job.ledger.get("sizes", []), [job.now, result["bytes_before"], result["bytes_after"]])
    if request.command != "restore" and (any(result[action] for action in REVERSIBLE) or result.get("orphans_removed")):
        changes["last_change"] = request.run
    job.ledger.update(**changes)


def _with_sample(samples: list[list[float]], sample: list[float]) -> list[list[float]]:
    """Each sample is a time and the store's size before and after that run. Runs close together share one."""
    if samples and abs(sample[0] - samples[-1][0]) < DAY / 2:
        return [*samples[:-1], [*samples[-1][:2], sample[2]]]
    return [*samples, sample][-_SIZE_SAMPLES:]
