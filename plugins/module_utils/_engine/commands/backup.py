"""The hermes_backup command."""

from __future__ import annotations

from ..pipeline import executor
from ..rules.space import strategy
from ..runtime.job import Job
from ..steps.copies import backup, rotate
from ..store.db import connection as db
from ..store.db import schema
from ..store.tables import rows


def back_up(job: Job) -> None:
    if job.settings.create_only:
        from . import off_host

        off_host.create_repository(job)
        return
    _schema, pages, job.outcome.counts = job.read(
        lambda each: (schema.inspect(each), db.pages(each), rows.visible_counts(each))
    )
    intended = backup.intend(job, pages)
    strategy.require_room({"backup": intended.room}, job.places.disks())
    executor.execute(job, executor.Course([backup.BackUp(intended), *rotate.after(job, intended)]))
