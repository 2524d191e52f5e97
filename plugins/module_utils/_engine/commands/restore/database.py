"""Restore a whole database from a backup."""

from __future__ import annotations

import os

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import InputError, Refusal, StoreError
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.units import some
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.job import Job
from ...steps.restore.database import ReplaceDatabase, require_alone
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import integrity, rows, sessions
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.system import files
from ...store.system.failures import is_damage


def restore_database(job: Job) -> None:
    source, outcome = _source(job), job.outcome
    outcome.details.database = source
    if job.memory.database_restored == [source, snapshot.source_signature(job.store)]:
        outcome.counts = job.read(rows.counts)
        return
    require_alone(job)
    with snapshot.unpacked(source, job.places.temp) as plain:
        coming = _verified(job, source, plain)
        current, sound = _current(job)
        outcome.counts = Counts(len(coming), sum(each.messages for each in coming.values()))
        strategy.require_room(
            {"store": files.size_of(plain) * (1 + sound), "backup": outcome.bytes_before * sound}, job.places.disks()
        )
        step = ReplaceDatabase(source, plain, sound, outcome.bytes_before, _effects(job, coming, current, sound))
        executor.execute(job, executor.Course([step]))


def _verified(job: Job, source: str, plain: str) -> dict[str, Session]:
    try:
        snapshot.verify_database(plain, snapshot.receipt(source), job.store)
        with db.frozen(plain) as backup:
            return _sessions(backup)
    except (StoreError, db.Error) as error:
        raise StoreError(
            f"the backup {source} cannot be used: {getattr(error, 'cause', error)}", "Name another one in database"
        ) from None


def _effects(job: Job, coming: dict[str, Session], current: dict[str, Session] | None, sound: bool) -> Effects:
    now = current or {}
    lost = sorted(
        name
        for name, each in now.items()
        if name not in coming or (each.last_active or 0) > (coming[name].last_active or 0)
    )
    warnings = []
    if lost:
        warnings.append(
            f"{len(lost)} sessions are newer than the backup, "
            f"and remain only in the {'backup' if sound else 'copy'} saved first: "
            f"{some(lost)}. Restore them from it with src."
        )
    elif current is None:
        warnings.append(
            "the store is too damaged to say which sessions are newer than the backup. It is moved aside, not deleted."
        )
    restored = Mark(Action.RESTORED, sorted(coming.keys() - now.keys()))
    return Effects([restored], changed=True, details=Details(lost=lost[: job.settings.id_limit]), warnings=warnings)


def _source(job: Job) -> str:
    if job.settings.database != "last":
        path = os.path.expanduser(str(job.settings.database))
        if not os.path.isfile(path):
            raise InputError(f"database: {path} does not exist, or the store's owner cannot reach it")
        if os.path.exists(job.store.path) and os.path.samefile(path, job.store.path):
            raise InputError("database is the store itself")
        if files.size_of(path + "-wal"):
            raise InputError(
                f"database: {path} has a WAL beside it, whose commits would be left out",
                "Open and close it once with sqlite3",
            )
        return path
    # Not one that a database restore saved, or a second run would undo the first.
    found = [each for each in job.places.backups() if not each.before_restore]
    if not found:
        raise InputError(
            "it has no verified backup", "Set backup_dir to where its backups are, or give a file's path in database"
        )
    return max(found, key=lambda each: each.written).path


def _sessions(connection: Connection) -> dict[str, Session]:
    return sessions.read_all(connection, schemas.inspect(connection)).sessions


def _current(job: Job) -> tuple[dict[str, Session] | None, bool]:
    """The store's sessions if they can still be listed, and whether it is sound."""
    if not files.size_of(job.store.path):
        return {}, False
    current = None
    try:
        current = job.read(_sessions)
        return current, not job.read(lambda connection: integrity.table_faults(connection, job.store))
    except (db.Error, Refusal) as error:
        if isinstance(error, db.Error) and not is_damage(error):
            raise
        return current, False
