"""Who a store is, and what of its maintenance folder's memory is really about it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from ..config.options import Settings
from ..model.memory import Memory
from ..model.storage import Store
from ..store.backup.folder import BackupFolder
from ..store.db import connection as db
from ..store.notes import identity
from ..store.notes.identity import Recognised
from ..store.system import files
from ..store.tables import sessions


def recall(store: Store, settings: Settings, backup_folder: str, memory: Memory) -> tuple[Recognised, Memory]:
    found = identity.recognise(store, lambda: _has_its_past(store, memory), lambda: _forgotten(store, backup_folder))
    if found.is_clone:  # it keeps the holds and erasures, which can only protect
        return found, Memory(
            hidden=memory.hidden,
            restored=memory.restored,
            imported=memory.imported,
            slices=memory.slices if _has_its_past(store, memory) else None,
        )
    gone = tuple(os.path.expanduser(each) + "/" for each in settings.gone_folders)

    def current(folders: list[str]) -> list[str]:
        moved = map(found.identity.relocated, folders)
        return sorted({each for each in moved if os.path.isdir(each) or not (each + "/").startswith(gone)})

    return found, replace(
        memory, archive_folders=current(memory.archive_folders), backup_folders=current(memory.backup_folders)
    )


def _has_its_past(store: Store, memory: Memory) -> bool:
    with suppress(db.Error, OSError):
        return not memory.roster or bool(
            db.read(store.path, lambda connection: sessions.existing(connection, memory.roster or ()))
        )
    return True


def _forgotten(store: Store, backup_folder: str) -> str | None:
    """A shared folder counts only if the database is lost too. Otherwise this may be a new store under an old name."""
    folders = [store.file("backups"), *([] if files.size_of(store.path) else [backup_folder])]
    owners = [each.owner for folder in folders for each in BackupFolder(folder).listed() if each.store == store.path]
    if files.names_in(store.file("session-archive")):
        from ..store.archive import shelf

        archives, _damaged = shelf.open_all(shelf.paths([store.file("session-archive")]))
        owners += [each.owner for each in archives if each.header.get("store") == store.path]
    return next(filter(None, owners), None)
