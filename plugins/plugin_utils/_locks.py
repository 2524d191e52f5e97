"""Ansible handles hosts in parallel processes. Private to this collection."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..module_utils._engine.store.system import files


@contextmanager
def folder_lock(path: str) -> Iterator[None]:
    """The folder is locked, since its files are replaced."""
    folder = os.open(files.private_folder(path), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
