"""Replace the whole database with a backup, after saving what is there."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.errors import Refusal
from ...model.results import Details
from ...model.units import stamp
from ...runtime.job import Job
from ...runtime.worksite import Worksite
from ...store.backup import snapshot
from ...store.system import files, hazards, holders
from ..step import Stage, Step

_SIDECARS = ("-wal", "-shm", "-journal")


def require_alone(job: Job) -> None:
    present = holders.find(job.store.path)
    if present.held:
        raise Refusal(f"it is held by {present.describe()}", "Stop those processes, then restore again")
    for hazard in hazards.around(job.store, present, job.settings.allow_shared_mount):
        raise hazard


@dataclass(frozen=True)
class ReplaceDatabase(Step):
    stage = Stage.BEFORE
    progress = "restore"
    source: str
    plain: str  # the source, unpacked
    sound: bool  # the store is, so it is backed up; else it is moved aside
    store_bytes: int
    stated: Effects  # on sessions

    def effects(self) -> Effects:
        return self.stated._replace(bytes_after=files.size_of(self.plain), backup_bytes=self.store_bytes * self.sound)

    def apply(self, site: Worksite) -> None:
        job = site.job
        (self._overwrite if self.sound else self._replace)(site)
        site.did(self.stated)
        with job.remembering() as memory:
            memory.database_restored = [self.source, snapshot.source_signature(job.store)]
            memory.pending_files = memory.last_change = None

    def _overwrite(self, site: Worksite) -> None:
        job = site.job
        about = {"run": job.request.run, "taken": job.now, "before_restore": True}
        saved = job.places.backup.make(job.store, about, False, lambda done, _blocking: job.progress("backup", done))
        site.did(Effects(backup=saved.path, backup_bytes=saved.size))
        require_alone(job)
        snapshot.overwrite(self.plain, job.store.path)

    def _replace(self, site: Worksite) -> None:
        path = os.path.realpath(site.job.store.path)
        aside = f"{path}.corrupt-{stamp(site.job.now)}-{os.urandom(3).hex()}"
        with files.partial(os.path.dirname(path)) as draft:
            shutil.copyfile(self.plain, draft)
            require_alone(site.job)
            for suffix in (each for each in ("", *_SIDECARS) if os.path.lexists(path + each)):
                os.rename(path + suffix, aside + suffix)
                site.did(Effects(details=Details(moved_aside=[aside + suffix])))
            files.publish(draft, path)
