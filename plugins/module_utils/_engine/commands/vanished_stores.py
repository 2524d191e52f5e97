"""Stores that were maintained before and have vanished."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..config.commands import COMMANDS
from ..model.enums import WayBack
from ..model.errors import Deferred, EngineError
from ..model.plain import Json, plain
from ..model.results import Details
from ..pipeline import executor
from ..runtime.job import Job
from ..runtime.off_host import remote_record
from ..runtime.opening import preparation
from ..runtime.opening.open_store import open_store
from ..runtime.outcome import Outcome
from ..store.hermes import profiles
from ..store.system import files

_ADVICE = {
    WayBack.RESTORE: "Bring it back with hermes_restore and database=last",
    WayBack.REBUILD: "Bring it back with rebuild.yml",
    WayBack.NONE: "No backup of it is known on this host. Mount its disk, or use rebuild.yml if it had a remote",
}


def report(job: Job, result: Callable[[Outcome], Json]) -> Json:
    store, request, way = job.store, job.request, _way_back(job)
    outcome = Outcome(details=Details(vanished=True, way_back=way))
    forget = f"If it was meant to go, run maintenance once with gone_folders: {store.folder}"
    outcome.stop(Deferred("it was maintained before and has vanished", f"{_ADVICE[way]}. {forget}"))
    if not COMMANDS[request.command].writes:
        return result(outcome)
    if store.folder in (os.path.realpath(os.path.expanduser(each)) for each in job.settings.gone_folders):
        with suppress(EngineError, OSError):
            preparation.require_safe_for_root(job)
            executor.perform(request, [partial(files.remove, profiles.marker(store))])
            forgotten = result(Outcome(changed=True))
            return {**forgotten, "summary": f"{store.profile}: gone for good, and no longer missed"}
    return {**result(outcome), "facts": plain(outcome.details)}


def _way_back(job: Job) -> WayBack:
    with suppress(EngineError, OSError):
        opened = open_store(job) if os.path.isdir(job.store.folder) else None
        if opened and (opened.places.backups() or remote_record.own_snapshots(opened)):
            return WayBack.RESTORE
        if job.settings.backup_dir and job.places.backup.listed():
            return WayBack.REBUILD
    return WayBack.NONE
