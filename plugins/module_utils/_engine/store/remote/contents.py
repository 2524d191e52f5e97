"""What a snapshot holds besides rows, where that was on its host, and reading it back."""

from __future__ import annotations

import json
import os
import tarfile
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from ...model.errors import StoreError
from ...model.storage import Store
from ..archive import shelf
from ..hermes import transcripts
from ..hermes.transcripts import SPILL_FOLDERS
from ..notes import maintenance
from ..system import files
from ..system.files import Access
from . import dump
from .repository import FORMAT, MANIFEST, ROWS, RemoteSnapshot, Repository

ROUTES = "sessions.json"
FOLDERS = ("sessions", *SPILL_FOLDERS)


class Manifest(NamedTuple):
    """Real paths, since restic follows no link."""

    folders: dict[str, str]  # by name inside the profile
    archives: list[str]


def folders_of(store: Store) -> dict[str, str]:
    return {name: os.path.realpath(store.file(name)) for name in FOLDERS if os.path.isdir(store.file(name))}


def write_manifest(store: Store, archives: Collection[str], carried: Collection[str]) -> list[str]:
    """Returns all the paths to send. `carried` are the names of the notes that go with the store."""
    manifest, notes = Manifest(folders_of(store), sorted(map(os.path.realpath, archives))), maintenance.path(store)
    files.write_document(os.path.join(notes, MANIFEST), FORMAT, manifest._asdict(), durable=False)
    names = [MANIFEST, *(name for name in carried if os.path.isfile(os.path.join(notes, name)))]
    return [
        *(os.path.join(os.path.realpath(notes), name) for name in names),
        *manifest.folders.values(),
        *manifest.archives,
    ]


class SnapshotContents:
    def __init__(self, repository: Repository, snapshot: RemoteSnapshot) -> None:
        self.snapshot, self._restic = snapshot, repository.restic
        self.name = f"{repository.name}#{snapshot.id}"
        self._manifest: Manifest | None = None

    @property
    def manifest(self) -> Manifest:
        if self._manifest is None:
            with self._restic.reading(self.snapshot.id, self.snapshot.manifest) as source:
                noted = json.load(source)
            self._manifest = Manifest(noted["folders"], noted["archives"])
        return self._manifest

    @contextmanager
    def database(self, temp_folder: str) -> Iterator[str]:
        """The path of a scratch copy, like one of our backups."""
        with tempfile.TemporaryDirectory(dir=files.existing_ancestor(temp_folder)) as folder:
            path = os.path.join(folder, "state.db")
            with self._restic.reading(self.snapshot.rows, ROWS) as lines:
                dump.load(lines, path)
            yield path

    def _files(self, folder: str) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes]]]:
        """Regular files only, each with its path inside the folder and its description."""
        try:
            with (
                self._restic.reading(self.snapshot.id, folder) as packed,
                tarfile.open(fileobj=packed, mode="r|") as tar,
            ):
                while member := tar.next():
                    name = os.path.relpath(os.path.join("/", member.name), folder)
                    if member.isfile() and name.split(os.sep)[0] != os.pardir and (source := tar.extractfile(member)):
                        yield name, member, source
                    tar.members.clear()  # type: ignore[attr-defined]
        except tarfile.TarError as error:
            raise StoreError(f"{folder} cannot be read from {self.name} ({error})", "Run restic check") from None

    @contextmanager
    def unpacked(self, temp_folder: str, carried: Collection[str]) -> Iterator[Store]:
        """All of it, in a scratch folder that is laid out like a profile."""
        with self.database(temp_folder) as path:
            profile = Store(os.path.dirname(path), "default")
            self.copy_notes(maintenance.path(profile), carried)
            self.copy_archives(self.manifest.archives, profile.file("session-archive"))
            for inside, folder in self.manifest.folders.items():
                for name, member, source in self._files(folder) if inside in FOLDERS else ():
                    saved = files.save(source, profile.file(inside, name), Access(member.mode | 0o600, member.gid))
                    os.utime(saved, (member.mtime, member.mtime))
            yield profile

    def copy_notes(self, folder: str, carried: Collection[str]) -> None:
        for name, _member, source in self._files(os.path.dirname(self.snapshot.manifest)):
            if name in carried:
                files.save(source, os.path.join(folder, name))

    def copy_archives(self, wanted: Collection[str], root: str) -> list[str]:
        """Returns where they are now."""
        common, saved = os.path.commonpath(map(os.path.dirname, wanted)) if wanted else "", []
        for name, _member, source in self._files(common) if wanted else ():
            if (path := os.path.join(common, name)) in wanted:
                saved.append(files.save(source, shelf.same_place_in(root, path)))
        if lacking := sorted({*map(os.path.basename, wanted)} - {*map(os.path.basename, saved)}):
            raise StoreError(f"{self.name} lacks the archive {lacking[0]}", "Choose another snapshot with at")
        return saved

    def copy_files(self, store: Store, wanted: Callable[[str], bool]) -> None:
        """Transcripts and spilled output that the profile lacks. `wanted` gets names as `transcripts` has them."""
        for inside, folder in self.manifest.folders.items():
            for path, member, source in self._files(folder):
                access = Access(member.mode | 0o600, member.gid)
                name = path if inside == "sessions" else os.path.join(inside, path)
                if name == ROUTES and wanted(name) and not os.path.lexists(store.file(inside, name)):
                    files.folder_like_its_parent(store.file(inside))
                    files.save(source, store.file(inside, name), access)
                elif wanted(name):
                    transcripts.write_missing(store, transcripts.chunks(name, int(member.mtime * 1e9), source, access))
