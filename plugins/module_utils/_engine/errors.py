"""The three ways a job can stop. Each carries a cause and, where there is one, a remedy."""

from __future__ import annotations

import errno
import sqlite3


class EngineError(Exception):
    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}." if remedy else f"{cause}.")
        self.cause = cause
        self.remedy = remedy


class InputError(EngineError):
    """An option or a file that a person wrote is wrong. Nothing was written."""


class Refusal(EngineError):
    """Going on would be unsafe, so the store is skipped."""


class Locked(Refusal):
    """Another run is working on the store."""


class StoreError(EngineError):
    """Something is damaged or went wrong, so the store has failed."""


FREE_SPACE = "Free some space, or put backup_dir, archive_dir and temp_dir on another disk, then run again"
RESTORE_DATABASE = "Stop Hermes, then bring back a backup with hermes_restore and database=last"

_SQLITE_REMEDIES = (
    (("malformed", "not a database", "corrupt"), RESTORE_DATABASE),
    (("disk is full", "disk i/o"), FREE_SPACE),
    (("locked", "busy"), "Another program keeps the store locked; run again when it is done"),
    (("readonly", "unable to open"), "Give the store, its sidecars and its folder to the store's owner"),
)


def explain(error: Exception) -> EngineError:
    """Turn any exception into a cause and a remedy that an operator can act on."""
    if isinstance(error, EngineError):
        return error
    if isinstance(error, sqlite3.Error):
        text = str(error).lower()
        remedy = next((remedy for signs, remedy in _SQLITE_REMEDIES if any(sign in text for sign in signs)), "")
        return StoreError(f"SQLite reports: {error}", remedy or "Check the store with gather_subset=integrity")
    if isinstance(error, OSError):
        cause = f"{error.strerror}: {error.filename}" if error.filename else str(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return StoreError(cause, FREE_SPACE)
        return StoreError(cause, "Check that the store's owner can reach and write that path")
    return StoreError(f"unexpected {type(error).__name__}: {error}", "This is a bug in hermes_ops.sessions; please report it")
