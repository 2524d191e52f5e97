"""The hermes_backup command."""

from __future__ import annotations

from ..copies.log import Happened
from ..model.units import iso
from ..pipeline import executor
from ..rules.space import strategy
from ..runtime.job import OpenedJob
from ..steps.copies import backup, rotate
from ..store.backup import snapshot
from ..store.db import connection as db
from ..store.db import schema
from ..store.tables import rows


def back_up(job: OpenedJob) -> None:
    if job.settings.create_only:
        from . import off_host

        off_host.create_repository(job)
        return
    _schema, pages, job.outcome.counts = job.read(
        lambda each: (schema.inspect(each), db.pages(each), rows.visible_counts(each))
    )
    _release(job)
    intended = backup.intend(job, pages)
    if job.settings.label and intended.reused and intended.reused.source != snapshot.source_signature(job.store):
        job.warn(
            f"the backup of {iso(intended.reused.taken)} already has the label {job.settings.label}, and stays. "
            "For a new one, use another label, or give this one in release_label too."
        )
    strategy.require_room({"backup": intended.room}, job.places.disks())
    executor.execute(job, executor.Course([backup.BackUp(intended), *rotate.after(job, intended)]))


def _release(job: OpenedJob) -> None:
    label = job.settings.release_label
    if not label:
        return
    copies = [(each.label, each.sequence) for each in job.places.backups()]
    if job.settings.remote:
        from ..runtime.off_host import remote

        copies += ((each.snapshot.label, each.snapshot.sequence) for each in remote.searched(job))
    if any(name == label and job.account.is_labelled(name, sequence) for name, sequence in copies):
        job.opened.record(
            Happened.UNLABELLED, label=label, sequence=max(job.noted.sequence, *(each[1] for each in copies))
        )
        job.outcome.changed = True
    elif all(name != label for name, _sequence in copies):
        job.warn(f"no backup or snapshot has the label {label}.")
