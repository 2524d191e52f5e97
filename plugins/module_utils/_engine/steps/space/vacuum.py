"""Give the database's free pages back to the disk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...model.effects import Effects
from ...model.enums import VacuumMethod
from ...rules.space import owed, strategy
from ...rules.space.strategy import Load, Reclaim
from ...runtime.writing import pacing
from ...runtime.writing.worksite import Worksite
from ...store.db import connection as db
from ...store.db.writer import Overrun
from ...store.system import files
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    method = situation.method
    if method and method.reclaim.method is not VacuumMethod.NONE:
        if method.writes:
            yield Vacuum(method.load, method.reclaim)
        else:
            situation.job.warn(*filter(None, [method.reclaim.why_not]))


@dataclass(frozen=True)
class Vacuum(Step):
    stage = Stage.SPACE
    load: Load
    planned: Reclaim

    def effects(self) -> Effects:
        if self.planned.why_not:
            return Effects(warnings=[self.planned.why_not])
        return Effects(changed=True, bytes_after=self.load.kept_bytes)

    def prepare(self, site: Worksite) -> None:
        if self.planned.method is VacuumMethod.FULL:
            with site.job.remembering() as memory:
                memory.needs_rewrite = True  # should this run die first, the next must not settle for less
            # Beside a holder a VACUUM may yet be interrupted, so freed pages are zeroed all the same.
            site.writer.zero_freed_pages(site.writer.held)

    def apply(self, site: Worksite) -> None:
        job, writer = site.job, site.writer
        writer.zero_freed_pages(True)
        if files.free_space(job.store.path)[1] < 3 * self.load.pages.total_bytes or writer.held:
            site.make_room()
        load, chosen = self._choose_again(site)
        job.progress("vacuum")
        if chosen.method is VacuumMethod.FULL:
            chosen = _rewrite(site, load, chosen)
        if chosen.method is VacuumMethod.INCREMENTAL:
            pacing.release_pages(site)
        job.outcome.details.strategy = job.outcome.details.strategy._replace(vacuum=chosen.method)
        if chosen.why_not:
            job.warn(chosen.why_not)
            return
        site.did(Effects(changed=True))
        with job.remembering() as memory:
            memory.pending = owed.without(memory.pending, owed.VACUUM)

    def _choose_again(self, site: Worksite) -> tuple[Load, Reclaim]:
        """Now that the size that is left is known, and who holds the store."""
        pages, held = db.pages(site.writer.connection), site.writer.held
        load = self.load._replace(pages=pages, held=held, share=0.0, fragmented=True, backup_bytes=0, archive_bytes=0)
        if self.planned.method is VacuumMethod.INCREMENTAL:
            return load, self.planned
        return load, strategy.choose_reclaim(load, site.job.places.disks(), replace(site.job.settings, vacuum="always"))


def _rewrite(site: Worksite, load: Load, chosen: Reclaim) -> Reclaim:
    job, writer = site.job, site.writer
    writer.rest()
    with suppress(Overrun):
        writer.vacuum(job.settings.incremental_vacuum)
        with job.remembering() as memory:
            memory.slowness, memory.needs_rewrite = 1.0, False
        return chosen
    seconds = max(2 * writer.last_lock, chosen.lock_seconds)
    if load.held:
        with job.remembering() as memory:  # or every run would make a backup and stall Hermes only to give up again
            memory.slowness = load.slowness * seconds / max(chosen.lock_seconds, 1e-6)
    writer.rest()
    if load.pages.incremental:
        return Reclaim(VacuumMethod.INCREMENTAL)
    return Reclaim(VacuumMethod.SKIPPED, 0.0, strategy.slow_vacuum(seconds, job.settings))
