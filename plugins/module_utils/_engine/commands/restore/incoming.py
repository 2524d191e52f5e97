"""Check a database that is about to become the store, and work out what of it stays out."""

from __future__ import annotations

import os

from ...copies.erasures import Erasures
from ...model.errors import StoreError
from ...model.results import CopyUsed, Counts
from ...model.sessions import Session
from ...model.storage import Store
from ...model.units import iso
from ...runtime.job import OpenedJob
from ...steps.restore.database import Incoming
from ...store.backup import rewrite, snapshot, unindexed
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ...store.tables import messages, relocation, rows, sessions


def verified(job: OpenedJob, source: str, plain: str, remote: SnapshotContents | None) -> Incoming:
    """`source` is a backup's path or the name of the `remote` snapshot, and `plain` is its database, unpacked."""
    erased = job.erasures
    try:
        noted = snapshot.receipt(source)
        origin = (
            Store(remote.snapshot.home, remote.snapshot.profile)
            if remote
            else Store.at(noted.get("store") or job.store.path)
        )
        snapshot.verify_database(plain, noted, job.store)
        with db.frozen(plain) as backup:
            coming, out, counts = _without(erased, backup)
            note, schema = unindexed.note(backup), schemas.inspect(backup).version
            moved_from = origin if relocation.is_needed(backup, origin, job.store) else None
    except (StoreError, db.Error) as error:
        raise StoreError(
            f"the backup {source} cannot be used: {getattr(error, 'cause', error)}",
            "Name another one in database, or choose one with at",
        ) from None
    size = note.store_bytes if note else files.size_of(plain)
    return Incoming(
        source, plain, coming, out, counts, not note, size, files.Access.noted(noted.get("access")), schema, moved_from
    )


def copy_used(source: str, remote: SnapshotContents | None) -> CopyUsed:
    """A copy that is not ours has no receipt, so its time is the file's."""
    if remote:
        return CopyUsed(iso(remote.snapshot.taken), remote.snapshot.schema, remote.snapshot.label)
    noted = snapshot.receipt(source)
    return CopyUsed(iso(noted.get("taken") or os.path.getmtime(source)), noted.get("schema"), noted.get("label"))


def _without(erased: Erasures, backup: Connection) -> tuple[dict[str, Session], set[str], Counts]:
    """The sessions that come, the ids that stay out, and the counts that this leaves."""
    schema = schemas.inspect(backup)
    reading = sessions.read_all(backup, schema)
    out = {name: reading.sessions[name].messages for name in erased.kept_out_of(reading.sessions)}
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
