"""Copies that an erase names and never changes: Hermes's own, and those of other or deleted stores."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from ...model.errors import StoreError
from ...runtime.copies import exports
from ...runtime.copies.catalog import Listed
from ...runtime.job import Job
from ...store.archive import shelf
from ...store.backup.folder import BackupFolder
from ...store.copies.transcript_files import PENDING
from ...store.hermes import profiles
from ...store.notes import export_files
from ...store.system import files
from . import copies
from .copies import Sighting
from .selection import selects

_PARTS_OF_THE_STORE = ("state.db", "state.db-wal", "state.db-shm", "state.db-journal")


def made_by_hermes(job: Job) -> list[str]:
    store = job.store
    backups = [
        store.file("backups", name)
        for name in files.names_in(store.file("backups"))
        if not name.startswith(("hermes-sessions-", "."))
    ]
    pending = [store.file(PENDING)] if files.names_in(store.file(PENDING)) else []
    return (
        backups
        + pending
        + [
            store.file(name)
            for name in files.names_in(store.folder)
            if name.startswith(("state-snapshots", "state.db", "state-", "state_"))
            and name not in _PARTS_OF_THE_STORE
            and not name.endswith(".lock")
        ]
    )


def _of_deleted_profiles(job: Job, folders: Iterable[str]) -> Iterator[str]:
    """In a shared folder, each profile of a home has its own beside the others'."""
    shared = {folder for folder in folders if not folder.startswith(job.store.home + os.sep)}
    present = {store.profile for store in profiles.stores_in(job.store.home)}
    for parent in sorted(set(map(os.path.dirname, shared))):
        yield from (os.path.join(parent, name) for name in files.names_in(parent) if name not in present)


def _concerns(job: Job, folder: str, sightings: Iterable[Sighting], ids: set[str]) -> bool:
    profile = os.path.basename(folder)
    return any(not ids.isdisjoint(each.conversation.ids) or selects(job, each, profile) for each in sightings)


def archives_left_behind(job: Job, ids: set[str]) -> Iterator[str]:
    own = job.places.all_archives
    for folder in (each for each in _of_deleted_profiles(job, own) if each not in own):
        archives, damaged = shelf.open_all(shelf.paths([folder]))
        yield from (problem.path for problem in damaged)
        for archive in archives:
            listed = (Listed(archive, entry) for entry in archive.entries())
            try:
                if _concerns(job, folder, (Sighting(each.conversation, each.missing) for each in listed), ids):
                    yield archive.path
            except StoreError:
                yield archive.path


def backups_left_behind(job: Job, ids: set[str]) -> Iterator[str]:
    own = job.places.backup_folders
    for folder in (each for each in _of_deleted_profiles(job, own) if each not in own):
        for backup in BackupFolder(folder).listed():
            contents = copies.read_backup(job, backup)
            if not contents or _concerns(job, folder, contents.sightings, ids):
                yield backup.path


def exports_left_behind(job: Job, ids: set[str]) -> Iterator[tuple[str, bool]]:
    """Each with whether it is known to hold them. The profile's list went with it, and Markdown names no user."""
    own = exports.listing(job).ids
    for folder in _of_deleted_profiles(job, {*map(os.path.dirname, own), *export_files.signposted(job.store.home)}):
        for path in (each for each in export_files.in_folder(folder) if each not in own):
            file = exports.read(path, export_files.ExportIndex({}, {}, {}))
            holds = _concerns(job, folder, copies.in_exports([file]), ids)
            if holds or len(file.described) < len(file.ids):
                yield path, holds
