"""The free space that we leave on every disk, so that Hermes can go on writing.

Whatever writes more than a small note asks here, before and while it writes. Paths must exist.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ...model.errors import NoRoom
from ...model.units import MIB
from . import mounts

BYTES = 8_000_000
_NOISE = MIB // 4  # what our notes and Hermes's own writes may take while a watch lasts

_lowered: dict[int, int] = {}  # the reserve by device, while it is borrowed from
_set_aside: dict[str, tuple[int, int]] = {}  # a device and a size, by purpose


def _disk(path: str) -> tuple[int, int]:
    status = os.statvfs(path)
    return mounts.device_of(path), status.f_bavail * status.f_frsize


def above(path: str) -> int:
    """The free bytes above the reserve. Negative on a disk that is below it."""
    device, free = _disk(path)
    if device in _lowered:  # what has been freed meanwhile fills the reserve again
        _lowered[device] = min(BYTES, max(_lowered[device], free // 2))
    return free - _lowered.get(device, BYTES)


def spare(path: str) -> int:
    """The bytes that a new file may take: those above the reserve that are not set aside."""
    device = mounts.device_of(path)
    return above(path) - sum(size for place, size in _set_aside.values() if place == device)


def require(path: str, size: int = 0) -> None:
    """Raise NoRoom unless that many bytes may be written there."""
    if (room := spare(path)) < size:
        raise shortage(path, size - room)


def shortage(path: str, missing: int = 0) -> NoRoom:
    """The error for a write at that path. `missing` is 0 where it is not known."""
    return NoRoom(path if os.path.isdir(path) else os.path.dirname(path), BYTES, missing)


def set_aside(purpose: str, path: str, size: int) -> None:
    """Keep new files from taking room that a later write needs. A size of 0 gives it up."""
    if size > 0:
        _set_aside[purpose] = mounts.device_of(path), size
    else:
        _set_aside.pop(purpose, None)


@contextmanager
def borrowing(path: str, allowed: bool = True) -> Iterator[None]:
    """For work that ends with more room: on a disk with less than twice the reserve, it may use half of that."""
    device = mounts.device_of(path)
    if not allowed or device in _lowered:
        yield
        return
    _lowered[device] = 0
    above(path)
    try:
        yield
    finally:
        del _lowered[device]


class Watch:
    """Looks at disks that SQLite or another program writes to by itself."""

    def __init__(self, *paths: str, margin: int = 0) -> None:
        """A disk that is short already counts only once it gets fuller, since it may not be written to at all."""
        self._least = {path: min(margin, spare(path) - _NOISE) for path in paths}

    def shortage(self) -> NoRoom | None:
        return next((shortage(path) for path, least in self._least.items() if spare(path) < least), None)
