"""Merge the search index. Until its segments are merged, it keeps the deleted words and the space that they take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.effects import Effects
from ...rules.space import owed
from ...runtime.job import Unfinished
from ...runtime.writing.pacing import Pace
from ...runtime.writing.worksite import Worksite
from ...store.db import search
from ...store.db.schema import SearchIndex
from ...store.db.writer import DiskFull, Overrun
from ..step import Situation, Stage, Step

_MOST_OVERRUNS = 8


def plan(situation: Situation) -> Iterator[Step]:
    method = situation.method
    if method and method.merge:
        yield MergeIndexes(method.load.share)
    elif method and method.rewrites and method.load.unreclaimed and situation.job.settings.vacuum != "never":
        yield PutOffMerge(method.load.share)


@dataclass(frozen=True)
class PutOffMerge(Step):
    """Until this step the merge is owed, so a run that is killed errs towards merging."""

    stage = Stage.SPACE
    deleted_share: float

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: Worksite) -> None:
        with site.job.remembering() as memory:
            memory.dead_share += self.deleted_share
            memory.pending = [each for each in memory.pending if each == owed.VACUUM]


@dataclass(frozen=True)
class MergeIndexes(Step):
    stage = Stage.SPACE
    deleted_share: float

    def effects(self) -> Effects:
        return Effects(changed=True)

    def prepare(self, site: Worksite) -> None:
        if site.job.memory.dead_share:
            site.owe_space()
            with site.job.remembering() as memory:
                memory.dead_share = 0.0

    def apply(self, site: Worksite) -> None:
        indexes = site.writer.schema.indexes
        try:
            for position, index in enumerate(indexes):
                site.job.progress("merge", position / len(indexes))
                _merge(site, index, Pace(site, (1 - self.deleted_share) / 3))
        except Overrun:
            raise Unfinished(
                "even the smallest step of merging the search index overran max_lock. "
                "Run once with Hermes stopped (service_action: stop)."
            ) from None
        with site.job.remembering() as memory:
            memory.pending = [each for each in memory.pending if each == owed.VACUUM]


def _merge(site: Worksite, index: SearchIndex, pace: Pace) -> None:
    job, pending = site.job, site.job.memory.pending
    due, begun = owed.merge(index.name), owed.merge_begun(index.name)
    if pending and due not in pending and begun not in pending:
        return
    first = due in pending or begun not in pending
    if first:
        with site.writer.transaction() as connection:
            search.unsettle(connection, index)
    for worked in _rounds(site, index, pace, first):
        site.did(Effects(changed=True))
        with job.remembering() as memory:
            memory.pending = sorted(
                {*owed.without(memory.pending, due, begun), *([begun] if worked and pending else ())}
            )


def _rounds(site: Worksite, index: SearchIndex, pace: Pace, first: bool) -> Iterator[bool]:
    """Yields after each commit whether there was still work."""
    overruns = 0
    while True:
        try:
            with site.writer.transaction() as connection:
                worked = search.merge_step(connection, index, pace.pages(), first)
        except (Overrun, DiskFull) as error:
            overruns += 1
            if overruns > _MOST_OVERRUNS:
                raise
            if isinstance(error, DiskFull):
                pace.yielding /= 4
            pace.rest()
            continue
        yield worked
        if not worked:
            return
        first = False
        pace.rest()
        site.job.check_time()
