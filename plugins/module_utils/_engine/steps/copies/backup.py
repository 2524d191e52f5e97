"""Make a verified backup, or let an earlier one serve."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ...model.effects import Effects
from ...model.errors import StoreError
from ...model.results import Details
from ...model.storage import Backup, Pages
from ...model.units import DAY, duration_text
from ...rules.retention.protection import reached
from ...rules.space.rotation import BackupPlan
from ...runtime.copies import gate
from ...runtime.health import soundness
from ...runtime.job import Job, OpenedJob
from ...store.backup import snapshot
from ...store.db.connection import Connection
from ..step import Situation, Stage, Step
from .rotate import rotate

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext

_COMPRESSED_SHARE, _COMPRESSED_TEXT_SHARE = 0.5, 0.4  # a search index packs less well


def plan(situation: Situation) -> Iterator[Step]:
    if situation.backup:
        yield BackUp(situation.backup)


def intend(job: OpenedJob, pages: Pages, covering: float = 0.0) -> BackupPlan:
    """`covering` is the time of the newest activity that only a backup would preserve."""
    settings, existing = job.settings, job.places.backup.listed()
    if settings.label and (labelled := labelled_as(job, settings.label)):
        return BackupPlan(reused=labelled)
    if existing and not settings.label and _still_serves(job, existing[0], covering):
        return BackupPlan(reused=existing[0])
    unindexed = None if settings.backup_index else job.read(partial(_bytes_without_index, job.findings.message_sizes))
    plain = unindexed or pages.total_bytes
    share = _COMPRESSED_TEXT_SHARE if unindexed else _COMPRESSED_SHARE
    size = int(plain * (share if settings.compress else 1))
    freed_first = sum(
        each.size for each in gate.surplus_backups(job, reserve=0 if settings.label else size) if each in existing
    )
    return BackupPlan(size=size, room=max(0, plain + size * settings.compress - freed_first), has_index=not unindexed)


def labelled_as(job: OpenedJob, label: str) -> Backup | None:
    return next(
        (
            each
            for each in job.places.backups()
            if each.label == label and job.account.is_labelled(label, each.sequence)
        ),
        None,
    )


def _bytes_without_index(message_sizes: Sequence[int], connection: Connection) -> int | None:
    """None if the index has to be kept."""
    from ...store.backup import unindexed

    return unindexed.expected_bytes(connection, message_sizes) if unindexed.is_possible(connection) else None


def _still_serves(job: OpenedJob, backup: Backup, covering: float) -> bool:
    """A backup that a database restore saved never does, since `database: last` and a rebuild pass over it."""
    if backup.before_restore or (job.settings.backup_index and not backup.has_index):
        return False
    reuse = job.settings.backup_reuse
    if backup.taken > job.now + DAY or gate.is_kept(job, backup):
        reuse = None  # its age says nothing of what the store holds now
    if reuse is not None and not reached(backup.taken, reuse, job.now) and backup.taken > covering:
        return True
    return backup.path.endswith(".gz") == job.settings.compress and backup.source == snapshot.source_signature(
        job.store
    )


@dataclass(frozen=True)
class BackUp(Step):
    stage = Stage.BACKUP
    intended: BackupPlan

    @property
    def rests_on_the_store(self) -> bool:
        return not self.intended.reused

    def effects(self) -> Effects:
        reused = self.intended.reused
        return (
            Effects(details=Details(backup_reused=reused.path))
            if reused
            else Effects(changed=True, backup_bytes=self.intended.size)
        )

    def apply(self, site: WriteContext) -> None:
        job = site.job
        if self.intended.reused:
            site.did(self.effects())
            return
        if not self.intended.has_index:  # such a copy of a damaged store can be sound, and lack rows
            soundness.require(job)
        rotate(job, reserve=0 if job.settings.label else self.intended.size)
        job.progress("backup")
        about = {"run": job.request.run, "taken": job.copy_time, "has_index": self.intended.has_index}
        about.update({"label": job.settings.label} if job.settings.label else {})
        made = job.places.for_a_new_backup().make(job.store, about, job.settings.compress, watch(job))
        site.did(Effects(backup=made.path, backup_bytes=made.size))
        job.findings.is_sound |= made.has_index
        job.opened.note(restored_from=None)


def watch(job: Job) -> Callable[[float, bool], None]:
    settings, started, give_way = job.settings, time.monotonic(), soundness.giving_way(job, "a backup")

    def on_progress(done: float, blocking: bool) -> None:
        job.progress("backup", done)
        give_way(done, blocking)
        if settings.backup_timeout is not None and time.monotonic() - started > settings.backup_timeout:
            raise StoreError(
                f"the backup took longer than backup_timeout ({duration_text(settings.backup_timeout)})",
                "Raise it, or use a faster backup_dir",
            )

    return on_progress
