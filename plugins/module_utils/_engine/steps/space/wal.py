"""Shrink the WAL, and say how it went."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.results import Details, WalFigures, WalReport
from ...model.storage import WalState
from ...rules.space import urgency
from ...runtime.writing.write_context import WriteContext
from ...store.db import wal
from ...store.system import files
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    method = situation.method
    if method and method.writes:
        staying = situation.found.pages.total_bytes - files.holes_in(situation.job.store.path)
        yield ShrinkWal(method.shrink_wal, None if method.reclaim.method.happens else staying)
        yield MeasureWal(method.wal)


@dataclass(frozen=True)
class ShrinkWal(Step):
    stage = Stage.SETTLE
    is_large: bool
    database_bytes: int | None  # None if the database shrinks too

    def effects(self) -> Effects:
        return Effects(changed=True, bytes_after=self.database_bytes) if self.is_large else Effects()

    def apply(self, site: WriteContext) -> None:
        job, writer = site.job, site.writer
        if not writer.wal_mode:
            return
        job.progress("wal")
        before = files.size_of(job.store.path + "-wal")
        method, checkpoint = writer.shrink_wal()
        report = WalReport(method, not checkpoint.complete, checkpoint.frames, checkpoint.copied)
        site.did(Effects(changed=files.size_of(job.store.path + "-wal") < before, details=Details(wal=report)))
        if not checkpoint.complete or files.size_of(job.store.path + "-wal") > urgency.NOTICE_BYTES:
            job.warn(
                f"the WAL could not be emptied ({max(0, checkpoint.copied)} of {max(0, checkpoint.frames)} frames "
                f"checkpointed), because {writer.hindrance()}. Run again later, or restart that process."
            )


@dataclass(frozen=True)
class MeasureWal(Step):
    """Its headers may be read only while we have no connection."""

    stage = Stage.AFTER
    before: WalState

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        details = site.job.outcome.details
        if details.wal:
            before, after = (
                WalFigures(each.size, each.frames, each.backfilled)
                for each in (self.before, wal.inspect(site.job.store.path))
            )
            details.wal = details.wal._replace(
                before=before, after=after, freed_bytes=max(0, before.bytes - after.bytes)
            )
