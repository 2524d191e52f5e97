"""Which backups and exports still hold a session's text."""

from __future__ import annotations

import os
import sqlite3
from contextlib import closing

from ..config.policy import Match
from ..errors import EngineError
from ..model import Backup, Json
from ..rules import conversations, matching
from ..store import backups, files, ledger, sessions
from ..store import connection as db
from ..store import schema as schemas
from ..units import iso
from .job import Job

FORMAT = 1
_NAMING = (("sessions", "id"), ("messages", "session_id"))


def kept_until(job: Job, taken: float) -> str | None:
    """When rotation removes a backup at the latest, provided a newer one exists by then."""
    return None if job.settings.backup_keep is None else iso(taken + job.settings.backup_keep)


def backups_holding(job: Job, ids: set[str], match: Match | None = None) -> list[Json]:
    return [
        {"path": backup.path, "until": kept_until(job, backup.taken)}
        for folder in job.backup_folders
        for backup in backups.listed(folder)
        if backup.path not in job.outcome.backups_removed and _may_hold(job, backup, ids, match)
    ]


def _may_hold(job: Job, backup: Backup, ids: set[str], match: Match | None) -> bool:
    """A compressed backup is not unpacked for this, and counts as holding them."""
    try:
        with closing(db.connect(backup.path, "mode=ro&immutable=1")) as copy:
            if any(any(db.select_in(copy, f"SELECT 1 FROM {table} WHERE {key} IN (?)", ids)) for table, key in _NAMING):
                return True
            schema = schemas.inspect(copy)
            everyone = conversations.group(sessions.read_all(copy, schema).sessions) if match else []
    except (sqlite3.Error, EngineError):
        return True
    return any(
        matching.selects(match or {}, each, job.store.profile, sessions.missing_fields(schema), any_member=True) for each in everyone
    )


def _exports(job: Job) -> dict[str, list[str]]:
    listed = files.read_document(ledger.path(job.store, "exports.json"), FORMAT).get("files", {})
    return {path: ids for path, ids in listed.items() if os.path.exists(path)}


def note_exports(job: Job, written: dict[str, list[str]]) -> None:
    if written:
        files.write_document(ledger.path(job.store, "exports.json"), FORMAT, {"files": {**_exports(job), **written}})


def exports_holding(job: Job, ids: set[str]) -> list[str]:
    return [path for path, named in _exports(job).items() if ids.intersection(named)]
