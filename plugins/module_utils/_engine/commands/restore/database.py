"""Restore a whole database from a backup."""

from __future__ import annotations

import os
from contextlib import ExitStack

from ...config.options import Settings
from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import InputError, Refusal
from ...model.plain import ABSENT
from ...model.results import Details
from ...model.units import iso, some
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.job import Job, OpenedJob
from ...runtime.off_host import remote as remotes
from ...steps.restore.database import Displaced, Incoming, ReplaceDatabase, require_alone
from ...steps.restore.remote_files import BringFiles
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import integrity
from ...store.db import schema as schemas
from ...store.health import rebuilding
from ...store.health.rebuilding import SchemaLost
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ...store.system.failures import is_damage
from ...store.tables import rows
from . import displaced
from .incoming import copy_used, verified


def restore_database(job: OpenedJob) -> None:
    remote, outcome = _in_the_remote(job), job.outcome
    source = remote.name if remote else _source(job)
    outcome.details.database = source
    signature = snapshot.source_signature(job.store)
    outcome.details.database_copy = copy_used(source, remote)
    if job.noted.database_restored == [source, signature]:
        outcome.counts = job.read(rows.counts)
        return
    require_alone(job)
    with ExitStack() as resources:
        opened = remote.database(job.places.temp) if remote else snapshot.unpacked(source, job.places.temp)
        incoming = verified(job, source, resources.enter_context(opened), remote)
        outcome.details.database_copy = outcome.details.database_copy._replace(schema=incoming.schema)
        sound = _is_sound(job)
        readable, going = _displaced(job, incoming, sound, resources)
        outcome.counts, size = incoming.counts, incoming.size
        needed = {
            "store": size * (1 + sound),
            "backup": outcome.bytes_before * sound,
            "archive": going.stated.archive_bytes,
            "temp": max(2 * files.size_of(incoming.plain) * bool(incoming.erased), size * (not incoming.has_index)),
        }
        strategy.require_room(needed, job.places.disks())
        stated = _effects(job.settings, incoming, going, sound)
        step = ReplaceDatabase(incoming, going, readable, signature, sound, outcome.bytes_before, stated)
        executor.execute(
            job, executor.Course([step, *([BringFiles(remote, incoming.sessions.keys())] if remote else [])])
        )


def _is_sound(job: Job) -> bool:
    if not files.size_of(job.store.path):
        return False
    try:
        job.read(schemas.inspect)
        return not job.read(lambda connection: integrity.table_faults(connection, job.store))
    except (db.Error, Refusal) as error:
        if isinstance(error, db.Error) and not is_damage(error):
            raise
        return False


def _displaced(job: OpenedJob, incoming: Incoming, sound: bool, resources: ExitStack) -> tuple[str, Displaced]:
    """Also the database that it is read from: the store, or what is left of a damaged one."""
    path, erased = job.store.path, job.erasures
    if not files.size_of(path):
        return path, Displaced()
    try:
        path = path if sound else resources.enter_context(rebuilding.salvaged(path, job.places.temp))
        with db.frozen(incoming.plain) as backup:
            return path, db.read(
                path, lambda store: displaced.find(job, store, backup, incoming.sessions, erased, incoming.erased)
            )
    except (db.Error, Refusal, SchemaLost) as error:
        if sound or (isinstance(error, db.Error) and not is_damage(error)):
            raise
        job.warn(
            "the store is too damaged to say which sessions are newer than the backup. It is moved aside, not deleted."
        )
        return path, Displaced()


def _effects(settings: Settings, incoming: Incoming, going: Displaced, sound: bool) -> Effects:
    limit, warnings = settings.id_limit, []
    archived = {name for fate in (*going.fates, *going.orphans) for name in fate.conversation.ids}
    if kept := sorted(going.lost & archived):
        warnings.append(
            f"{len(kept)} sessions are newer than the backup, and go into an archive first: {some(kept)}. "
            "Bring them back with ids, or all of them with this run's id in run."
        )
    if unkept := sorted(going.lost - archived):
        warnings.append(
            f"{len(unkept)} sessions are newer than the backup and cannot be archived, or their class forbids it. "
            f"They remain only in the {'backup' if sound else 'copy'} saved first: {some(unkept)}. "
            "Restore them from it with src."
        )
    if going.present and not sound:
        warnings.append("the store is damaged, so rows that cannot be read are only in the copy that is moved aside.")
    if out := sorted(incoming.erased):
        warnings.append(f"{len(out)} sessions of the backup were erased and stay out: {some(out)}.")
    restored = Mark(Action.RESTORED, sorted(incoming.sessions.keys() - going.present))
    details = Details(lost=sorted(going.lost)[:limit], left_erased=out[:limit] if out else ABSENT)
    return Effects([restored], changed=True, details=details, warnings=warnings)


def _in_the_remote(job: OpenedJob) -> SnapshotContents | None:
    """The snapshot that `at` means, or the newest if no backup is newer."""
    settings = job.settings
    if _is_label(settings.database) and not _labelled_backup(job):
        labelled = (each for each in remotes.searched(job) if each.snapshot.label == settings.database)
        return next(labelled, None)
    if settings.database != "last" or not (settings.remote or settings.at):
        return None
    local = [each.sequence for each in job.places.backups() if not each.before_restore and not settings.at]
    found = (remotes.searched if local else remotes.readable)(job)
    if not (found or local):
        raise InputError(
            "the remote has no snapshot of this store", "If its host or its home was lost, use rebuild.yml"
        )
    if not found or (local and max(local) > found[0].snapshot.sequence):
        return None
    if found[0].snapshot.after_loss:
        job.warn(
            f"most sessions had vanished before the snapshot of {iso(found[0].snapshot.taken)}. "
            "Choose an earlier one with at."
        )
    return found[0]


def _is_label(database: str | None) -> bool:
    return database != "last" and not str(database).startswith(("/", "~"))


def _labelled_backup(job: OpenedJob) -> str | None:
    return next((each.path for each in job.places.backups() if each.label == job.settings.database), None)


def _source(job: OpenedJob) -> str:
    if _is_label(job.settings.database):
        if path := _labelled_backup(job):
            return path
        raise InputError(
            f"database: no backup or snapshot has the label {job.settings.database}",
            "verify.yml --check lists those that there are. A path starts with / or ~",
        )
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
            "it has no verified backup",
            "Set backup_dir to where its backups are, or give a file's path in database. "
            "For those of another host, use rebuild.yml",
        )
    loss = job.account.loss
    before = [each.path for each in found if loss and each.sequence <= loss.sequence]
    if before and before[0] != found[0].path:
        job.warn(
            f"most sessions had vanished before {found[0].path} was made. The last backup from before is {before[0]}."
        )
    return found[0].path
