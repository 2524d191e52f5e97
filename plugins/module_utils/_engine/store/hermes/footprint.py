"""What everything in a profile's folder takes on disk."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from ...model.storage import Store
from . import clutter

# Clutter goes by its own kinds. For the rest the first pattern that fits decides, and a folder passes its part on.
_PARTS = {
    "store": ("state.db", "state.db-wal", "state.db-shm", "state.db-journal"),
    "backups": ("backups/hermes-sessions-*",),
    "archives": ("session-archive",),
    "maintenance": ("maintenance", "backups/.hermes-sessions-log-*"),
    "quarantined": (
        "state.db.zeroed-*",
        "state.db.notadb-*",
        "state.db.retired-wal-*",
        "state.db.corrupt-*",
        "state.db.pre-repair-*",
    ),
    "transcripts": ("sessions",),
    "exports": ("session-exports",),
    "checkpoints": ("checkpoints",),
    "logs": ("logs",),
    "other_caches": ("cache",),
    "program": ("hermes-agent",),
    "profiles": ("profiles",),
}
_OTHER, _LARGEST = "other", 10


def by_part(store: Store, items: list[clutter.Clutter], unreadable: list[str]) -> tuple[dict[str, int], dict[str, int]]:
    """Allocated bytes, largest first: by part, and for the largest things at the top of the part `other`.

    As with `du`, links are not followed and a file with two names counts once.
    """
    kinds = {part.name: str(item.kind) for item in items for part in item.parts}
    sizes = Counter({_OTHER: os.stat(store.folder).st_blocks * 512})
    unmanaged: Counter[str] = Counter()
    seen: set[tuple[int, int]] = set()
    waiting = [("", _OTHER)]
    while waiting:
        folder, inherited = waiting.pop()
        for entry, status in _entries(store.file(folder), unreadable):
            name = os.path.join(folder, entry.name)
            part = kinds.get(name) or (_named(name) if folder in ("", "backups") else inherited)
            if entry.is_dir(follow_symlinks=False):
                waiting.append((name, part))
            elif status.st_nlink > 1:
                if (status.st_dev, status.st_ino) in seen:
                    continue
                seen.add((status.st_dev, status.st_ino))
            sizes[part] += status.st_blocks * 512
            if part == _OTHER:
                unmanaged[name.partition(os.sep)[0]] += status.st_blocks * 512
    return dict((+sizes).most_common()), dict((+unmanaged).most_common(_LARGEST))


def _named(name: str) -> str:
    return next((part for part, globs in _PARTS.items() if any(fnmatchcase(name, glob) for glob in globs)), _OTHER)


def _entries(folder: str, unreadable: list[str]) -> Iterator[tuple[os.DirEntry[str], os.stat_result]]:
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield entry, entry.stat(follow_symlinks=False)
    except PermissionError:
        unreadable.append(folder)
    except FileNotFoundError:
        return
