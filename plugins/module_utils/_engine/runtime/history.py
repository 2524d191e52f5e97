"""Note a real run in the store's history, and what the next run and the facts need to know of it."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ..config.in_force import policy_in_force
from ..config.needs import Need
from ..copies import log_files
from ..copies.log import Happened
from ..model.enums import REMOVING, Status
from ..model.errors import EngineError
from ..model.plain import Json, plain
from ..model.units import DAY, duration_text, iso
from ..rules.space import urgency
from ..store.db import wal
from ..store.notes import maintenance
from ..store.system import files, trust
from ..store.system.failures import explain
from .copies import journal
from .job import Job
from .opening import loss_detection

_SIZE_SAMPLES = 60
_LEFT_OUT = (
    "home",
    "profile",
    "path",
    "ids",
    "policy",
    "unseen_sources",
    "file_diffs",
    "copies",
    "examples",
    "described",
)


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
    filled = {key: value for key, value in result.items() if value and key not in _LEFT_OUT}
    ids = {action: names for action, names in result["ids"].items() if names}
    filled.update(started_by=request.circumstances.started_by, removals=_removals(job))
    maintenance.clear_progress(job.store)
    with suppress(EngineError):  # the run has failed for its damaged log
        journal.end(job)
    loss_detection.save_sample(job)
    maintenance.append(
        job.store, maintenance.HISTORY, {"journaled": True, **brief, "now": iso(job.now), **filled, "ids": ids}
    )
    _remember(job, {**brief, "summary": result["summary"]}, [job.now, result["bytes_before"], result["bytes_after"]])


def _removals(job: Job) -> list[Json]:
    """For an auditor: every id, with the rule and the values that it had."""
    policy = policy_in_force(job.settings)
    classes = {each.get("name"): each for each in policy.get("retention", ())}
    general = {key: value for key, value in policy.items() if key in ("archive", "archive_keep")}

    def values(rule: str) -> Json:
        own = classes.get(rule) or ({rule: policy[rule]} if rule in policy else {})
        asked = {"older_than": duration_text(job.settings.older_than)} if job.settings.older_than is not None else {}
        return {**general, **asked, **{key: value for key, value in own.items() if key not in ("name", "match")}}

    return [
        {"action": action, "rule": rule, "policy": plain(values(rule)), "ids": sorted(set(ids))}
        for (rule, action), ids in job.outcome.ids_by_rule.items()
        if action in REMOVING and job.outcome.by_rule[rule][action]
    ]


def conclude(job: Job) -> None:
    """Bring the copies of the log up to date. A new host needs the notes beside the shared backups."""
    maintenance.clear_progress(job.store)
    with job.remembering():
        pass
    try:
        path, spare = job.opened.log.path, log_files.spare_copy(job.store)
    except EngineError:  # a damaged log must not replace its copies
        return
    protects = any(each.kind in (Happened.MARKED, Happened.ERASED) for each in job.opened.log.events.values())
    try:
        if path and protects and (os.geteuid() or not trust.weak_spot(files.existing_ancestor(spare))):
            log_files.copy_file(path, spare)
        named = (
            [job.places.backup.path] if protects and job.settings.backup_dir else []
        )  # even with no backup there yet
        for folder in filter(os.path.isdir, {*job.opened.shared_backup_folders, *named}):
            log_files.copy_notes(job.store, log_files.beside_backups(folder, job.identity.id))
    except OSError as error:
        job.warn(
            f"holds, erasures and history were not copied beside the backups, which a rebuild needs: {explain(error)}"
        )


def _remember(job: Job, brief: Json, sample: list[float]) -> None:
    outcome = job.outcome
    with job.remembering() as memory:
        memory.last_run, memory.wal_pending = brief, urgency.pending_bytes(wal.inspect(job.store.path))
        if job.needs(Need.UPKEEP):
            memory.last_maintain = brief
            if outcome.status is Status.OK:
                memory.last_success, memory.sizes = time.time(), _with_sample(memory.sizes, sample)


def _with_sample(samples: list[list[float]], sample: list[float]) -> list[list[float]]:
    """Runs close together share one sample."""
    if samples and abs(sample[0] - samples[-1][0]) < DAY / 2:
        return [*samples[:-1], [*samples[-1][:2], sample[2]]]
    return [*samples, sample][-_SIZE_SAMPLES:]
