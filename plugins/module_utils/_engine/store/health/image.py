"""A page-for-page scratch copy of a store, however damaged."""

from __future__ import annotations

import os
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..backup import snapshot
from ..db import connection as db
from ..system import files
from ..system.failures import is_damage
from . import pages
from .pages import PageFile


def take(path: str, copy: str, on_progress: Callable[[float, bool], None]) -> str | None:
    """Returns why SQLite does not take the store for a database, if so. The copy then has a header that was made up."""

    def through_sqlite(source: sqlite3.Connection) -> None:
        source.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that is cut short
        blocking = not os.path.exists(os.path.realpath(path) + "-wal") and not db.is_immutable(source)
        with db.rolled_back(source):
            db.scalar(source, "PRAGMA schema_version")
            snapshot.copy_pages(source, copy, lambda done: on_progress(done, blocking))

    try:
        db.read(path, through_sqlite)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        is_the_header = "malformed database schema" not in str(error)  # a defensive SQLite can stop at that too
        _byte_for_byte(os.path.realpath(path), copy, with_a_new_header=is_the_header)
        return str(error) if is_the_header else None
    return None


def _byte_for_byte(path: str, copy: str, with_a_new_header: bool) -> None:
    files.copy(path, copy)
    with open(copy, "r+b") as file:
        size = pages.stated_size(file.read(100)) or pages.likeliest_size(file) or 4096
        file.seek(0)
        # WAL mode, no freelist, schema format 4, UTF-8. The length is left to the file.
        header = struct.pack(">16sHBBBBBBI16xI8xI", pages.MAGIC, size % 65535, 2, 2, 0, 64, 32, 32, 1, 4, 1)
        if with_a_new_header:
            file.write(header.ljust(100, b"\0"))
    with suppress(FileNotFoundError):
        files.copy(path + "-wal", copy + "-wal")
        with suppress(sqlite3.Error), db.scratch(copy) as connection:  # closing moves the WAL's commits into the file
            connection.executescript("PRAGMA writable_schema = ON; PRAGMA schema_version")


@contextmanager
def opened(copy: str) -> Iterator[tuple[PageFile, bytes]]:
    """The copy's pages and its header."""
    with open(copy, "rb") as file:
        header = file.read(100).ljust(100, b"\0")
        yield PageFile(file, pages.stated_size(header) or 4096, header[20]), header
