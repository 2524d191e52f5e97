"""Give the database's free pages back to the disk."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ...model.effects import Effects
from ...model.enums import VacuumMethod
from ...model.errors import NoRoom, Overrun
from ...rules.space import owed, strategy
from ...rules.space.strategy import Disk, Load, Method, Reclaim
from ...runtime.writing import pacing, punching
from ...runtime.writing.write_context import WriteContext
from ...store.db import connection as db
from ...store.system import files, holes
from ..step import Situation, Stage, Step

_AMPLE = dict.fromkeys(("store", "backup", "archive", "temp"), Disk(0, sys.maxsize))


def plan(situation: Situation) -> Iterator[Step]:
    method = situation.method
    if method and method.reclaim.method is not VacuumMethod.NONE:
        if method.writes:
            yield Vacuum(method.load, method.reclaim, _size_after(method))
        else:
            situation.job.warn(*filter(None, [method.reclaim.why_not]))


def _size_after(method: Method) -> int:
    load = method.load
    if not method.merge:  # the index grows by about as much as the rows took, until it is merged
        return load.pages.used_bytes
    return load._replace(share=min(1.0, load.share + load.dead_share)).kept_bytes


@dataclass(frozen=True)
class Vacuum(Step):
    stage = Stage.SPACE
    load: Load
    planned: Reclaim
    size_after: int

    def effects(self) -> Effects:
        if self.planned.why_not:
            return Effects(warnings=[self.planned.why_not])
        return Effects(changed=True, bytes_after=self.size_after)

    def prepare(self, site: WriteContext) -> None:
        if self.load.pages.incremental or self.load.can_punch:
            site.ways_to_free = [partial(way, site, self.load) for way in (_give_pages_back, _merge_and_give_back)]
        full = self.planned.method is VacuumMethod.FULL
        if full or (self.load.has_remains and not self.load.pages.incremental):
            site.job.opened.owe(needs_rewrite=True)  # should this run die first, the next must not settle for less
        if full:
            # Beside a holder a VACUUM may yet be interrupted, so freed pages are zeroed all the same.
            site.writer.zero_freed_pages(site.writer.held)

    def apply(self, site: WriteContext) -> None:
        job, writer = site.job, site.writer
        site.ways_to_free = ()
        writer.zero_freed_pages(True)
        load, chosen = self._choose_again(site)
        job.progress("vacuum")
        if chosen.method is VacuumMethod.FULL:
            chosen = _rewrite(site, load, chosen)
        if chosen.method is VacuumMethod.INCREMENTAL:
            pacing.release_pages(site)
        if chosen.method is VacuumMethod.PUNCH:
            chosen = _punch(site)
            if self.planned.method is VacuumMethod.PUNCH and job.owed.needs_rewrite:
                chosen = self._rewrite_if_there_is_room_now(site, chosen)
        job.outcome.details.strategy = job.outcome.details.strategy._replace(vacuum=chosen.method)
        if chosen.why_not:
            job.warn(chosen.why_not)
            return
        site.did(Effects(changed=True))
        is_owed = chosen.method is VacuumMethod.PUNCH and job.owed.needs_rewrite  # holes are no rewrite
        pending = job.owed.pending
        job.opened.owe(pending=sorted({*pending, owed.VACUUM}) if is_owed else owed.without(pending, owed.VACUUM))

    def _rewrite_if_there_is_room_now(self, site: WriteContext, punched: Reclaim) -> Reclaim:
        load, chosen = self._choose_again(site, afresh=True)
        if chosen.method is VacuumMethod.FULL and _rewrite(site, load, chosen) is chosen:
            return chosen
        return punched

    def _choose_again(self, site: WriteContext, afresh: bool = False) -> tuple[Load, Reclaim]:
        """Now that the size that is left is known, and who holds the store. The writer sees to the room."""
        pages, held = db.pages(site.writer.connection), site.writer.held
        load = self.load._replace(pages=pages, held=held, share=0.0, fragmented=True, backup_bytes=0, archive_bytes=0)
        if not afresh and self.planned.method in (VacuumMethod.INCREMENTAL, VacuumMethod.PUNCH):
            return load, self.planned
        return load, strategy.choose_reclaim(load, _AMPLE, replace(site.job.settings, vacuum="always"))


def _give_pages_back(site: WriteContext, load: Load) -> None:
    with suppress(holes.Unsupported):
        (pacing.release_pages if load.pages.incremental else punching.punch_free_pages)(site)


def _merge_and_give_back(site: WriteContext, load: Load) -> None:
    """A delete makes the search index grow by about as much as it frees, until the index is merged."""
    for index in site.writer.schema.indexes:
        list(pacing.merge_index(site, index))
    _give_pages_back(site, load)


def _punch(site: WriteContext) -> Reclaim:
    job = site.job
    try:
        punching.punch_free_pages(site)
    except holes.Unsupported:
        remedy = "Run hermes_vacuum with vacuum: always and Hermes stopped (service_action: stop)."
        return Reclaim(VacuumMethod.SKIPPED, 0.0, f"{strategy.CANNOT_PUNCH} {remedy}")
    job.opened.note(unpunchable=max(0, db.pages(site.writer.connection).free_bytes - files.holes_in(job.store.path)))
    return Reclaim(VacuumMethod.PUNCH)


def _rewrite(site: WriteContext, load: Load, chosen: Reclaim) -> Reclaim:
    job, writer = site.job, site.writer
    writer.rest()
    try:
        writer.vacuum(job.settings.incremental_vacuum)
    except NoRoom as stop:
        why_not = f"VACUUM is skipped: {stop.needing(stop.missing or load.kept_bytes)} {strategy.MEANWHILE}"
    except Overrun:
        seconds = max(2 * writer.last_lock, chosen.lock_seconds)
        why_not = strategy.slow_vacuum(seconds, job.settings)
        if load.held:  # or every run would make a backup and stall Hermes only to give up again
            job.opened.note(slowness=load.slowness * seconds / max(chosen.lock_seconds, 1e-6))
    else:
        job.opened.note_later(slowness=1.0, unpunchable=0)
        job.opened.owe(needs_rewrite=False)
        return chosen
    writer.rest()
    return strategy.without_a_rewrite(load, job.settings, why_not)
