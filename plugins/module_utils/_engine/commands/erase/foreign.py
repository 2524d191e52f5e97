"""Copies that an erase searches and never changes: of deleted profiles, and of the stores that this one came from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...model.storage import Store
from ...runtime.copies import exports
from ...runtime.job import Job, OpenedJob
from ...runtime.places import inside_shared
from ...store.archive import shelf
from ...store.backup.folder import BackupFolder
from ...store.copies import archives, databases
from ...store.copies.kept import Kept
from ...store.hermes import profiles
from ...store.notes import export_files
from ...store.system import files


class ForeignCopies:
    def __init__(self, job: OpenedJob) -> None:
        places, listed = job.places, exports.listing(job)
        own = [*places.backup_folders, *places.all_archives]
        deleted = [each for each in _of_deleted_profiles(job, own) if each not in own]
        self.folders = [*deleted, *(each for each in _of_earlier_stores(job, own) if each not in own)]
        strangers = set(places.strangers())
        self.copies: list[tuple[Kept, str | None]] = [  # each with the profile that it was of, if that is gone
            (kept, os.path.basename(folder) if folder in deleted else None)
            for folder in (*own, *self.folders)
            for kept in _copies_in(folder, places.temp)
            if folder not in own or kept.path in strangers
        ]
        signposted = {*map(os.path.dirname, listed.ids), *export_files.signposted(job.store.home)}
        left = (path for each in _of_deleted_profiles(job, signposted) for path in export_files.in_folder(each))
        self.left_exports = [
            exports.read(path, export_files.ExportIndex({}, {}, {})) for path in left if path not in listed.ids
        ]
        self.exports = [*(exports.read(path, listed) for path in exports.of_strangers(job)), *self.left_exports]


def _copies_in(folder: str, temp_folder: str) -> Iterator[Kept]:
    yield from (databases.backup(each.path, temp_folder) for each in BackupFolder(folder).listed())
    yield from map(archives.as_copy, shelf.paths([folder]))


def _shared(store: Store, folders: Iterable[str]) -> list[str]:
    """This home's folders inside shared ones. Each has a folder for each profile."""
    return sorted({os.path.dirname(each) for each in folders if not each.startswith(store.home + os.sep)})


def _of_deleted_profiles(job: Job, folders: Iterable[str]) -> Iterator[str]:
    present = {store.profile for store in profiles.stores_in(job.store.home)}
    for parent in _shared(job.store, folders):
        yield from (os.path.join(parent, name) for name in files.names_in(parent) if name not in present)


def _of_earlier_stores(job: OpenedJob, folders: Iterable[str]) -> Iterator[str]:
    """A rebuild had to be able to read them, so a folder that is closed to this account is not one."""
    for root in sorted({*map(os.path.dirname, _shared(job.store, folders))}) if job.identity.inherited else ():
        for home in (os.path.join(root, name) for name in files.names_in(root)):
            with suppress(PermissionError):
                for folder in (os.path.join(home, name) for name in files.names_in(home)):
                    owners = [each.owner for each in BackupFolder(folder).listed()]
                    owners += [each.owner for each in shelf.open_all(shelf.paths([folder]))[0]]
                    if inside_shared(folder) in job.noted.sources or set(owners).intersection(job.identity.inherited):
                        yield folder
