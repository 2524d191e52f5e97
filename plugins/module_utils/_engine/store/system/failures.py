"""What SQLite and the system complain of, as causes and remedies."""

from __future__ import annotations

import errno
import sqlite3

from ...model.errors import FREE_SPACE, REPAIR, EngineError, StoreError

_MORE_MEMORY = "Free some memory, or raise the limit on the process or its container, and run again"
# Before Python 3.11, sqlite3 gives an error's text and not its code.
_SQLITE_REMEDIES = (
    (("malformed", "not a database", "corrupt", "fts5", "no such table: main.messages_fts"), REPAIR),
    (("disk is full", "disk i/o"), FREE_SPACE),
    (("locked", "busy"), "Another program keeps the store locked; run again when it is done"),
    (("readonly", "unable to open"), "Give the store, its sidecars and its folder to the store's owner"),
)


def explain(error: Exception) -> EngineError:
    """Turn any exception into a cause and a remedy that an operator can act on."""
    if isinstance(error, EngineError):
        return error
    if isinstance(error, MemoryError):  # sqlite3 raises it too
        return StoreError("the run ran out of memory", _MORE_MEMORY)
    if isinstance(error, sqlite3.Error):
        text = str(error).lower()
        remedy = next((remedy for signs, remedy in _SQLITE_REMEDIES if any(sign in text for sign in signs)), "")
        return StoreError(f"SQLite reports: {error}", remedy or "Check the store with gather_subset=health")
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return StoreError(cause, FREE_SPACE)
        if error.errno == errno.ENOMEM:
            return StoreError(cause, _MORE_MEMORY)
        return StoreError(cause, "Check that the store's owner can reach and write that path")
    return StoreError(
        f"unexpected {type(error).__name__}: {error}", "This is a bug in hermes_ops.sessions; please report it"
    )


def is_damage(error: Exception) -> bool:
    return isinstance(error, sqlite3.DatabaseError) and (
        not isinstance(error, sqlite3.OperationalError) or "malformed" in str(error)
    )
