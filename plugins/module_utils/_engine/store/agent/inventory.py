"""List the files that make up the agent in a profile. Links are not followed."""

from __future__ import annotations

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from ...model.storage import Store
from ..system import files
from . import kinds
from .kinds import FileKind

MARKER = ".nobackup"  # a folder that has this file is left out, as with restic's --exclude-if-present
_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55"  # of a CACHEDIR.TAG, as with --exclude-caches
_SIDECARS = ("-wal", "-shm", "-journal")


class Inventory:
    """All names are paths inside the profile."""

    def __init__(self, store: Store, with_keys: bool, ours: Collection[str], known: Collection[str]) -> None:
        """`ours` are real paths that never go into a snapshot, such as the repository and its password.

        `known` were databases before, so one that has lost its header does not pass for a sound file.
        """
        self._known = known
        self.root, self._with_keys, self._ours = os.path.realpath(store.folder), with_keys, ours
        self.tops: list[str] = []  # what restic is given
        self.excluded: list[str] = []  # inside those
        self.databases: list[str] = []  # which are copied through SQLite
        self.settings: list[str] = []  # whose keys are blanked
        self.keys: list[str] = []  # which stay behind
        self.links_out: list[str] = []  # at the top, to what is not in the profile
        self.unread: list[str] = []
        self.sizes: Counter[str] = Counter()  # by what is at the top
        self._state = hashlib.sha256()
        self._walk("")

    @property
    def state(self) -> str:
        """Changes with any of the files."""
        return self._state.hexdigest()

    def has(self, name: str) -> bool:
        """Whether a snapshot takes the file of that name."""
        is_left_out = any(f"{name}/".startswith(f"{each}/") for each in self.excluded)
        return name in (*self.databases, *self.settings) or (name.partition("/")[0] in self.tops and not is_left_out)

    def _walk(self, folder: str) -> None:
        with os.scandir(os.path.join(self.root, folder)) as found:
            entries = {entry.name: entry for entry in found}
        for last, entry in sorted(entries.items()):
            name = f"{folder}/{last}" if folder else last
            try:
                is_sidecar = last.endswith(_SIDECARS) and last.rpartition("-")[0] in entries
                is_sent = not is_sidecar and self._take(name, entry)
            except FileNotFoundError:
                continue
            except OSError:
                self.unread.append(name)
                is_sent = False
            if is_sent and not folder:
                self.tops.append(name)
            elif not is_sent and folder:
                self.excluded.append(name)

    def _take(self, name: str, entry: os.DirEntry[str]) -> bool:
        """Returns whether restic is to read it where it is."""
        kind = kinds.of_entry(name)
        if kind is FileKind.LEFT_OUT or entry.path in self._ours:
            return False
        if kind is FileKind.KEY and not self._with_keys:
            self.keys += [name] if not entry.is_dir() or files.names_in(entry.path) else []
            return False
        is_blanked = kind is FileKind.SETTINGS and not self._with_keys and entry.is_file()
        status = entry.stat(follow_symlinks=is_blanked)
        if stat.S_ISDIR(status.st_mode):
            if _is_marked(entry.path) or (kinds.must_be_a_folder(name) and os.path.lexists(f"{entry.path}/state.db")):
                return False
            self._note(name, status.st_mode)
            self._walk(name)
            return True
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return False
        self._note(name, status.st_mode, status.st_size, status.st_mtime_ns)
        self.sizes[name.partition("/")[0]] += status.st_size
        if stat.S_ISLNK(status.st_mode):
            is_inside = os.path.realpath(entry.path).startswith(self.root + os.sep)
            self.links_out += [] if is_inside or "/" in name else [name]
        elif is_blanked:
            self.settings.append(name)
            return False
        elif (name in self._known and status.st_size) or is_database(entry.path, status.st_size):
            self._note(name, files.size_of(entry.path + "-wal") and files.signature(entry.path + "-wal"))
            self.databases.append(name)
            return False
        return True

    def _note(self, *facts: object) -> None:
        self._state.update(ascii(facts).encode())


def is_database(path: str, size: int) -> bool:
    """By its header, which only a file with the size of whole pages or a database's name is opened for."""
    if size < 512 or (size % 512 and not path.endswith(".db")):
        return False
    with files.reading(path) as source:
        return source.read(16) == b"SQLite format 3\0"


def _is_marked(folder: str) -> bool:
    with suppress(OSError), files.reading(os.path.join(folder, "CACHEDIR.TAG")) as tag:
        if tag.read(len(_CACHE_TAG)) == _CACHE_TAG:
            return True
    return os.path.lexists(os.path.join(folder, MARKER))
