"""The copies of a store besides its archives: backups, the remote, and Hermes's snapshots, zips and transcripts."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TypeVar

from ...model.errors import BadCopy, EngineError
from ...store.copies import databases, transcript_files, zips
from ...store.copies.kept import Contents, Kept
from ...store.db import connection as db
from ..job import Job

T = TypeVar("T")


def listed(job: Job, known: Collection[str] = ()) -> list[Kept]:
    """The most faithful kind first, and the newest of each kind first. Nothing is opened.

    A copy need not list the sessions that are `known`.
    """
    temp, snapshots = job.places.temp, []
    if job.settings.remote or job.settings.at:
        from ..off_host import remote

        snapshots = [remote.as_copy(job, each) for each in remote.searched(job)]
    if job.settings.at:
        return snapshots
    return [
        *(databases.backup(each.path, temp, known) for each in job.places.backups()),
        *snapshots,
        *databases.snapshots(job.store, temp),
        *zips.listed(job.store, temp),
        *transcript_files.listed(job.store),
    ]


def look_into(job: Job, kept: Kept, work: Callable[[Contents], list[T]]) -> list[T]:
    """The copy is open, and unpacked, only meanwhile. One that cannot be read is a warning, and gives nothing."""
    try:
        with kept.opened() as contents:
            return work(contents)
    except BadCopy as problem:
        job.warn(str(problem))
    except (EngineError, db.Error, OSError) as error:
        cause = error.cause if isinstance(error, EngineError) else error
        job.warn(f"the {kept.kind} {kept.path} cannot be read, so it was not searched: {cause}.")
    return []
