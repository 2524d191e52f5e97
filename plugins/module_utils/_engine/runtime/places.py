"""Where one store's backups, archives, exports and scratch files are."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from ..config.options import Settings
from ..model.memory import Memory
from ..model.storage import Backup, Store
from ..rules.space.strategy import Disk
from ..store.backup.folder import BackupFolder
from ..store.backup.place import BackupPlace
from ..store.db import connection as db
from ..store.system import files


class Places(NamedTuple):
    store: Store
    settings: Settings
    subfolder: str
    memory: Callable[[], Memory]

    def _folder(self, shared: str | None, default: str) -> str:
        """This store's folder inside a shared one, else the default inside the profile."""
        return (
            os.path.join(os.path.expanduser(shared), self.subfolder, self.store.profile)
            if shared
            else self.store.file(default)
        )

    @property
    def backup(self) -> BackupFolder:
        return BackupFolder(self._folder(self.settings.backup_dir, "backups"))

    @property
    def archive(self) -> str:
        return self._folder(self.settings.archive_dir, "session-archive")

    @property
    def exports(self) -> str:
        return self._folder(self.settings.dest, "session-exports")

    @property
    def temp(self) -> str:
        return self._folder(self.settings.temp_dir, "") if self.settings.temp_dir else db.default_temp_folder()

    @property
    def all_archives(self) -> list[str]:
        """Every folder that this store's archives went to, so that a restore needs no archive_dir."""
        return sorted({self.archive, self.store.file("session-archive"), *self.memory().archive_folders})

    @property
    def all_backups(self) -> list[BackupPlace]:
        return [
            *map(BackupFolder, sorted({self.backup.path, self.store.file("backups"), *self.memory().backup_folders}))
        ]

    def backups(self) -> list[Backup]:
        return [each for place in self.all_backups for each in place.listed()]

    def disks(self) -> dict[str, Disk]:
        paths = {"store": self.store.path, "backup": self.backup.path, "archive": self.archive, "temp": self.temp}
        return {place: Disk(*files.free_space(path)) for place, path in paths.items()}
