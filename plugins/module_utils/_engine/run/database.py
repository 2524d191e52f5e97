"""Restore a whole database from a backup."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing

from ..errors import InputError, Refusal, StoreError
from ..model import Session
from ..rules import strategy
from ..store import backups, files, hazards, holders, integrity, rows, sessions
from ..store import connection as db
from ..store import schema as schemas
from ..units import stamp
from .advice import some
from .job import Job

_SIDECARS = ("-wal", "-shm", "-journal")


def restore_database(job: Job) -> None:
    source, outcome = _source(job), job.outcome
    outcome.details["database"] = source
    if job.ledger.get("database_restored") == [source, backups.source_signature(job.store)]:
        counts = job.read(rows.counts)
        outcome.sessions, outcome.messages = counts["sessions"], counts["messages"]
        return
    _require_alone(job)
    with backups.unpacked(source, job.temp_folder) as plain:
        try:
            backups.verify_database(plain, backups.receipt(source), job.store)
            with closing(db.connect(plain, "mode=ro&immutable=1")) as backup:
                coming = _sessions(backup)
        except (StoreError, sqlite3.Error) as error:
            raise StoreError(
                f"the backup {source} cannot be used: {getattr(error, 'cause', error)}", "Name another one in database"
            ) from None
        current, sound = _current(job)
        _report(job, coming, current, sound)
        size = files.size_of(plain)
        disks = {
            place: strategy.Disk(*files.free_space(path)) for place, path in (("store", job.store.path), ("backup", job.backup_folder))
        }
        strategy.require_room({"store": size * (1 + sound), "backup": outcome.bytes_before * sound}, disks)
        if job.request.check:
            outcome.bytes_after, outcome.backup_bytes = size, outcome.bytes_before * sound
            return
        job.progress("restore")
        (_overwrite if sound else _replace)(job, plain)
    job.ledger.update(database_restored=[source, backups.source_signature(job.store)], pending_files=None, last_change=None)


def _source(job: Job) -> str:
    if job.settings.database != "last":
        path = os.path.expanduser(str(job.settings.database))
        if not os.path.isfile(path):
            raise InputError(f"database: {path} does not exist, or the store's owner cannot reach it")
        if os.path.exists(job.store.path) and os.path.samefile(path, job.store.path):
            raise InputError("database is the store itself")
        if files.size_of(path + "-wal"):
            raise InputError(
                f"database: {path} has a WAL beside it, whose commits would be left out", "Open and close it once with sqlite3"
            )
        return path
    # Not one that a database restore saved, or a second run would undo the first.
    found = [
        each for folder in job.backup_folders for each in backups.listed(folder) if not backups.receipt(each.path).get("before_restore")
    ]
    if not found:
        raise InputError("it has no verified backup", "Set backup_dir to where its backups are, or give a file's path in database")
    return max(found, key=lambda each: each.written).path


def _require_alone(job: Job) -> None:
    present = holders.find(job.store.path)
    if present.held:
        raise Refusal(f"it is held by {present.describe()}", "Stop those processes, then restore again")
    for hazard in hazards.around(job.store, present, job.settings.allow_shared_mount):
        raise hazard


def _sessions(connection: sqlite3.Connection) -> dict[str, Session]:
    return sessions.read_all(connection, schemas.inspect(connection)).sessions


def _current(job: Job) -> tuple[dict[str, Session] | None, bool]:
    """The store's sessions if they can still be listed, and whether it is sound."""
    if not files.size_of(job.store.path):
        return {}, False
    current = None
    try:
        current = job.read(_sessions)
        return current, not job.read(lambda connection: integrity.table_faults(connection, job.store))
    except (sqlite3.DatabaseError, Refusal) as error:
        if isinstance(error, sqlite3.OperationalError) and "malformed" not in str(error):
            raise
        return current, False


def _report(job: Job, coming: dict[str, Session], current: dict[str, Session] | None, sound: bool) -> None:
    outcome = job.outcome
    lost = sorted(
        name for name, each in (current or {}).items() if name not in coming or (each.last_active or 0) > (coming[name].last_active or 0)
    )
    outcome.details["lost"] = lost[: job.settings.id_limit]
    outcome.note("restored", coming.keys() - (current or {}).keys())
    outcome.sessions, outcome.messages, outcome.changed = len(coming), sum(each.messages for each in coming.values()), True
    if lost:
        saved = "backup" if sound else "copy"
        job.warn(
            f"{len(lost)} sessions are newer than the backup, and remain only in the {saved} saved first: {some(lost)}. Restore them from it with src."
        )
    elif current is None:
        job.warn("the store is too damaged to say which sessions are newer than the backup. It is moved aside, not deleted.")


def _overwrite(job: Job, plain: str) -> None:
    """Through SQLite, so that the file stays the same one and an old WAL cannot be replayed over it."""
    about = {"run": job.request.run, "taken": job.now, "before_restore": True}
    saved = backups.make(job.store, job.backup_folder, about, False, lambda done, _blocking: job.progress("backup", done))
    job.outcome.backup, job.outcome.backup_bytes = saved.path, saved.size
    _require_alone(job)
    with closing(db.connect(plain, "mode=ro&immutable=1")) as backup, closing(db.connect(job.store.path, "mode=rw")) as store:
        mode = db.scalar(store, "PRAGMA journal_mode")
        backup.backup(store)
        db.scalar(store, "SELECT count(*) FROM sqlite_master")
        db.scalar(store, f"PRAGMA journal_mode = {mode}")  # the copy brings the backup's mode with it


def _replace(job: Job, plain: str) -> None:
    path = os.path.realpath(job.store.path)
    aside = f"{path}.corrupt-{stamp(job.now)}-{os.urandom(3).hex()}"
    with files.partial(os.path.dirname(path)) as draft:
        shutil.copyfile(plain, draft)
        _require_alone(job)
        for suffix in ("", *_SIDECARS):
            if os.path.lexists(path + suffix):
                os.rename(path + suffix, aside + suffix)
                job.outcome.details.setdefault("moved_aside", []).append(aside + suffix)
        files.publish(draft, path)
