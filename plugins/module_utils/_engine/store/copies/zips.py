"""Hermes's zips of a whole home. One holds the store of every profile."""

from __future__ import annotations

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from ...model.errors import BadCopy
from ...model.storage import Store
from ..system import files, reserve
from . import databases
from .kept import Contents, Kept

_NAME = re.compile(r"(?:pre-update|pre-migration|hermes-backup)-(.+)\.zip")
_ANOTHER = "Use another copy"


def listed(store: Store, temp_folder: str) -> list[Kept]:
    """Newest first: their names end in the time."""
    folder = os.path.join(store.home, "backups")
    dated = sorted((match[1], match[0]) for match in map(_NAME.fullmatch, files.names_in(folder)) if match)
    paths = (os.path.join(folder, name) for _stamp, name in reversed(dated))
    return [Kept("zip", path, partial(opened, path, store.profile, temp_folder)) for path in paths]


@contextmanager
def opened(path: str, profile: str, temp_folder: str) -> Iterator[Contents]:
    """Only this profile's database is unpacked, under a name of our own."""
    member = "state.db" if profile == "default" else f"profiles/{profile}/state.db"
    with files.scratch_folder(temp_folder) as folder:
        plain = os.path.join(folder, "state.db")
        try:
            with files.reading(path) as file, zipfile.ZipFile(file) as packed:
                if member in packed.namelist():
                    with packed.open(member) as source:
                        _unpack(path, source, packed.getinfo(member).file_size, plain)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise BadCopy(path, f"the zip {path} cannot be read ({error})", _ANOTHER) from None
        if os.path.exists(plain):
            with databases.untouched(plain) as contents:
                yield contents
        else:
            yield Contents({}, lambda _ids: iter(()))


def _unpack(path: str, source: IO[bytes], size: int, plain: str) -> None:
    """zipfile stops at the stated size."""
    head = source.read(100)
    if not head.startswith(b"SQLite format 3\0"):
        raise BadCopy(path, f"the state.db in {path} is not a database", _ANOTHER)
    with files.output(plain) as output:
        reserve.require(plain, size)
        output.write(head)
        files.pour(source, output)
