"""Take erased conversations out of a backup or an export."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import EngineError
from ...model.results import Details
from ...runtime.copies import exports
from ...runtime.health import remedies
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.backup import rewrite
from ...store.db import connection as db
from ...store.notes import export_files
from ...store.system import files
from ...store.system.failures import explain
from ..step import Stage, Step


@dataclass(frozen=True)
class Scrub(Step):
    """One copy that cannot be changed does not stop the others."""

    stage = Stage.AFTER
    progress = "scrub"
    path: str
    ids: set[str]  # those that it holds
    on_failure: Callable[[str, EngineError], None]

    def effects(self) -> Effects:
        return Effects([Mark(Action.ERASED, sorted(self.ids))], changed=True, details=Details(scrubbed=[self.path]))

    def apply(self, site: WriteContext) -> None:
        before = files.size_of(self.path)
        try:
            files.clear_partials(os.path.dirname(self.path))
            self.scrub(site.job)
        except (EngineError, OSError, db.Error) as problem:
            self.on_failure(self.path, remedies.exact(site.job, explain(problem)))
        else:
            site.did(self.effects()._replace(removed_bytes=before - files.size_of(self.path)))

    @abstractmethod
    def scrub(self, job: Job) -> None: ...


class ScrubBackup(Scrub):
    def scrub(self, job: Job) -> None:
        rewrite.without(self.path, self.ids, job.store)


@dataclass(frozen=True)
class ScrubExport(Scrub):
    digests: set[str]

    def scrub(self, job: Job) -> None:
        export_files.strike(self.path, self.digests)
        exports.forget(job, self.path, self.digests, self.ids)
