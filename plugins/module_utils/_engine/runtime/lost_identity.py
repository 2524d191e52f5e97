"""Work out who a store is without its identity file. The file may be lost, and release 1.0.0 wrote none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..copies import log_files
from ..copies.log import Log
from ..model.storage import Store
from ..store.backup.folder import BackupFolder
from ..store.notes import identity
from ..store.notes.identity import Clues
from ..store.system import files


class _Made(NamedTuple):
    """A copy, as its receipt or header describes it."""

    path: str
    owner: str | None
    run: str
    store: str  # the path of the database that it was made from


def clues(store: Store, backup_folder: str, log: Log) -> Clues:
    """What its log and its copies say. Without a log, the copies that its history names stand in for one."""
    named, writers = _named_by_own_copies(store, backup_folder), log_files.writers(log)
    made = [] if writers else _made_by_its_runs(store, backup_folder)
    is_clone = any(
        not each.owner
        and each.store != store.path
        and identity.is_another_stores(store, each.store, each.path, each.run)
        for each in made
    )
    return Clues(named, writers or [*dict.fromkeys(each.owner for each in made if each.owner)], is_clone)


def _named_by_own_copies(store: Store, backup_folder: str) -> str | None:
    """A shared folder counts only if the database is lost too. Otherwise this may be a new store under an old name."""
    folders = [store.file("backups"), *([] if files.size_of(store.path) else [backup_folder])]
    found = _copies_in(folders, [store.file("session-archive")])
    return next((each.owner for each in found if each.owner and each.store == store.path), None)


def _made_by_its_runs(store: Store, backup_folder: str) -> list[_Made]:
    named = identity.in_history(store.folder)
    used = sorted({os.path.dirname(each) for each in named if os.path.isabs(each)})
    own = (backup_folder, store.file("backups"), store.file("session-archive"))
    folders = [each for each in (*own, *used) if named and os.access(each, os.R_OK)]
    return [each for each in _copies_in(folders, folders) if each.run in named]


def _copies_in(backup_folders: list[str], archive_folders: list[str]) -> Iterator[_Made]:
    for backup in (each for folder in backup_folders for each in BackupFolder(folder).listed()):
        yield _Made(backup.path, backup.owner, backup.run, str(backup.store))
    if any(map(files.names_in, archive_folders)):
        from ..store.archive import shelf

        for each in shelf.open_all(shelf.paths(archive_folders))[0]:
            yield _Made(each.path, each.owner, each.run, str(each.header.get("store")))
