"""Which backups and exports still hold a session's text."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing

from ..model import Backup, Json
from ..store import backups, files, ledger
from ..store import connection as db
from ..units import iso
from .job import Job

FORMAT = 1


def kept_until(job: Job, taken: float) -> str | None:
    """When rotation removes a backup at the latest, provided a newer one exists by then."""
    return None if job.settings.backup_keep is None else iso(taken + job.settings.backup_keep)


def backups_holding(job: Job, ids: set[str]) -> list[Json]:
    return [
        {"path": backup.path, "until": kept_until(job, backup.taken)}
        for folder in job.backup_folders
        for backup in backups.listed(folder)
        if ids and backup.path not in job.outcome.backups_removed and _may_hold(backup, ids)
    ]


def _may_hold(backup: Backup, ids: set[str]) -> bool:
    """A compressed backup is not unpacked for this, and counts as holding them."""
    try:
        with closing(db.connect(backup.path, "mode=ro&immutable=1")) as copy:
            return any(db.select_in(copy, "SELECT 1 FROM sessions WHERE id IN (?)", ids))
    except sqlite3.Error:
        return True


def _exports(job: Job) -> dict[str, list[str]]:
    listed = files.read_document(ledger.path(job.store, "exports.json"), FORMAT).get("files", {})
    return {path: ids for path, ids in listed.items() if os.path.exists(path)}


def note_exports(job: Job, written: dict[str, list[str]]) -> None:
    if written:
        files.write_document(ledger.path(job.store, "exports.json"), FORMAT, {"files": {**_exports(job), **written}})


def exports_holding(job: Job, ids: set[str]) -> list[str]:
    return [path for path, named in _exports(job).items() if ids.intersection(named)]
