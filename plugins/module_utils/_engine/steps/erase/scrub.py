"""Take erased conversations out of a backup, an export, or a copy that we set aside."""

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
from ...runtime.job import OpenedJob
from ...runtime.writing.write_context import WriteContext
from ...store.backup import rewrite
from ...store.db import connection as db
from ...store.hermes.repeats import Erased
from ...store.notes import export_files
from ...store.proof.pieces import SIDECARS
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
    def scrub(self, job: OpenedJob) -> None: ...


@dataclass(frozen=True)
class ScrubBackup(Scrub):
    erased: Erased

    def scrub(self, job: OpenedJob) -> None:
        rewrite.without(self.path, self.erased, job.store)


@dataclass(frozen=True)
class ScrubSetAside(Scrub):
    """For a copy that a repair or a restore left beside the store."""

    erased: Erased

    def scrub(self, job: OpenedJob) -> None:
        with (
            rewrite.readable_without(self.path, self.erased, job.store, job.places.temp) as clean,
            files.partial(os.path.dirname(self.path)) as draft,
        ):
            files.copy(clean, draft)
            for suffix in SIDECARS:  # first, or SQLite could replay them onto the new file
                files.remove(self.path + suffix)
            files.publish(draft, self.path)


@dataclass(frozen=True)
class ScrubExport(Scrub):
    digests: set[str]

    def scrub(self, job: OpenedJob) -> None:
        export_files.strike(self.path, self.digests)
        exports.forget(job, self.path, self.digests, self.ids)
