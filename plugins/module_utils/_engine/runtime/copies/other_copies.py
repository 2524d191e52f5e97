"""Which backups still hold a session's text, and until when."""

from __future__ import annotations

from ...model.errors import EngineError
from ...model.results import Holding
from ...model.storage import Backup
from ...model.units import iso
from ...store.db import connection as db
from ...store.tables import rows
from ..job import OpenedJob


def holdings(job: OpenedJob, paths: set[str], newer_coming: bool = False) -> list[Holding]:
    """With when rotation removes each at the latest. The newest has no date: it stays until there is a newer one."""
    keep = job.settings.backup_keep
    return [
        Holding(backup.path, iso(backup.taken + keep) if keep is not None and (position or newer_coming) else None)
        for position, backup in enumerate(_staying(job))
        if backup.path in paths
    ]


def backups_holding(job: OpenedJob, ids: set[str], newer_coming: bool = False) -> list[Holding]:
    return holdings(job, {backup.path for backup in _staying(job) if _may_hold(backup, ids)}, newer_coming)


def _staying(job: OpenedJob) -> list[Backup]:
    return [backup for backup in job.places.backups() if backup.path not in job.outcome.backups_removed]


def _may_hold(backup: Backup, ids: set[str]) -> bool:
    """A compressed backup is not unpacked for this, and counts as holding them."""
    try:
        with db.frozen(backup.path) as copy:
            return any(rows.has_rows_of(copy, table, ids) for table in ("sessions", "messages"))
    except (db.Error, EngineError):
        return True
