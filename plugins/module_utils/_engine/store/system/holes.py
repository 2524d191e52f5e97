"""Give parts of a file back to the disk without changing its length. They read as zeros afterwards."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from . import mounts

_KEEP_SIZE, _PUNCH_HOLE = 1, 2


class Unsupported(Exception):
    """The system, or this file system, cannot punch holes."""


@cache
def _fallocate() -> Callable[[int, int, int], int]:
    """A function of a descriptor, an offset and a length, which returns an errno or zero."""
    try:
        import ctypes

        library = ctypes.CDLL(None, use_errno=True)
        call = library["fallocate" if sys.maxsize > 2**32 else "fallocate64"]
    except (ImportError, OSError, AttributeError):
        raise Unsupported from None
    call.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)
    return lambda descriptor, *span: ctypes.get_errno() if call(descriptor, _KEEP_SIZE | _PUNCH_HOLE, *span) else 0


def punch(descriptor: int, offset: int, length: int) -> None:
    code = _fallocate()(descriptor, offset, length)
    if code in (errno.EOPNOTSUPP, errno.ENOSYS):
        raise Unsupported
    if code:
        raise OSError(code, os.strerror(code))


def has_data(descriptor: int, offset: int, length: int) -> bool:
    try:
        return os.lseek(descriptor, offset, os.SEEK_DATA) < offset + length
    except OSError as error:
        return error.errno != errno.ENXIO


def possible_beside(path: str) -> bool:
    """Tried on a file without a name, which leaves no trace. Where none can be made, the first punch will tell.

    Btrfs frees an extent only once all of it is punched, so holes there are mostly no gain.
    """
    mount = mounts.of(path)
    if mount and mount.kind == "btrfs":
        return False
    try:
        _fallocate()
        with suppress(OSError):
            descriptor = os.open(os.path.dirname(os.path.realpath(path)), os.O_TMPFILE | os.O_WRONLY, 0o600)
            try:
                punch(descriptor, 0, 4096)
            finally:
                os.close(descriptor)
    except Unsupported:
        return False
    return True
