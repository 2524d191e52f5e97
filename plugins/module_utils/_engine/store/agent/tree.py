"""An agent's files in a scratch folder, and putting them into a profile. They come from a host that we do not trust."""

from __future__ import annotations

import filecmp
import os
import stat
import tarfile
from dataclasses import dataclass, field
from typing import IO

from ...model.enums import Word
from ..system import files
from ..system.files import Access
from . import kinds
from .kinds import FileKind


class FileState(Word):
    """How a path in the profile compares with the tree's."""

    ABSENT = "absent"
    SAME = "same"
    DIFFERENT = "different"
    BLOCKED = "blocked"  # a link or a file is in place of a folder, or a folder in place of a file


@dataclass
class Tree:
    """Links are only listed, so nothing that reads or writes in the folder can be led out of it."""

    folder: str
    folders: dict[str, int] = field(default_factory=dict)  # the mode of each
    links: dict[str, str] = field(default_factory=dict)  # the target of each
    modes: dict[str, int] = field(default_factory=dict)  # of regular files

    def add(self, name: str, member: tarfile.TarInfo, source: IO[bytes] | None) -> None:
        """Whatever is not a folder, a file or a link of the agent is passed over."""
        if kinds.of_path(name) is FileKind.LEFT_OUT or (kinds.must_be_a_folder(name) and not member.isdir()):
            return
        path = os.path.join(self.folder, name)
        os.makedirs(path if member.isdir() else os.path.dirname(path), 0o700, exist_ok=True)
        if member.isdir():
            self.folders.setdefault(name, member.mode & 0o2777 | 0o700)
        elif member.issym():
            self.links[name] = member.linkname
        elif source:
            with files.output(path) as output:
                files.pour(source, output)
            os.utime(path, (member.mtime, member.mtime))
            self.modes[name] = member.mode & 0o777

    @property
    def names(self) -> list[str]:
        """Of the files that are still there, and then of the links."""
        present = (name for name in self.modes if os.path.exists(os.path.join(self.folder, name)))
        return [*sorted(present), *sorted(self.links.keys() - self.modes.keys())]

    def standing(self, name: str, profile: str) -> FileState:
        path, parent = os.path.join(profile, name), os.path.dirname(name)
        while parent:
            above = os.path.join(profile, parent)
            if parent in self.links or (os.path.lexists(above) and not stat.S_ISDIR(os.lstat(above).st_mode)):
                return FileState.BLOCKED
            parent = os.path.dirname(parent)
        if not os.path.lexists(path):
            return FileState.ABSENT
        if name in self.folders:
            return FileState.SAME
        if name not in self.modes:
            is_same = os.path.islink(path) and os.readlink(path) == self.links[name]
        else:
            is_file = stat.S_ISREG(os.lstat(path).st_mode)
            is_same = is_file and filecmp.cmp(os.path.join(self.folder, name), path, shallow=False)
        is_full_folder = not os.path.islink(path) and bool(files.names_in(path))
        return FileState.SAME if is_same else FileState.BLOCKED if is_full_folder else FileState.DIFFERENT

    def make_folders(self, profile: str) -> None:
        for name, mode in sorted(self.folders.items()):
            if self.standing(name, profile) is FileState.ABSENT:
                Access(mode).give(files.private_folder(os.path.join(profile, name)))

    def put(self, name: str, profile: str) -> None:
        """By one rename, over whatever is there. Nothing is synced: the caller does that once."""
        source, path = os.path.join(self.folder, name), os.path.join(profile, name)
        if self.standing(name, profile) is FileState.BLOCKED:
            raise files.not_regular(path)
        if os.path.isdir(path) and not os.path.islink(path):
            os.rmdir(path)
        with files.partial(os.path.dirname(path)) as draft:
            if name in self.modes:
                files.copy(source, draft)
                os.utime(draft, ns=(os.stat(source).st_mtime_ns,) * 2)
                Access(self.modes[name]).give(draft)
            else:
                os.unlink(draft)
                os.symlink(self.links[name], draft)
            os.replace(draft, path)

    def become_real(self) -> list[str]:
        """Give the scratch folder its links and modes, for restic to read. Returns the paths at its top."""
        names = [each for each in self.names if self.standing(each, self.folder) is not FileState.BLOCKED]
        for name in names:
            path = os.path.join(self.folder, name)
            if name in self.modes:
                os.chmod(path, self.modes[name] | 0o400)
            elif not os.path.lexists(path):
                os.symlink(self.links[name], path)
        for name, mode in self.folders.items():
            os.chmod(os.path.join(self.folder, name), mode)
        return sorted({os.path.join(self.folder, name.partition("/")[0]) for name in (*names, *self.folders)})
