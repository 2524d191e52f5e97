"""Archive conversations, then delete them, by rebuilding the search index or in batches."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...model.effects import Effects
from ...model.enums import Action, DeleteMethod
from ...model.errors import LimitReached, NoRoom
from ...model.plans import Fate
from ...model.reasons import Reason
from ...rules.space import owed, strategy
from ...rules.space.strategy import DISK_PER_BYTE
from ...runtime import tombstones
from ...runtime.writing import retirement, slices
from ...runtime.writing.retirement import Retirement
from ...runtime.writing.write_context import WriteContext, take
from ...store.db import search
from ...store.db.connection import Connection
from ...store.hermes import guards
from ...store.hermes.gateway import markers
from ..step import Situation, Step


def plan(situation: Situation) -> Iterator[Step]:
    fates = situation.plan.delete
    stated = retirement.expected(Action.PRUNED, fates, situation.found.snapshot, situation.files)
    yield Prune(fates, stated._replace(removal=stated.removal and stated.removal._replace(rows=-sum(stated.counts))))


@dataclass(frozen=True)
class Prune(Step):
    fates: Sequence[Fate]
    stated: Effects

    def effects(self) -> Effects:
        return self.stated

    def apply(self, site: WriteContext) -> None:
        going = Retirement(site, Action.PRUNED, len(self.fates))
        site.owe_space()
        _expire_markers(site)
        try:
            self._in_portions(site, going)
        finally:
            for conversation in (fate.conversation for fate in self.fates if fate.conversation.id not in going.gone):
                site.job.outcome.spare(conversation, going.skipped.get(conversation.id, Reason.NOT_REACHED))

    def _in_portions(self, site: WriteContext, going: Retirement) -> None:
        """Each portion has an archive of its own. A rebuild takes everything at once."""
        planned, details = site.method.delete, site.job.outcome.details
        waiting, limit = deque(self.fates), math.inf if planned.method is DeleteMethod.REBUILD else planned.slice_bytes
        while waiting:
            portion, weight = take(waiting, going.weigh, limit)
            try:
                going.archive(portion)
            except NoRoom as stop:
                if len(portion) == 1 and not site.find_room():
                    raise stop.needing(2 * weight) from None
                limit = weight / 4
                waiting.extendleft(reversed(portion))
                continue
            if limit < math.inf or not _rebuild(site, going, portion):
                details.strategy = details.strategy._replace(delete=DeleteMethod.BATCHES)
                _in_batches(site, going, portion)
            if waiting:
                limit = max(limit, min(strategy.SLICE_BYTES, site.writer.room / DISK_PER_BYTE))
                site.job.check_time()


def _delete(going: Retirement, connection: Connection, fates: Sequence[Fate], rebuild: bool = False) -> list[Fate]:
    removable = going.removable(connection, fates)
    going.remove(connection, removable, rebuild)
    return removable


def _in_batches(site: WriteContext, going: Retirement, fates: Sequence[Fate]) -> None:
    site.job.progress("prune", len(going.gone) / going.total)
    for batch, deleted in site.in_batches(fates, going.weigh, partial(_delete, going), partial(slices.remove, going)):
        going.committed(batch, deleted)
    going.forget_files()


def _rebuild(site: WriteContext, going: Retirement, fates: Sequence[Fate]) -> bool:
    """False if it had to give way; nothing has changed then."""
    job, writer = site.job, site.writer
    job.progress("prune")
    job.opened.owe(needs_rewrite=True)
    deleted = None
    with (
        writer.leaving_remains(),
        search.rebuild_admission(job.store, writer.schema) as admitted,
        suppress(LimitReached),
    ):
        if admitted:
            with writer.transaction() as connection:
                possible = search.can_rebuild(connection, writer.schema)
                attempt = _delete(going, connection, fates, rebuild=True) if possible else None
            deleted = attempt
    if deleted is not None:
        going.committed(fates, deleted)
        # A new index has nothing to merge away, but the old one's pages were not zeroed.
        job.opened.owe(pending_files=None, pending=[owed.VACUUM])
    writer.rest()
    return deleted is not None


def _expire_markers(site: WriteContext) -> None:
    """Only Hermes's own prune would, and it is off by default."""
    job = site.job
    if not site.writer.schema.runtime.known:
        return
    before = tombstones.expiry(job)
    with suppress(ValueError, OSError, LimitReached):  # they can wait for the next run
        routed = guards.named_in_route_files(job.store.home)
        with site.writer.transaction() as connection:
            markers.expire(connection, before, routed)
