"""What a snapshot holds besides rows, where that was on its host, and reading it back."""

from __future__ import annotations

import json
import os
import tarfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from ...model.errors import StoreError
from ...model.plain import plain
from ...model.storage import Store
from ..agent.tree import Tree
from ..archive import shelf
from ..copies import databases
from ..copies.kept import Contents
from ..hermes import transcripts
from ..hermes.transcripts import SPILL_FOLDERS
from ..notes import maintenance
from ..system import files
from ..system.files import Access
from . import dump
from .repository import FORMAT, MANIFEST, ROWS, RemoteSnapshot, Repository
from .restic import Call

ROUTES = "sessions.json"
FOLDERS = ("sessions", *SPILL_FOLDERS)


class AgentPart(NamedTuple):
    root: str  # the profile's folder
    staging: str  # where the copies of databases and blanked settings were made
    staged: list[str]  # their names inside the profile
    keys: list[str]  # those that were left out or blanked


class Manifest(NamedTuple):
    """Real paths, since restic follows no link."""

    folders: dict[str, str]  # by name inside the profile
    archives: list[str]
    agent: AgentPart | None = None


def folders_of(store: Store) -> dict[str, str]:
    return {name: os.path.realpath(store.file(name)) for name in FOLDERS if os.path.isdir(store.file(name))}


def write_manifest(
    store: Store, archives: Collection[str], carried: Collection[str], agent: AgentPart | None
) -> list[str]:
    """Returns all the paths to send. `carried` are the names of the notes that go with the store."""
    manifest, notes = Manifest(folders_of(store), sorted(map(os.path.realpath, archives))), maintenance.path(store)
    files.write_document(os.path.join(notes, MANIFEST), FORMAT, plain(manifest._replace(agent=agent)), durable=False)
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
            self._manifest = Manifest(
                noted["folders"], noted["archives"], noted.get("agent") and AgentPart(**noted["agent"])
            )
        return self._manifest

    @contextmanager
    def database(self, temp_folder: str) -> Iterator[str]:
        """The path of a scratch copy, like one of our backups."""
        with files.scratch_folder(temp_folder) as folder:
            path = os.path.join(folder, "state.db")
            with self._restic.reading(self.snapshot.rows, ROWS) as lines:
                dump.load(lines, path)
            yield path

    def _files(self, folder: str) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes]]]:
        return ((name, member, source) for name, member, source in self._members(folder) if source)

    def _members(self, folder: str) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes] | None]]:
        """Each with its path inside the folder, its description, and its content if it is a regular file."""
        try:
            with (
                self._restic.reading(self.snapshot.id, folder) as packed,
                tarfile.open(fileobj=packed, mode="r|") as tar,
            ):
                for member in tar:
                    name = os.path.relpath(os.path.join("/", member.name), folder)
                    if name.split(os.sep)[0] not in (os.pardir, os.curdir):
                        yield name, member, tar.extractfile(member) if member.isfile() else None
                    tar.members.clear()  # type: ignore[attr-defined]
        except tarfile.TarError as error:
            raise StoreError(f"{folder} cannot be read from {self.name} ({error})", "Run restic check") from None

    def fill(self, tree: Tree, below: str = "") -> Tree:
        """With the agent's files, or with only the file or folder of that name."""
        agent = self.manifest.agent
        if not agent:
            return tree
        staged = [name for name in agent.staged if f"{name}/".startswith(f"{below}/" if below else "")]
        for root in [agent.root] * (below not in staged) + [agent.staging] * bool(staged):
            for name, member, source in self._entry(root, below) if below else self._members(root):
                tree.add(name, member, source)
        return tree

    def _entry(self, root: str, name: str) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes] | None]]:
        """restic gives a folder as a tar file, and a file bare."""
        path = os.path.join(root, name)
        listed = self._restic.run(Call(["ls", "--json", "--no-lock", "--no-cache", self.snapshot.id, path]))
        for node in (each for each in map(json.loads, listed.splitlines()) if each.get("path") == path):
            member = tarfile.TarInfo(name)
            member.mode, member.mtime = node.get("mode", 0o600) & 0o777, int(self.snapshot.taken)
            if node["type"] == "dir":
                member.type = tarfile.DIRTYPE
                yield name, member, None
                yield from ((f"{name}/{inner}", *rest) for inner, *rest in self._members(path))  # type: ignore[misc]
            elif node["type"] == "file":
                with self._restic.reading(self.snapshot.id, path) as source:
                    yield name, member, source

    @contextmanager
    def opened(self, temp_folder: str) -> Iterator[Contents]:
        with self.database(temp_folder) as path, databases.untouched(path) as contents:
            yield contents

    @contextmanager
    def unpacked(self, temp_folder: str, carried: Collection[str]) -> Iterator[Tree]:
        """All of it, in a scratch folder that is laid out like a profile."""
        with self.database(temp_folder) as path:
            profile = Store(os.path.dirname(path), "default")
            self.copy_notes(maintenance.path(profile), carried)
            self.copy_archives(self.manifest.archives, profile.file("session-archive"))
            for inside, folder in self.manifest.folders.items():
                for name, member, source in self._files(folder) if inside in FOLDERS else ():
                    saved = files.save(source, profile.file(inside, name), Access(member.mode | 0o600, member.gid))
                    os.utime(saved, (member.mtime, member.mtime))
            yield self.fill(Tree(profile.folder))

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
