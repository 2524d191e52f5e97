"""Whether the backup that backup_every asks for is due, or late."""

from __future__ import annotations

from ...model.storage import Backup
from ...model.units import DAY, HOUR, duration_text, iso
from ...store.backup import snapshot
from ..job import Job
from ..places import Folders


def _is_behind(job: Job, newest: Backup | None, allowed: float) -> bool:
    """A backup from the future was made under a wrong clock, and says nothing."""
    if newest is None:
        return True
    recent = -DAY < job.now - newest.taken < allowed
    return not recent and newest.source != snapshot.source_signature(job.store)


def _newest(places: Folders) -> Backup | None:
    return next(iter(places.backup.listed()), None)


def is_due(job: Job) -> bool:
    """A little early, or a nightly run that starts a second sooner than the last would skip a night."""
    every = job.settings.backup_every
    return every is not None and _is_behind(job, _newest(job.places), every - min(HOUR, every / 10))


def lateness(job: Job) -> str | None:
    every = job.settings.backup_every
    if every is None or not _is_behind(job, newest := _newest(job.places), 2 * every):
        return None
    state = f"the newest backup is from {iso(newest.taken)}" if newest else "there is no backup"
    return (
        f"{state}, and backup_every is {duration_text(every)}. Run maintain.yml, and schedule it at least that often."
    )
