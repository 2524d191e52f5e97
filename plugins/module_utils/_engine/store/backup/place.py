"""Where backups are kept. A new kind of place is a class with these methods, listed in runtime/places.py."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

from ...model.storage import Backup


class BackupPlace(Protocol):
    def listed(self) -> list[Backup]:
        """Our verified backups there, newest first."""

    def opened(self, backup: Backup, temp_folder: str, writable: bool = False) -> AbstractContextManager[str]:
        """The path of the backup as a plain database. If it is to be writable, of a scratch copy."""

    def remove(self, backup: Backup) -> None:
        """Remove it for good."""
