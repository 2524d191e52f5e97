"""The hermes_sessions_facts command. It only reads."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable

from ...config.cron import read_cron
from ...model.enums import Trouble
from ...model.facts import Facts, Schedule, WalFacts
from ...model.sessions import Session
from ...model.storage import Store
from ...model.units import DAY, MIB, duration_text, iso
from ...rules.retention import planning
from ...rules.space import upkeep, urgency
from ...runtime import survey, unfinished_work
from ...runtime.job import Job, OpenedJob
from ...runtime.off_host import remote_record
from ...runtime.survey import Survey
from ...runtime.upkeep import measured, notification, proof_record, recent, regular
from ...runtime.upkeep.installed import schedule, stale_runner
from ...runtime.upkeep.recent import Recent
from ...store.db import connection as db
from ...store.db import wal
from ...store.notes import maintenance
from ...store.system import files, hazards
from ...store.system.failures import is_damage
from .. import advice

_AGES = (("day", DAY), ("week", 7 * DAY), ("month", 30 * DAY), ("quarter", 90 * DAY), ("year", 365 * DAY))
_NO_BACKUP = "it has no backup. Make one with backup.yml, and set backup_every to keep it fresh."
_ONLY_SESSIONS = (
    "its snapshots have the sessions, but no settings, memories or skills. "
    "Set backup_scope to agent to add them, or to sessions to keep it so."
)


def gather(job: OpenedJob) -> None:
    job.outcome.report = facts = _condition(job, last := recent.read(job.store))
    _add_upkeep(facts, job, last)
    subsets = set(job.settings.gather_subset)
    if subsets & {"health", "all"}:
        _add_health(facts, job)
    try:
        found = job.read(lambda connection: survey.take(job, connection))
    except db.Error as error:
        if is_damage(error) and not facts.health:
            _add_health(facts, job)
        raise
    _add_database(facts, job, found)
    _add_sessions(facts, job, found)
    unsaved = job.settings.backup and facts.sessions and not (facts.last_backup or facts.last_remote)
    facts.no_backup = _NO_BACKUP if unsaved else None
    advice.on_holds(job, found)
    earlier = job.request.circumstances.is_in_a_hurry and measured.last(job.store, facts.bytes, job.now)
    if earlier:
        facts.storage, facts.ages = {**earlier["storage"], "measured": iso(earlier["time"])}, earlier["ages"]
    elif subsets & {"storage", "all"}:
        from . import ages
        from .storage import where_the_bytes_are

        found = job.read(lambda connection: survey.measured(job, found, connection, due=()))
        facts.storage = job.read(lambda connection: where_the_bytes_are(job, connection, found))
        facts.ages = list(ages.forecast(job, found))
    if subsets & {"integrity", "all"}:
        from .storage import check_integrity

        facts.integrity = check_integrity(job, found)


def _add_health(facts: Facts, job: Job) -> None:
    from . import health

    facts.health = health.check(job)


def _condition(job: Job, last: Recent) -> Facts:
    """What can be said without opening the database, so also of a corrupt one. Call with no connection open."""
    store, free = job.store, files.free_space(job.store.path)[1]
    unsafe = hazards.around(store, job.holders, job.settings.allow_shared_mount)
    used = files.used_space(store.path)
    kind = hazards.filesystem(store.path)
    if kind == "zfs":
        job.warn("it is on ZFS, where one corruption in WAL mode has been reported. Keep backups on.")
    return Facts(
        bytes=db.bytes_on_disk(store.path),
        database_bytes=files.allocated(store.path),
        disk_free_bytes=free,
        disk_used_percent=round(upkeep.used_percent(used, free), 1),
        disk_alert=upkeep.disk_alert(used, free, job.settings.disk_warning, job.settings.disk_urgent),
        filesystem=kind,
        python=sys.executable,
        sqlite={"version": db.VERSION, "wal_reset_race": wal.has_reset_race(db.VERSION_INFO)},
        wal=_wal(job.store, last, free, [str(each) for each in unsafe if each.trouble is Trouble.LOST_WRITES]),
        holders=list(job.holders.processes),
        holders_known=job.holders.known,
        hazards=[str(each) for each in unsafe],
        progress=maintenance.read_progress(store),
        vanished=False,
    )


def _wal(store: Store, last: Recent, free: int, lost_writes: list[str]) -> WalFacts:
    state = wal.inspect(store.path)
    level, reason = urgency.judge(state, last.wal_pending, free, lost_writes)
    return WalFacts(
        bytes=state.size,
        active_frames=state.frames,
        backfilled_frames=state.backfilled,
        active_mib=None if state.active_bytes is None else round(state.active_bytes / MIB, 2),
        pending_mib=round(urgency.pending_bytes(state) / MIB, 2),
        consistent=state.problem is None,
        over_10_mib=state.size > urgency.NOTICE_BYTES,
        over_50_mib=state.size > urgency.WARNING_BYTES,
        urgency=level,
        reason=reason,
    )


def _add_upkeep(facts: Facts, job: OpenedJob, last: Recent) -> None:
    installed = schedule(job.store)
    facts.stale_runner = stale_runner(installed)
    job.warn(*filter(None, [facts.stale_runner]))
    cron = read_cron(installed["time"]) if installed else None
    growth = upkeep.growth_per_day(last.sizes, facts.bytes, job.now)
    newest = max((each.taken for each in job.places.backups()), default=None)
    facts.last_run, facts.last_backup = last.last_run, iso(newest) if newest else None
    facts.last_success = iso(last.last_success) if last.last_success else None
    facts.schedule = Schedule(installed["kind"], str(cron), iso(cron.next_after(job.now) or 0)) if cron else None
    since, every = installed.get("installed", 0), job.settings.expect_every
    facts.overdue = upkeep.overdue(last.last_maintain, last.last_success, cron, since, every, job.now)
    facts.backup_late = regular.lateness(job)
    remote = remote_record.in_use(job)
    facts.last_remote = iso(max(remote.snapshots.values())) if remote and remote.snapshots else None
    facts.remote_error, facts.remote_late = remote.error if remote else None, remote_record.lateness(job)
    facts.last_verified = iso(job.noted.proof["time"]) if job.noted.proof.get("time") else None
    facts.verify_error, facts.verify_late = job.noted.proof.get("error"), proof_record.lateness(job)
    facts.scope_advice = _ONLY_SESSIONS if remote and remote.snapshots and remote.is_scope_open else None
    facts.notify_error = notification.failure(job.store.home)
    facts.growth_per_day = None if growth is None else round(growth)
    facts.days_until_full = round(facts.disk_free_bytes / growth) if growth and growth > 0 else None


def _add_database(facts: Facts, job: Job, found: Survey) -> None:
    facts.schema, facts.search_layout = found.schema.version, found.schema.layout
    facts.incremental_vacuum = found.pages.incremental
    facts.logical_bytes, facts.free_bytes = found.pages.total_bytes, found.pages.free_bytes
    facts.hazards += [str(each) for each in hazards.replication(job.store, found.schema)]


def _add_sessions(facts: Facts, job: OpenedJob, found: Survey) -> None:
    snapshot = found.snapshot
    everyone = list(snapshot.sessions.values())
    plan = planning.plan_close(snapshot, job.settings, job.now)
    zombies = [snapshot.sessions[edit.session] for change in plan.close for edit in change.edits]
    facts.sessions, facts.conversations, facts.messages = len(everyone), len(plan.kept), found.messages
    facts.prune_after = duration_text(job.settings.prune_after)
    facts.orphan_messages = sum(snapshot.orphans.values())
    facts.unfinished = [{"session": each.ids[0], "work": each.work} for each in unfinished_work.listed(job)]
    facts.tokens, facts.cost = sum(each.tokens for each in everyone), round(sum(each.cost for each in everyone), 4)
    facts.by_source, facts.zombies_by_source = _by_source(everyone), _by_source(zombies)
    facts.by_state = {
        "open": sum(each.is_open for each in everyone),
        "ended": sum(not each.is_open for each in everyone),
        "zombie": len(zombies),
        "hidden": sum(each.archived or each.hidden for each in everyone),
        "pinned": sum(each.pinned for each in everyone),
    }
    facts.by_age = {
        **dict.fromkeys((*dict(_AGES), "older", "undated"), 0),
        **Counter(_age(each, job.now) for each in everyone),
    }


def _by_source(sessions: Iterable[Session]) -> dict[str, int]:
    return dict(Counter(each.source for each in sessions).most_common())


def _age(session: Session, now: float) -> str:
    if session.last_active is None:
        return "undated"
    return next((name for name, limit in _AGES if now - session.last_active < limit), "older")
