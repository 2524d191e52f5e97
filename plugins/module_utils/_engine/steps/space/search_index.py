"""Merge the search index. Until its segments are merged, it keeps the deleted words and the space that they take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.units import LATEST
from ...rules.space import owed
from ...runtime.writing import pacing
from ...runtime.writing.write_context import WriteContext
from ...store.db.schema import SearchIndex
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    method = situation.method
    if method and method.merge:
        yield MergeIndexes()
    elif method and method.rewrites and method.load.unreclaimed and situation.job.settings.vacuum != "never":
        plan = situation.plan
        keeps = (each.archive_keep for each in (*plan.removing, *plan.slim, *(trim.fate for trim in plan.trim)))
        shortest = min((each for each in keeps if each is not None), default=LATEST)
        yield PutOffMerge(method.load.share, situation.job.copy_time + shortest)


@dataclass(frozen=True)
class PutOffMerge(Step):
    """Until this step the merge is owed, so a run that is killed errs towards merging."""

    stage = Stage.SPACE
    deleted_share: float
    until: float  # when the first archive of what was deleted expires

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        earlier = site.job.owed
        site.job.opened.owe(
            dead_share=earlier.dead_share + self.deleted_share,
            dead_until=min(self.until, earlier.dead_until) if earlier.dead_share else self.until,
            pending=[each for each in earlier.pending if each == owed.VACUUM],
        )


@dataclass(frozen=True)
class MergeIndexes(Step):
    stage = Stage.SPACE

    def effects(self) -> Effects:
        return Effects(changed=True)

    def prepare(self, site: WriteContext) -> None:
        if site.job.owed.dead_share:
            site.owe_space()
            site.job.opened.owe(dead_share=0.0)

    def apply(self, site: WriteContext) -> None:
        indexes, site.ways_to_free = site.writer.schema.indexes, site.ways_to_free[:1]  # the other is a merge
        for position, index in enumerate(indexes):
            site.job.progress("merge", position / len(indexes))
            _merge(site, index)
        site.job.opened.owe(pending=[each for each in site.job.owed.pending if each == owed.VACUUM])


def _merge(site: WriteContext, index: SearchIndex) -> None:
    job, pending = site.job, site.job.owed.pending
    due, begun = owed.merge(index.name), owed.merge_begun(index.name)
    if pending and due not in pending and begun not in pending:
        return
    for worked in pacing.merge_index(site, index, is_begun=begun in pending and due not in pending):
        site.did(Effects(changed=True))
        left = owed.without(job.owed.pending, due, begun)
        job.opened.owe(pending=sorted([*left, begun] if worked and pending else left))
