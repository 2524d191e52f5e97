"""Replace a damaged store by one rename, so that state.db exists at every moment. The old one stays beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ..system import files
from ..system.files import Access

_SIDECARS = ("-wal", "-shm", "-journal")


def replace(path: str, draft: str, stamp: str, access: Access | None) -> list[str]:
    """Returns where the old files are now. Nothing may hold the store.

    No old sidecar may be left at the rename, or SQLite could replay it onto the new file.
    """
    aside, folder = f"{path}.corrupt-{stamp}-{os.urandom(3).hex()}", os.path.dirname(path)
    present = [suffix for suffix in ("", *_SIDECARS) if os.path.lexists(path + suffix)]
    if "" in present:
        files.keep_as(path, aside)
        files.sync(folder)
    for suffix in filter(None, present):
        os.rename(path + suffix, aside + suffix)
    files.sync(folder)
    files.publish(draft, path, access)
    return [aside + suffix for suffix in present]


def undo_unfinished(path: str, is_held: bool) -> Iterator[str]:
    """Give the old store its sidecars back, where a run was killed before the rename. Yields warnings."""
    folder, name = os.path.split(real := os.path.realpath(path))
    pattern = re.compile(re.escape(name) + r"\.corrupt-\w+-[0-9a-f]{6}")
    for aside in (os.path.join(folder, each) for each in files.names_in(folder) if pattern.fullmatch(each)):
        if not (os.path.exists(real) and os.path.samefile(aside, real)):
            continue
        for suffix in (each for each in _SIDECARS if os.path.lexists(aside + each)):
            # A WAL fits only the file that it was taken from, as that was then.
            used_since = is_held or os.stat(real).st_mtime_ns > os.stat(aside + suffix).st_ctime_ns
            if not (used_since or files.size_of(real + suffix)):
                os.replace(aside + suffix, real + suffix)
            elif suffix != "-shm" and files.size_of(aside + suffix):
                yield (
                    f"a repair was killed, and the store has been used since without {aside + suffix}, "
                    "which may hold its last commits."
                )
        files.remove(aside)  # it is only a second name of the live store
        files.sync(folder)
