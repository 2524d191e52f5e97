"""The runtime's epoch, by which it tells an old owner of a turn from the present one. It must never go down."""

from __future__ import annotations

import sqlite3

from ...db import connection as db
from ...system import files

_READ = "SELECT epoch, instance_id FROM runtime_epoch"
_BEYOND_REACH = 1_000_000  # for a store that is too damaged to tell. Each start of a gateway adds one


def _of(path: str) -> tuple[int, str] | None:
    try:
        found: tuple[int, str] | None = db.read(path, lambda connection: connection.execute(_READ).fetchone())
    except sqlite3.OperationalError as error:
        if "no such table" not in str(error):
            raise
        return None
    return found


def above(backup: str, store: str) -> tuple[int, str] | None:
    """The store's epoch with its instance, if that is higher than the backup's."""
    theirs = _of(backup)
    if not (theirs and files.size_of(store)):
        return None
    try:
        ours = _of(store)
    except sqlite3.DatabaseError:
        ours = theirs[0] + _BEYOND_REACH, theirs[1]
    return ours if ours and ours[0] > theirs[0] else None


def raise_to(copy: sqlite3.Connection, epoch: tuple[int, str]) -> None:
    copy.execute("UPDATE runtime_epoch SET epoch = ?, instance_id = ?", epoch)
