"""Who a store is, and what of its maintenance folder's memory is really about it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from ..config.options import Settings
from ..model.memory import Memory
from ..model.storage import Store
from ..store import identity
from ..store.db import connection as db
from ..store.db import sessions
from ..store.identity import Recognised


def recall(store: Store, settings: Settings, memory: Memory) -> tuple[Recognised, Memory]:
    found = identity.recognise(store, lambda: _has_its_past(store, memory))
    if found.is_clone:  # it keeps the holds and erasures, which can only protect
        return found, Memory(hidden=memory.hidden, restored=memory.restored, imported=memory.imported)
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
