"""Work out who a store is without its identity file. The file may be lost, and release 1.0.0 wrote none."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

from ..config import values
from ..copies import log_files
from ..copies.log import Log
from ..model.storage import Store
from ..store.backup.folder import BackupFolder
from ..store.db import connection as db
from ..store.db import schema as schemas
from ..store.notes import identity, maintenance
from ..store.notes.identity import Clues
from ..store.system import files
from ..store.tables import sessions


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


def has_lost_its_past(store: Store) -> bool:
    """Whether the store has no session from before release 1.0.0's last run, unless that run left none."""
    history = maintenance.lines(maintenance.path(store, maintenance.HISTORY))
    runs = [each for each in history if not each.get("journaled") and each.get("status") == "ok"]
    if runs and not runs[-1].get("sessions"):
        return False
    ended = values.moment(runs[-1]["time"]) + 1 if runs else math.inf
    present = db.read(store.path, lambda it: sessions.read_all(it, schemas.inspect(it))).sessions
    return all((each.started_at or 0.0) > ended for each in present.values())
