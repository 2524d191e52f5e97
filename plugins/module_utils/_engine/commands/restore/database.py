"""Restore a whole database from a backup."""

from __future__ import annotations

import os
from contextlib import ExitStack

from ...model.effects import Effects, Mark
from ...model.enums import Action
from ...model.errors import InputError, Refusal, StoreError
from ...model.plain import ABSENT
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.units import some
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.job import Job
from ...steps.restore.database import Displaced, Incoming, ReplaceDatabase, require_alone
from ...store.backup import rewrite, snapshot
from ...store.db import connection as db
from ...store.db import integrity, messages, rows, salvage, sessions
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.notes import erasures
from ...store.system import files
from ...store.system.failures import is_damage
from . import displaced


def restore_database(job: Job) -> None:
    source, outcome = _source(job), job.outcome
    outcome.details.database = source
    signature = snapshot.source_signature(job.store)
    if job.memory.database_restored == [source, signature]:
        outcome.counts = job.read(rows.counts)
        return
    require_alone(job)
    with ExitStack() as resources:
        incoming = _verified(job, source, resources.enter_context(snapshot.unpacked(source, job.places.temp)))
        sound = _is_sound(job)
        readable, going = _displaced(job, incoming, sound, resources)
        outcome.counts, size = incoming.counts, files.size_of(incoming.plain)
        needed = {
            "store": size * (1 + sound),
            "backup": outcome.bytes_before * sound,
            "archive": going.stated.archive_bytes,
            "temp": 2 * size * bool(incoming.erased),
        }
        strategy.require_room(needed, job.places.disks())
        stated = _effects(job, incoming, going, sound)
        step = ReplaceDatabase(incoming, going, readable, signature, sound, outcome.bytes_before, stated)
        executor.execute(job, executor.Course([step]))


def _verified(job: Job, source: str, plain: str) -> Incoming:
    erased = erasures.read(job.store)
    try:
        snapshot.verify_database(plain, snapshot.receipt(source), job.store)
        with db.frozen(plain) as backup:
            coming, out, counts = _without(erased, backup)
    except (StoreError, db.Error) as error:
        raise StoreError(
            f"the backup {source} cannot be used: {getattr(error, 'cause', error)}", "Name another one in database"
        ) from None
    return Incoming(source, plain, coming, out, counts)


def _without(erased: erasures.Erasures, backup: Connection) -> tuple[dict[str, Session], set[str], Counts]:
    """The sessions that come, the ids that stay out, and the counts that this leaves."""
    schema = schemas.inspect(backup)
    reading = sessions.read_all(backup, schema)
    out = {name: each.messages for name, each in reading.sessions.items() if erased.covers(name, each.started_at)}
    gone = len(out)
    for name in reading.orphans.keys() & erased.times.keys():
        if erased.covers(name, messages.newest_time(backup, name)):
            out[name] = reading.orphans[name]
    try:
        rewrite.require_removable(backup, schema, out)
    except StoreError as error:
        raise StoreError(f"it holds erased sessions, and {error.cause}") from None
    coming = {name: each for name, each in reading.sessions.items() if name not in out}
    return coming, set(out), rows.counts(backup).plus(Counts(gone, sum(out.values())), -1)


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


def _displaced(job: Job, incoming: Incoming, sound: bool, resources: ExitStack) -> tuple[str, Displaced]:
    """Also the database that it is read from: the store, or what is left of a damaged one."""
    path, erased = job.store.path, erasures.read(job.store)
    if not files.size_of(path):
        return path, Displaced()
    try:
        path = path if sound else resources.enter_context(salvage.salvaged(path, job.places.temp))
        with db.frozen(incoming.plain) as backup:
            return path, db.read(
                path, lambda store: displaced.find(job, store, backup, incoming.sessions, erased, incoming.erased)
            )
    except (db.Error, Refusal) as error:
        if sound or (isinstance(error, db.Error) and not is_damage(error)):
            raise
        job.warn(
            "the store is too damaged to say which sessions are newer than the backup. It is moved aside, not deleted."
        )
        return path, Displaced()


def _effects(job: Job, incoming: Incoming, going: Displaced, sound: bool) -> Effects:
    limit, warnings = job.settings.id_limit, []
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
