"""What is known of macOS, simulated for an engine that runs in the tests' own process."""

import _sqlite3
import ctypes
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from plugins.module_utils._engine.store.db import connection as db
from plugins.module_utils._engine.store.system import holders, holes, mounts

from . import needs

DEFENSIVE = 1010
MOUNTED = """\
/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)
devfs on /dev (devfs, local, nobrowse)
/dev/disk3s5 on /System/Volumes/Data (apfs, local, journaled, nobrowse, protect)
map auto_home on /System/Volumes/Data/home (autofs, automounted, nobrowse)
"""
_LINUX_ONLY = ("O_TMPFILE", "posix_fallocate", "posix_fadvise", "fdatasync", "getxattr", "setxattr", "listxattr")


def defend(connection: sqlite3.Connection) -> None:
    if sys.version_info >= (3, 12):
        sqlite3.Connection.setconfig(connection, DEFENSIVE, True)
        return
    configure = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_db_config
    configure.argtypes = (ctypes.c_void_p, ctypes.c_int)
    handle = ctypes.c_void_p.from_address(id(connection) + object.__basicsize__)  # the object's first field
    assert configure(handle, DEFENSIVE, ctypes.c_int(1), ctypes.c_void_p()) == 0


def lay_out_programs(root: Path) -> None:
    """This machine's programs, with lsof only in /usr/sbin, and BSD's mount only in /sbin."""
    for folder in ("usr/bin", "usr/sbin", "sbin", "bin"):
        (root / folder).mkdir(parents=True)
    for name in set(os.listdir("/usr/bin")) - {"lsof", "mount"}:
        (root / "usr/bin" / name).symlink_to(f"/usr/bin/{name}")
    (root / "usr/sbin/lsof").symlink_to(needs.program("lsof"))
    (root / "sbin/mount").write_text('#!/bin/sh\nexec /bin/cat "${0%/*}/../mounted"\n')
    (root / "sbin/mount").chmod(0o755)


def simulate(patch: pytest.MonkeyPatch, root: Path) -> None:
    """The tests' own connections stay as they are: they stand for Hermes, and for whatever damages a store."""
    connect, search_path = sqlite3.connect, os.get_exec_path

    def connect_defensively(*arguments: object, **options: object) -> sqlite3.Connection:
        connection = connect(*arguments, **options)
        if sys._getframe(1).f_globals["__name__"].startswith("plugins."):
            defend(connection)
        return connection

    def under_root(env: object = None) -> list[str]:
        system = ("/usr/bin", "/usr/sbin", "/sbin", "/bin")
        return [f"{root}{each}" if each in system else each for each in search_path(env)]

    def no_fallocate() -> None:
        raise holes.Unsupported

    patch.setattr(sqlite3, "connect", connect_defensively)
    patch.setattr(db._Connection, "setconfig", None, raising=False)  # macOS has Python 3.9
    patch.setattr(holders, "PROC", str(root / "proc"))
    patch.setattr(mounts, "TABLE", str(root / "proc/self/mountinfo"))
    patch.setattr(holes, "_fallocate", no_fallocate)
    patch.setattr(os, "get_exec_path", under_root)
    patch.setenv("PATH", "/usr/bin:/bin")
    for name in _LINUX_ONLY:
        patch.delattr(os, name, raising=False)
    patch.setattr(shutil, "_copyxattr", lambda *_paths, **_how: None)  # as it is without those
    (root / "mounted").write_text(MOUNTED)
