"""Note a real run in the store's history, and bring the copies of its notes up to date."""

from __future__ import annotations

import os
import time

from ..config.in_force import policy_in_force
from ..config.needs import Need
from ..copies import log, log_files
from ..copies.log import Happened
from ..model.enums import REMOVING
from ..model.plain import Json, plain
from ..model.units import duration_text, iso
from ..rules.space import urgency
from ..store.db import wal
from ..store.notes import maintenance
from ..store.system import files, trust
from ..store.system.failures import explain
from .job import Job, OpenedJob
from .upkeep import recent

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
    filled["wal_pending"] = urgency.pending_bytes(wal.inspect(job.store.path))
    maintenance.clear_progress(job.store)
    line = {"journaled": True, **brief, "now": iso(job.now), **filled, "ids": ids}
    recent.add(job.store, line, with_cache=not job.needs(Need.LEAVING))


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


def conclude(job: OpenedJob) -> None:
    """Copy the log to where it outlives the profile. A new host needs the notes beside the shared backups."""
    maintenance.clear_progress(job.store)
    job.opened.note()
    path, spare = maintenance.path(job.store, log.NAME), log_files.spare_copy(job.store)
    protecting = (Happened.MARKED, Happened.ERASED, Happened.RUN, Happened.RETURNED)
    protects = any(each.kind in protecting for each in job.opened.log.events.values())
    shared = {each for each in job.noted.backup_folders if not each.startswith(job.store.folder + "/")}
    # A store that was rebuilt may have no backup yet, and its source's backups do not know of its holds and erasures.
    is_first = job.places.backup.path not in shared and os.path.isdir(os.path.expanduser(job.settings.backup_dir or ""))
    is_worth_it = protects or job.account.loss or shared or job.noted.archive_folders or job.identity.inherited
    is_needed = is_worth_it or os.path.exists(spare)  # left as it is, it would mislead a later run
    try:
        if is_needed and (os.geteuid() or not trust.weak_spot(files.existing_ancestor(spare))):
            log_files.copy_file(path, spare)
        if protects and is_first and job.identity.inherited:
            shared.add(files.private_folder(job.places.backup.path))
        for folder in filter(os.path.isdir, shared):
            log_files.copy_notes(job.store, log_files.beside_backups(folder, job.identity.id))
    except OSError as error:
        job.warn(
            f"holds, erasures and history were not copied beside the backups, which a rebuild needs: {explain(error)}"
        )
