"""Choose how to delete, back up and give space back, from the effects that the steps state."""

from __future__ import annotations

from collections.abc import Sequence

from ..config.needs import Need
from ..model.effects import Effects
from ..model.enums import VacuumMethod
from ..model.results import Approach, Counts
from ..model.units import MIB
from ..rules.space import owed, strategy, urgency
from ..rules.space.strategy import Disks, Load, Method
from ..runtime.health import soundness
from ..runtime.job import Job
from ..steps.copies import backup
from ..steps.step import Situation, Stage, Step
from ..store.db import connection as db
from ..store.db import search, wal
from ..store.db.connection import Connection
from ..store.system import files, hazards, holes
from .debts import wants_dead_words_gone


def choose_method(situation: Situation, steps: Sequence[Step]) -> Method:
    job, settings = situation.job, situation.job.settings
    state = wal.inspect(job.store.path)
    stated = [step.effects() for step in steps if step.stage is Stage.ROWS or situation.plan.copy]
    load, disks = (
        job.read(lambda connection: _load(situation, connection, stated)),
        job.places.disks(borrowing=True),
    )
    reclaim = strategy.choose_reclaim(load, disks, settings)
    merge = settings.vacuum != "never" and (
        reclaim.method is VacuumMethod.FULL or _merge_is_due(situation, load, disks, stated)
    )
    rewrites = any(step.stage is Stage.ROWS for step in steps) or merge or reclaim.method.happens
    method = Method(
        load,
        reclaim=reclaim,
        merge=merge,
        rewrites=rewrites,
        wal=state,
        shrink_wal=_is_worth_shrinking(job, state.size),
    )
    if method.writes and not job.is_forecast:
        _require_safe(situation, rewrites)
    if rewrites and settings.backup:
        covering = max((each.removal.unarchived for each in stated if each.removal), default=0.0)
        intended = backup.intend(job, situation.found.pages, covering)
        load = load._replace(backup_bytes=intended.room)
        method = method._replace(load=load, backup=intended)
    borrows = strategy.ends_with_more_room(load, disks, settings)
    disks = disks if borrows else job.places.disks()
    method = method._replace(borrows=borrows, reclaim=strategy.choose_reclaim(load, disks, settings))
    if rewrites or load.archive_bytes:
        method = method._replace(delete=strategy.choose_delete(load, disks, settings))
    lock = round(max(method.delete.lock_seconds, method.reclaim.lock_seconds), 2)
    job.outcome.details.strategy = Approach(method.delete.method, method.reclaim.method, load.held, lock)
    soundness.require_routes(job, situation.plan)
    return method


def _merge_is_due(situation: Situation, load: Load, disks: Disks, stated: Sequence[Effects]) -> bool:
    job = situation.job
    if owed.without(job.owed.pending, owed.VACUUM) or wants_dead_words_gone(job):
        return True
    if not any(each.removal for each in stated):
        return False
    asked = job.needs(Need.SCRUBBING) or job.settings.vacuum == "always"
    return asked or _leaves_no_copy(situation) or strategy.merge_pays(load, disks)


def _leaves_no_copy(situation: Situation) -> bool:
    """Whether text goes that is meant to be gone, and not just moved to an archive."""
    return any(fate.sensitive or not fate.archive for fate in (*situation.plan.removing, *situation.plan.slim))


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
        unreclaimed=bool(removals or job.owed.pending) or wants_dead_words_gone(job),
        fragmented=job.settings.vacuum == "always" and not search.is_merged(connection, found.schema),
        archive_bytes=sum(each.archive_bytes for each in stated),
        has_remains=job.owed.needs_rewrite
        or job.needs(Need.SCRUBBING)
        or (_leaves_no_copy(situation) and not found.pages.incremental),
        slowness=job.noted.slowness,
        going=Counts(
            sum(len(fate.conversation.members) for fate in situation.plan.delete),
            sum(fate.conversation.total("messages") for fate in situation.plan.delete),
        ),
        going_bytes=going,
        dead_share=job.owed.dead_share,
        given_back=job.given_back,
        can_punch=job.settings.punch_holes and holes.possible_beside(job.store.path),
        holes=files.holes_in(job.store.path),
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
