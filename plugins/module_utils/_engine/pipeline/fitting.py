"""Choose how to delete, back up and give space back, from the effects that the steps state."""

from __future__ import annotations

from collections.abc import Sequence

from ..config.needs import Need
from ..model.effects import Effects
from ..model.enums import VacuumMethod
from ..model.results import Approach
from ..model.units import MIB
from ..rules.space import owed, strategy, urgency
from ..rules.space.strategy import Load, Method
from ..runtime import soundness
from ..runtime.job import Job
from ..steps.copies import backup
from ..steps.step import Situation, Stage, Step
from ..store.db import connection as db
from ..store.db import search, wal
from ..store.db.connection import Connection
from ..store.system import hazards


def choose_method(situation: Situation, steps: Sequence[Step]) -> Method:
    job, settings = situation.job, situation.job.settings
    state = wal.inspect(job.store.path)
    stated = [step.effects() for step in steps if step.stage is Stage.ROWS or situation.plan.copy]
    load, disks = job.read(lambda connection: _load(situation, connection, stated)), job.places.disks()
    reclaim = strategy.choose_reclaim(load, disks, settings)
    removes = any(each.removal for each in stated) or owed.without(job.memory.pending, owed.VACUUM)
    merge = settings.vacuum != "never" and bool(removes or reclaim.method is VacuumMethod.FULL)
    rewrites = any(step.stage is Stage.ROWS for step in steps) or merge or reclaim.method.happens
    method = Method(
        load,
        reclaim=reclaim,
        merge=merge,
        rewrites=rewrites,
        wal=state,
        shrink_wal=_is_worth_shrinking(job, state.size),
    )
    if method.writes:
        _require_safe(situation, rewrites)
    if rewrites and settings.backup:
        covering = max((each.removal.unarchived for each in stated if each.removal), default=0.0)
        intended = backup.intend(job, situation.found.pages, covering)
        load = load._replace(backup_bytes=intended.room)
        method = method._replace(load=load, backup=intended, reclaim=strategy.choose_reclaim(load, disks, settings))
    if rewrites or load.archive_bytes:
        method = method._replace(delete=strategy.choose_delete(load, disks, settings))
    lock = round(max(method.delete.lock_seconds, method.reclaim.lock_seconds), 2)
    job.outcome.details.strategy = Approach(method.delete.method, method.reclaim.method, load.held, lock)
    soundness.require_routes(job, situation.plan)
    return method


def _load(situation: Situation, connection: Connection, stated: Sequence[Effects]) -> Load:
    job, found = situation.job, situation.found
    removals = [each.removal for each in stated if each.removal]
    going, rows = sum(each.row_bytes for each in removals), sum(each.rows for each in removals)
    return Load(
        found.pages,
        job.holders.held,
        share=going / sum(found.snapshot.sizes.values()) if going else 0.0,
        root_pages=db.root_pages(connection),
        deletes=bool(rows),
        table_bytes=min(going, found.pages.size * rows),
        can_rebuild=search.can_rebuild(connection, found.schema),
        unreclaimed=bool(removals or job.memory.pending),
        fragmented=job.settings.vacuum == "always" and not search.is_merged(connection, found.schema),
        archive_bytes=sum(each.archive_bytes for each in stated),
        has_remains=job.memory.needs_rewrite or job.needs(Need.SCRUBBING),
        slowness=job.memory.slowness,
    )


def _is_worth_shrinking(job: Job, wal_bytes: int) -> bool:
    """A running Hermes refills a few MB at once, so a small WAL is left to it."""
    asked = job.needs(Need.SMALL_GAINS) or job.settings.vacuum == "always"
    return job.settings.vacuum != "never" and wal_bytes > (MIB if asked else urgency.NOTICE_BYTES)


def _require_safe(situation: Situation, rewrites: bool) -> None:
    job, schema = situation.job, situation.found.schema
    around = hazards.around(job.store, job.holders, job.settings.allow_shared_mount) + hazards.replication(
        job.store, schema
    )
    for hazard in around or (
        job.read(lambda connection: hazards.in_index(connection, job.store, schema)) if rewrites else ()
    ):
        raise hazard
