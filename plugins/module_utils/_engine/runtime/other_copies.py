"""Which backups and exports still hold a session's text."""

from __future__ import annotations

import os

from ..config.policy import Match
from ..model.errors import EngineError
from ..model.results import Holding
from ..model.storage import Backup
from ..model.units import iso
from ..rules.retention import conversations, matching
from ..store import maintenance
from ..store.db import connection as db
from ..store.db import rows, sessions
from ..store.db import schema as schemas
from ..store.system import files
from .job import Job

FORMAT = 1


def kept_until(job: Job, taken: float) -> str | None:
    """When rotation removes a backup at the latest, provided a newer one exists by then."""
    return None if job.settings.backup_keep is None else iso(taken + job.settings.backup_keep)


def backups_holding(job: Job, ids: set[str], match: Match | None = None) -> list[Holding]:
    return [
        Holding(backup.path, kept_until(job, backup.taken))
        for backup in job.places.backups()
        if backup.path not in job.outcome.backups_removed and _may_hold(job, backup, ids, match)
    ]


def _may_hold(job: Job, backup: Backup, ids: set[str], match: Match | None) -> bool:
    """A compressed backup is not unpacked for this, and counts as holding them."""
    try:
        with db.frozen(backup.path) as copy:
            if any(rows.has_rows_of(copy, table, ids) for table in ("sessions", "messages")):
                return True
            schema = schemas.inspect(copy)
            everyone = conversations.group(sessions.read_all(copy, schema).sessions) if match else []
    except (db.Error, EngineError):
        return True
    return any(
        matching.selects(match or {}, each, job.store.profile, sessions.missing_fields(schema), any_member=True)
        for each in everyone
    )


def _exports(job: Job) -> dict[str, list[str]]:
    listed = files.read_document(maintenance.path(job.store, "exports.json"), FORMAT).get("files", {})
    return {path: ids for path, ids in listed.items() if os.path.exists(path)}


def note_exports(job: Job, written: dict[str, list[str]]) -> None:
    if written:
        files.write_document(
            maintenance.path(job.store, "exports.json"), FORMAT, {"files": {**_exports(job), **written}}
        )


def exports_holding(job: Job, ids: set[str]) -> list[str]:
    return [path for path, named in _exports(job).items() if ids.intersection(named)]
