"""Where one store's backups, archives, exports and scratch files are, and which of the copies there are its own."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from ..config.commands import COMMANDS
from ..config.options import Settings
from ..model.errors import BadCopy, Refusal
from ..model.plain import Json
from ..model.storage import Backup, Store
from ..rules.space.strategy import Disk
from ..store.backup.folder import BackupFolder
from ..store.db import connection as db
from ..store.notes import identity
from ..store.system import files, hazards, mounts, reserve
from .opened_store import OpenedStore
from .request import Request

if TYPE_CHECKING:
    from ..store.archive.container import Archive


class Folders:
    """The folders that the options name for a store."""

    def __init__(self, request: Request, store: Store, settings: Settings) -> None:
        def folder(shared: str | None, default: str) -> str:
            """The store's folder inside a shared one, else the default inside the profile."""
            inside = shared and os.path.join(os.path.expanduser(shared), request.subfolder, store.profile)
            return inside or store.file(default)

        self.store, self.exports = store, folder(settings.dest, "session-exports")
        self.backup = BackupFolder(folder(settings.backup_dir, "backups"))
        self.archive = folder(settings.archive_dir, "session-archive")
        self.temp = folder(settings.temp_dir, "") if settings.temp_dir else db.default_temp_folder()
        # For copies that restic is about to read. It knows unchanged files by their paths, so this never varies.
        self.staging = os.path.join(folder(settings.temp_dir, "maintenance"), "staging")

    def scratch(self) -> AbstractContextManager[str]:
        """A private folder, which goes afterwards."""
        return files.scratch_folder(self.temp)

    def disks(self, borrowing: bool = False) -> dict[str, Disk]:
        paths = {"store": self.store.path, "backup": self.backup.path, "archive": self.archive, "temp": self.temp}
        present = {place: files.existing_ancestor(path) for place, path in paths.items()}
        with reserve.borrowing(present["store"], borrowing):
            return {place: Disk(mounts.device_of(path), reserve.above(path)) for place, path in present.items()}


class Places(Folders):
    """Also the folders that earlier runs used, and the copies in all of them."""

    def __init__(self, request: Request, store: Store, settings: Settings, opened: OpenedStore) -> None:
        super().__init__(request, store, settings)
        self.opened, self.backup = opened, self._backup_folder(self.backup.path)
        self._backup_dir, self._archive_dir = settings.backup_dir, settings.archive_dir
        self._takes_archive_dir = "archive_dir" in COMMANDS[request.command].options

    def _backup_folder(self, path: str) -> BackupFolder:
        return BackupFolder(path, self._may_read, self.stamp)

    def for_a_new_backup(self) -> BackupFolder:
        """The folder for a new backup. A shared one is noted first, so that later runs look there."""
        if self._backup_dir:
            files.private_folder(self.backup.path)
            self.opened.note(backup_folders=self.opened.noted.backup_folders | {self.backup.path})
        return self.backup

    @property
    def new_archives(self) -> str:
        """A command without archive_dir, which archives only for a hold, uses a folder that archives went to before."""
        earlier = () if self._takes_archive_dir else self.opened.noted.archive_folders
        return min(earlier, default=self.archive)

    @property
    def all_archives(self) -> list[str]:
        """Every folder that this store's archives went to, so that a restore needs no archive_dir."""
        return _distinct(self.archive, self.store.file("session-archive"), *sorted(self.opened.noted.archive_folders))

    @property
    def backup_folders(self) -> list[str]:
        return _distinct(self.backup.path, self.store.file("backups"), *sorted(self.opened.noted.backup_folders))

    def backups(self) -> list[Backup]:
        """Those that it may read, wherever they lie, newest first."""
        return sorted(
            (each for folder in self.backup_folders for each in self._backup_folder(folder).listed()),
            key=lambda each: each.order,
            reverse=True,
        )

    def folders_of_sources(self) -> list[str]:
        """Where in backup_dir the stores that it was rebuilt from kept their backups."""
        sources = self.opened.noted.sources if self._backup_dir else ()
        return [os.path.join(os.path.expanduser(self._backup_dir or ""), each) for each in sources]

    def backups_of_sources(self) -> list[Backup]:
        """The backups of the stores that it was rebuilt from, newest first."""
        folders, known = map(self._backup_folder, self.folders_of_sources()), self.backups()
        found = (each for folder in folders for each in folder.listed() if each not in known)
        return sorted(found, key=lambda each: each.order, reverse=True)

    def archives(self) -> tuple[list[Archive], list[BadCopy]]:
        """Those that it may read, newest first, and why some do not open."""
        opened, damaged = self._open_archives()
        return [each for each in opened if self._may_read(each)], damaged

    def strangers(self) -> list[str]:
        """The copies in its folders that are another store's, such as the archives that a clone inherits."""
        backups = (each for folder in self.backup_folders for each in BackupFolder(folder).listed())
        copies: list[Backup | Archive] = [*backups, *self._open_archives()[0]]
        return [each.path for each in copies if not self.owns(each)]

    def _open_archives(self) -> tuple[list[Archive], list[BadCopy]]:
        from ..store.archive import shelf

        return shelf.open_all(shelf.paths(self.all_archives))

    def owns(self, copy: Backup | Archive) -> bool:
        """Whether the copy is this store's beyond doubt. Only such a one is ever changed or destroyed."""
        return self.may_own(copy) and (bool(copy.owner) or self._is_inside(copy) or self._was_made_here(copy))

    def may_own(self, copy: Backup | Archive) -> bool:
        """Whether the copy is probably this store's.

        Unlike `owns`, it includes the copies of a home that moved under release 1.0.0 and may be a clone.
        """
        ours = self.opened.identity
        is_likely = self._is_inside(copy) or (copy.owner is None and not ours.inherited)
        return copy.owner == ours.id or (is_likely and self._may_read(copy))

    def _is_inside(self, copy: Backup | Archive) -> bool:
        return copy.path.startswith(self.store.folder + "/")

    def _was_made_here(self, copy: Backup | Archive) -> bool:
        folder = os.path.realpath(os.path.dirname(copy.store or self.store.path))
        return folder in map(os.path.realpath, (self.store.folder, *self.opened.identity.former))

    def _may_read(self, copy: Backup | Archive) -> bool:
        ours = self.opened.identity
        if copy.owner is None:
            return not identity.is_another_stores(self.store, str(copy.store), copy.path, copy.run)
        return copy.owner in (ours.id, *ours.inherited) and self.opened.noted.is_past(copy.owner, copy.sequence)

    def stamp(self, above: int = 0) -> Json:
        """What a new copy records of whose it is, and of its place in the order."""
        return {"owner": self.opened.identity.id, "sequence": self.opened.next_sequence(above)}

    def absent(self) -> list[str]:
        """Folders that copies went to and that are not there now.

        Until a rebuilt store has a folder of its own in backup_dir, its source's shows whether that disk is mounted.
        """
        noted = self.opened.noted
        used = noted.archive_folders | (noted.backup_folders or noted.source_folders & {*self.folders_of_sources()})
        return [each for each in sorted(used) if not os.path.isdir(each)]

    def require_archive_folder(self) -> None:
        """Refuse if a new archive could land under an empty mount point, even in a folder with a new name."""
        self.require_present(self.new_archives, self._archive_dir)

    def require_present(self, *roots: str | None) -> None:
        """Refuse if a folder is absent that lies in one of the roots; with no argument, if any is."""
        within = tuple(os.path.expanduser(root) + "/" for root in roots if root) if roots else "/"
        for folder in (each for each in self.absent() if (each + "/").startswith(within)):
            raise Refusal(f"{folder} holds copies of this store, and is not there", absence_remedy(folder))
        for point in filter(None, (hazards.unmounted_disk(os.path.expanduser(root)) for root in roots if root)):
            raise Refusal(f"{hazards.FSTAB} names a disk for {point}, which is not mounted", "Mount it, and run again")


def inside_shared(folder: str) -> str:
    """The HOST-ID/PROFILE that a store's folder in a shared one ends in."""
    return os.path.join(*folder.split(os.sep)[-2:])


def absence_remedy(folder: str) -> str:
    return f"Mount its disk, or if it is gone for good, run once with gone_folders: {folder}"


def _distinct(*folders: str) -> list[str]:
    """One spelling of each, or a copy would count twice."""
    return sorted({os.path.realpath(each): each for each in reversed(folders)}.values())
