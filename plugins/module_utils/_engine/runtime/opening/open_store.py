"""Open a store for a job: load what is on record, and notice what must be known before anything is destroyed."""

from __future__ import annotations

from contextlib import suppress

from ...config.needs import Need
from ..copies import journal
from ..job import Job, OpenedJob
from ..opened_store import OpenedStore
from ..places import absence_remedy
from . import clock_check, holds, loss_detection


def open_store(asked: Job, is_locked: bool = False) -> OpenedJob:
    opened = OpenedStore(asked.store, asked.places.backup.path, asked.settings.gone_folders, is_locked)
    settings, new_marks = holds.apply_recorded(asked, opened)
    job = OpenedJob(
        asked.request,
        asked.store,
        settings,
        asked.progress,
        asked.guards,
        asked.outcome,
        asked.findings,
        opened,
        new_marks,
    )
    _catch_up_with_the_copies(job)
    _adopt_the_shared_folder(job)
    if not job.needs(Need.NO_ROWS):
        if is_locked:
            journal.settle(job)
        clock_check.check(job)
        _warn_of_folders(job)
        loss_detection.check(job)
    return job


def _catch_up_with_the_copies(job: OpenedJob) -> None:
    """Raise the log's sequence to that of the newest copy. It is behind if the log was cut short or imported."""
    opened, backups = job.opened, []
    with suppress(OSError):  # whoever needs the folder says what is wrong with it
        backups = job.places.backups()
    if not opened.noted.has_met_unnumbered and any(not each.owner and job.places.may_own(each) for each in backups):
        opened.note_later(has_met_unnumbered=True, roster_of=None)  # their disk may have been away until now
    later = [each for each in backups if each.sequence > opened.noted.sequence]
    numbers = [opened.noted.sequence, *(each.sequence for each in later)]
    if is_behind := any(map(job.places.owns, later)):
        opened.note_later(roster_of=None)  # its sample of the sessions is old too
    if opened.is_locked and (is_behind or opened.may_lack_events or not opened.noted.sequence):
        numbers += (each.sequence for each in job.places.archives()[0])
    opened.note_later(sequence=max(numbers))


def _adopt_the_shared_folder(job: OpenedJob) -> None:
    """Note backup_dir if it has backups of this store, so that the notes go beside them. Release 1.0.0 noted none."""
    folder, noted = job.places.backup, job.noted.backup_folders
    with suppress(OSError):
        if job.settings.backup_dir and folder.path not in noted and any(map(job.places.owns, folder.listed())):
            job.opened.note_later(backup_folders=noted | {folder.path})


def _warn_of_folders(job: OpenedJob) -> None:
    for folder in job.places.absent():
        job.warn(f"{folder} holds copies of this store, and is not there. {absence_remedy(folder)}.")
    if job.settings.gone_folders:
        job.warn(
            "gone_folders is set, so copies in a folder that it names are forgotten if that is absent. "
            "Remove it after this run."
        )
