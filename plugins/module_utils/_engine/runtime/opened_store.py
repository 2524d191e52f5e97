"""A store as one run knows it: its identity, its log, and what earlier runs remembered."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import cached_property

from ..config.options import Settings
from ..copies import log, log_files
from ..copies.account import Account
from ..copies.log import Happened, Log
from ..model.memory import Memory
from ..model.storage import Store
from ..store.backup.folder import BackupFolder
from ..store.db import connection as db
from ..store.notes import identity, maintenance
from ..store.notes.identity import Identity, Recognised
from ..store.system import files
from ..store.tables import sessions


class OpenedStore:
    """Each part is read when it is first needed, and raises if it is damaged. So nothing is decided without it."""

    def __init__(self, store: Store, settings: Settings, backup_folder: str) -> None:
        self._store, self._settings, self._backup_folder = store, settings, backup_folder
        self.is_locked = False  # the run has the store's lock, so what it records goes to disk
        self._saved = Memory()
        self._account: tuple[int, Account] | None = None  # with the number of events that it is of

    @cached_property
    def _recalled(self) -> tuple[Recognised, Memory]:
        self._saved = maintenance.read_memory(self._store)
        return _recall(self._store, self._settings, self._backup_folder, copy(self._saved))

    def read_again(self) -> None:
        """Call this after its identity or memory was written from outside."""
        del self._recalled
        self._account = None

    @property
    def identity(self) -> Identity:
        return self._recalled[0].identity

    @property
    def memory(self) -> Memory:
        """A change reaches the disk with the next `remembering`, and so never in a preview."""
        return self._recalled[1]

    @contextmanager
    def remembering(self) -> Iterator[Memory]:
        """Give fields new values inside the block, under the store's lock. They are on disk when it ends."""
        yield self.memory
        if self.memory != self._saved:
            maintenance.write_memory(self._store, self.memory)
            self._saved = copy(self.memory)

    @property
    def shared_backup_folders(self) -> list[str]:
        return [each for each in self.memory.backup_folders if not each.startswith(self._store.folder + "/")]

    @cached_property
    def log(self) -> Log:
        shared = (log_files.beside_backups(each, self.identity.id) for each in self.shared_backup_folders)
        copies = [log_files.spare_copy(self._store), *(maintenance.path(each, log.NAME) for each in shared)]
        origin = "cloned" if self._recalled[0].is_clone else "moved"
        return log_files.open_for(self._store, self.identity.id, origin, copies, self.is_locked)

    @property
    def account(self) -> Account:
        """Its holds, erasures, losses and runs."""
        if self._account is None or self._account[0] != len(self.log.events):
            self._account = len(self.log.events), Account(self.log.ordered(), self.identity.id)
        return self._account[1]

    def record(self, kind: Happened, **facts: object) -> str:
        """Add an event to the log, and return its id. In a preview it stays in memory."""
        return self.log.add(self.identity.id, kind, facts).id


def _recall(store: Store, settings: Settings, backup_folder: str, memory: Memory) -> tuple[Recognised, Memory]:
    """Who the store is, and what of the memory in its folder is really about it."""
    found = identity.recognise(
        store,
        lambda: _has_its_past(store, memory),
        lambda: _forgotten(store, backup_folder),
        lambda: log_files.writers(store),
    )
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
