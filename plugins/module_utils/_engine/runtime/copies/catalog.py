"""Every copy of a store as one kind of record, whoever made it. Nothing is opened until it is looked into."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from ...model.errors import BadCopy, EngineError
from ...model.storage import Backup
from ...store.copies.kept import Contents, Kept
from ...store.db import connection as db
from ..job import Job, OpenedJob
from ..places import Places

if TYPE_CHECKING:
    from ...store.archive.container import Archive
    from ...store.remote.contents import SnapshotContents

T = TypeVar("T")


def of_backup(places: Places, backup: Backup, known: Collection[str] = ()) -> Kept:
    """It need not list the sessions that are `known`."""

    def opened() -> AbstractContextManager[Contents]:
        from ...store.copies import databases

        return databases.opened(backup.path, places.temp, known)

    return Kept("backup", backup.path, opened, None, places.owns(backup), backup.sequence, backup.label)


def of_archive(places: Places, archive: Archive) -> Kept:
    from ...store.copies import archives

    return archives.as_copy(archive.path)._replace(is_own=places.owns(archive), sequence=archive.sequence)


def of_snapshot(job: OpenedJob, contents: SnapshotContents) -> Kept:
    from ..off_host import remote

    about, opened = contents.snapshot, partial(remote.opened, job.places, contents)
    return Kept("remote", contents.name, opened, None, about.store == job.identity.id, about.sequence, about.label)


def databases_by_hermes(job: Job) -> list[Kept]:
    """The snapshots and zips that Hermes made."""
    from ...store.copies import databases, zips

    return [*databases.snapshots(job.store, job.places.temp), *zips.listed(job.store, job.places.temp)]


def by_hermes(job: Job) -> list[Kept]:
    """The snapshots, zips and transcripts that Hermes made."""
    from ...store.copies import transcript_files

    return [*databases_by_hermes(job), *transcript_files.listed(job.store)]


def of_others(job: OpenedJob) -> list[Kept]:
    """The copies of this store's past that someone else may remove: Hermes, or a store that this one came from."""
    places = job.places
    copies = [
        *(of_archive(places, each) for each in places.archives()[0]),
        *(of_backup(places, each) for each in (*places.backups(), *places.backups_of_sources())),
    ]
    if job.settings.remote and job.identity.inherited:
        from ..off_host import remote

        copies += (of_snapshot(job, each) for each in remote.inherited_in_reach(job))
    return [*databases_by_hermes(job), *(each for each in copies if not each.is_own)]


def besides_archives(job: OpenedJob, known: Collection[str] = ()) -> list[Kept]:
    """The most faithful kind first, and the newest of each kind first. With `at`, only the snapshot that it means."""
    snapshots = []
    if job.settings.remote or job.settings.at:
        from ..off_host import remote

        snapshots = [of_snapshot(job, each) for each in remote.searched(job)]
    if job.settings.at:
        return snapshots
    backups = (*job.places.backups(), *job.places.backups_of_sources())
    return [*(of_backup(job.places, each, known) for each in backups), *snapshots, *by_hermes(job)]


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
