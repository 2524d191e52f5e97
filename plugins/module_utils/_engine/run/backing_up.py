"""The backup step, and the hermes_backup command."""

from __future__ import annotations

import time
from typing import NamedTuple

from ..errors import Refusal, StoreError
from ..model import Backup, Pages
from ..rules import rotation
from ..rules.protection import reached
from ..store import backups, files, rows, schema
from ..store import connection as db
from ..units import duration_text
from . import soundness
from .job import Job

_COMPRESSED_SHARE = 0.5


class BackupPlan(NamedTuple):
    make: bool
    reused: Backup | None
    size: int  # expected
    room: int  # needed while it is made, less what rotation frees first
    remove: list[Backup]


def plan(job: Job, pages: Pages, wanted: bool, covering: float = 0.0) -> BackupPlan:
    """`covering` is the time of the newest activity that only a backup would preserve."""
    settings = job.settings
    existing = backups.listed(job.backup_folder)
    reused = existing[0] if wanted and existing and _still_serves(job, existing[0], covering) else None
    if not wanted or reused:
        return BackupPlan(False, reused, 0, 0, rotation.surplus(existing, settings, job.now))
    size = int(pages.total_bytes * (_COMPRESSED_SHARE if settings.compress else 1))
    freed_first = sum(each.size for each in rotation.surplus(existing, settings, job.now, reserve=size))
    remove = rotation.surplus([*existing, Backup("", size, job.now, float("inf"))], settings, job.now)
    return BackupPlan(True, None, size, max(0, pages.total_bytes + size * settings.compress - freed_first), remove)


def _still_serves(job: Job, backup: Backup, covering: float) -> bool:
    reuse = job.settings.backup_reuse
    if reuse is not None and not reached(backup.taken, reuse, job.now) and backup.taken > covering:
        return True
    same_form = backup.path.endswith(".gz") == job.settings.compress
    return same_form and backups.receipt(backup.path).get("source") == backups.source_signature(job.store)


def forecast(job: Job, intended: BackupPlan) -> None:
    if intended.make or intended.remove:
        soundness.require(job)
    job.outcome.backup_bytes = intended.size
    job.outcome.changed |= intended.make
    _note_reuse(job, intended)
    _note_removed(job, intended.remove)


def _note_reuse(job: Job, intended: BackupPlan) -> None:
    if intended.reused:
        job.outcome.details["backup_reused"] = intended.reused.path


def _note_removed(job: Job, removed: list[Backup]) -> None:
    job.outcome.backups_removed += [each.path for each in removed]
    job.outcome.removed_bytes += sum(each.size for each in removed)
    job.outcome.changed |= bool(removed)


def apply(job: Job, intended: BackupPlan) -> None:
    _note_reuse(job, intended)
    if not intended.make:
        return
    rotate(job, reserve=intended.size)
    settings, started = job.settings, time.monotonic()

    def on_progress(done: float, blocking: bool) -> None:
        job.progress("backup", done)
        elapsed = time.monotonic() - started
        if blocking and job.holders.held and settings.max_lock is not None and elapsed > settings.max_lock * 0.8:
            raise Refusal(
                f"in DELETE journal mode a backup keeps Hermes from writing, and this one takes longer than max_lock ({duration_text(settings.max_lock)})",
                "Run with Hermes stopped (service_action: stop), or raise max_lock",
            )
        if settings.backup_timeout is not None and elapsed > settings.backup_timeout:
            raise StoreError(
                f"the backup took longer than backup_timeout ({duration_text(settings.backup_timeout)})",
                "Raise it, or use a faster backup_dir",
            )

    job.progress("backup")
    if settings.backup_dir:
        job.ledger.add("backup_folders", job.backup_folder)
    made = backups.make(job.store, job.backup_folder, {"run": job.request.run, "taken": job.now}, settings.compress, on_progress)
    job.outcome.backup, job.outcome.backup_bytes, job.outcome.changed = made.path, made.size, True
    soundness.note_passed(job)


def rotate(job: Job, reserve: int = 0) -> None:
    going = rotation.surplus(backups.listed(job.backup_folder), job.settings, job.now, reserve)
    if going:  # once the store is damaged, an old backup may be the only good copy of some rows
        soundness.require(job)
    for backup in going:
        backups.remove(backup)
    _note_removed(job, going)


def back_up(job: Job) -> None:
    from ..rules import strategy

    _schema, pages, counts = job.read(lambda connection: (schema.inspect(connection), db.pages(connection), rows.counts(connection)))
    job.outcome.sessions, job.outcome.messages = counts["sessions"], counts["messages"]
    intended = plan(job, pages, wanted=True)
    strategy.require_room({"backup": intended.room}, {"backup": strategy.Disk(*files.free_space(job.backup_folder))})
    if job.request.check:
        forecast(job, intended)
    else:
        apply(job, intended)
        rotate(job)
