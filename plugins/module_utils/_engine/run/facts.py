"""The hermes_sessions_facts command. It only reads."""

from __future__ import annotations

import sqlite3
import sys
from collections import Counter
from collections.abc import Iterable

from ..config.cron import read_cron
from ..errors import EngineError, explain
from ..model import Json, Session, Store
from ..rules import health, planning, urgency
from ..store import backups, files, hazards, ledger, wal
from ..store import connection as db
from ..units import DAY, MIB, iso
from . import survey
from .job import Job
from .survey import Survey

_AGES = (("day", DAY), ("week", 7 * DAY), ("month", 30 * DAY), ("quarter", 90 * DAY), ("year", 365 * DAY))


def gather(job: Job) -> None:
    facts = job.outcome.details
    facts.update(condition(job))
    try:
        found = job.read(lambda connection: survey.take(job, connection))
    except sqlite3.Error as error:
        facts["wal"].update(urgency="high", reason=str(explain(error)))
        raise
    facts.update(_contents(job, found))
    facts["hazards"] += [str(each) for each in hazards.replication(job.store, found.schema)]
    subsets = set(job.settings.gather_subset)
    if subsets & {"storage", "all"}:
        from .storage import where_the_bytes_are

        facts["storage"] = job.read(lambda connection: where_the_bytes_are(job, connection, found))
    if subsets & {"integrity", "all"}:
        from .storage import check_integrity

        facts["integrity"] = check_integrity(job, found)


def condition(job: Job) -> Json:
    """What can be said without opening the database, so also of a corrupt one. Call with no connection open."""
    store, remembered = job.store, job.ledger
    state, free = wal.inspect(store.path), files.free_space(store.path)[1]
    unsafe: list[EngineError] = [*hazards.around(store, job.holders, job.settings.allow_shared_mount)]
    lost_writes = [str(each) for each in unsafe if "was deleted" in each.cause]
    level, reason = urgency.judge(state, remembered.get("wal_pending"), free, lost_writes)
    newest = max((each.taken for folder in job.backup_folders for each in backups.listed(folder)), default=None)
    kind = hazards.filesystem(store.path)
    if kind == "zfs":
        job.warn("it is on ZFS, where one corruption in WAL mode has been reported. Keep backups on.")
    return {
        "bytes": db.bytes_on_disk(store.path),
        "database_bytes": files.size_of(store.path),
        "disk_free_bytes": free,
        "filesystem": kind,
        "python": sys.executable,
        "sqlite": {"version": sqlite3.sqlite_version, "wal_reset_race": wal.has_reset_race(sqlite3.sqlite_version_info)},
        "wal": {
            "bytes": state.size,
            "active_frames": state.frames,
            "backfilled_frames": state.backfilled,
            "active_mib": None if state.active_bytes is None else round(state.active_bytes / MIB, 2),
            "pending_mib": round(urgency.pending_bytes(state) / MIB, 2),
            "consistent": state.problem is None,
            "over_10_mib": state.size > urgency.NOTICE_BYTES,
            "over_50_mib": state.size > urgency.WARNING_BYTES,
            "urgency": level,
            "reason": reason,
        },
        "holders": [holder._asdict() for holder in job.holders.processes],
        "holders_known": job.holders.known,
        "hazards": [str(each) for each in unsafe],
        "last_run": remembered.get("last_run"),
        "last_success": iso(remembered.get("last_success")) if remembered.get("last_success") else None,
        "last_backup": iso(newest) if newest else None,
        "progress": ledger.read_progress(store),
        **_upkeep(job, free),
    }


def _upkeep(job: Job, free: int) -> Json:
    remembered = job.ledger
    installed = files.read_document(ledger.path(Store(job.store.home, "default"), "schedule.json"), ledger.FORMAT)
    cron = read_cron(installed["time"]) if installed else None
    growth = health.growth_per_day(remembered.get("sizes", []), db.bytes_on_disk(job.store.path), job.now)
    last_run, last_success = remembered.get("last_maintain"), remembered.get("last_success")
    return {
        "schedule": {"kind": installed["kind"], "time": str(cron), "next": iso(cron.next_after(job.now) or 0)} if cron else None,
        "overdue": health.overdue(last_run, last_success, cron, installed.get("installed", 0), job.settings.expect_every, job.now),
        "vanished": False,
        "growth_per_day": None if growth is None else round(growth),
        "days_until_full": round(free / growth) if growth and growth > 0 else None,
    }


def _contents(job: Job, found: Survey) -> Json:
    snapshot = found.snapshot
    everyone = list(snapshot.sessions.values())
    plan = planning.plan_close(snapshot, job.settings, job.now)
    zombies = [snapshot.sessions[edit.session] for _conversation, edits in plan.close for edit in edits]
    states = {
        "open": sum(each.is_open for each in everyone),
        "ended": sum(not each.is_open for each in everyone),
        "zombie": len(zombies),
        "hidden": sum(each.archived or each.hidden for each in everyone),
        "pinned": sum(each.pinned for each in everyone),
    }
    return {
        "schema": found.schema.version,
        "search_layout": found.schema.layout,
        "incremental_vacuum": found.pages.incremental,
        "logical_bytes": found.pages.total_bytes,
        "free_bytes": found.pages.free_bytes,
        "sessions": len(everyone),
        "conversations": len(plan.kept),
        "messages": found.messages,
        "orphan_messages": sum(snapshot.orphans.values()),
        "tokens": sum(each.tokens for each in everyone),
        "cost": round(sum(each.cost for each in everyone), 4),
        "by_source": _by_source(everyone),
        "zombies_by_source": _by_source(zombies),
        "by_state": states,
        "by_age": {**{name: 0 for name, _limit in _AGES}, "older": 0, "undated": 0, **Counter(_age(each, job.now) for each in everyone)},
    }


def _by_source(sessions: Iterable[Session]) -> dict[str, int]:
    return dict(Counter(each.source for each in sessions).most_common())


def _age(session: Session, now: float) -> str:
    if session.last_active is None:
        return "undated"
    return next((name for name, limit in _AGES if now - session.last_active < limit), "older")
