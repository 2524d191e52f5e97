"""Conditions under which writing to a store is unsafe."""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import suppress

from ...model.errors import REPAIR, Deferred, LostWrites, Refusal, StoreError
from ...model.storage import Holders, Store
from ..db import search
from ..db.schema import Schema
from ..hermes import config
from . import mounts

FSTAB = "/etc/fstab"
_SHARED = re.compile(
    r"nfs\d*|cifs|smb\w*|9p|virtiofs|vboxsf|prl_fs|vmhgfs|ceph|glusterfs|lustre|afs|afpfs|webdav|macfuse|osxfuse|drvfs|fakeowner|fuse(\..*)?"
)


def unmounted_disk(path: str) -> str | None:
    """The mount point above the path, if the system's table names a disk for it and none is mounted there."""
    real = os.path.realpath(path) + "/"
    with suppress(OSError), open(FSTAB, errors="surrogateescape") as table:
        mounted = {each.point for each in mounts.listed()}
        entries = (line.split() for line in table if not line.lstrip().startswith("#"))
        points = (os.path.realpath(mounts.point(each[1])) for each in entries if each[1:] and each[1].startswith("/"))
        return next((each for each in points if real.startswith(each + "/") and each + "/" not in mounted), None)
    return None


def filesystem(path: str) -> str | None:
    mount = mounts.of(path)
    return mount.kind if mount else None


def around(store: Store, holders: Holders, allow_shared_mount: bool) -> list[Refusal]:
    """Hazards that show without opening the store."""
    found = []
    kind = filesystem(store.path)
    if kind and _SHARED.fullmatch(kind) and not allow_shared_mount:
        found.append(
            Refusal(
                f"it is on a {kind} mount, where holders on other machines cannot be seen and locks are unreliable",
                "Move the home to a local disk, or stop Hermes everywhere and set allow_shared_mount",
            )
        )
    found += [
        LostWrites(
            f"{holder.command} (pid {holder.pid}) holds a WAL or SHM file that was deleted, "
            "so its writes no longer reach the store",
            "Restart that process",
        )
        for holder in holders.processes
        if holder.deleted_sidecar
    ]
    if provider := config.other_back_end(store):
        found.append(
            Deferred(
                f"Hermes is set to keep its sessions in {provider}, so this file is not in use and is left alone",
                "Leave this profile out with profiles, or change persistence.provider in its config.yaml",
            )
        )
    return found + _foreign_files(store)


def _foreign_files(store: Store) -> list[Refusal]:
    real = os.path.realpath(store.path)
    wrong = []
    for path in (real, real + "-wal", real + "-shm", real + "-journal"):
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if status.st_uid != os.geteuid() or not status.st_mode & 0o200:
                wrong.append(f"{path} (uid {status.st_uid}, mode {status.st_mode & 0o777:04o})")
    if not wrong:
        return []
    remedy = f"Give each to uid {os.geteuid()} with chown and chmod u+w. Never delete a WAL: it holds commits"
    return [
        Refusal(f"the worker runs as uid {os.geteuid()} and does not own or cannot write {', '.join(wrong)}", remedy)
    ]


def replication(store: Store, schema: Schema) -> list[Refusal]:
    tracked = any(name.startswith("_litestream") for name in schema.columns) or os.path.isdir(
        store.file(".state.db-litestream")
    )
    remedy = "Stop Litestream, remove its tracking folder and _litestream tables, run, then start a fresh replica"
    return (
        [
            Refusal(
                "Litestream replicates it, and bulk deletes or a VACUUM under Litestream have corrupted stores", remedy
            )
        ]
        if tracked
        else []
    )


def _require_working_triggers(connection: sqlite3.Connection, schema: Schema) -> None:
    for index in schema.indexes:
        contentless = re.search(r"""content\s*=\s*(''|"")""", index.sql) and "contentless_delete" not in index.sql
        if contentless and any(re.search(rf"DELETE\s+FROM\s+{index.name}\b", sql) for _name, sql in index.triggers):
            raise StoreError(
                f"the triggers of {index.name} do not fit its definition, so no message can be deleted", REPAIR
            )
    try:
        connection.execute("EXPLAIN DELETE FROM messages WHERE id = 0").close()
    except sqlite3.OperationalError as error:
        if "no such" not in str(error):
            raise
        raise StoreError(f"no message can be deleted ({error})", REPAIR) from None


def in_index(connection: sqlite3.Connection, store: Store, schema: Schema) -> list[Refusal]:
    """Hazards in the search index. This reads every message, so ask only before changing rows."""
    unusable = search.unusable_indexes(connection, store, schema)
    for name, why in unusable.items():
        if "tokenizer" not in why and "no such module" not in why and "locked" not in why:
            raise StoreError(f"the search index {name} cannot be opened ({why})", REPAIR)
    if not unusable:
        _require_working_triggers(connection, schema)
    if unusable:
        return [
            Refusal(
                f"the search index {name} cannot be opened ({why})",
                "Set python to Hermes's own interpreter, with its tokenizer in the home's lib folder",
            )
            for name, why in unusable.items()
        ]
    if search.built_across_3_48(connection, schema):
        side = "before" if sqlite3.sqlite_version_info >= (3, 48) else "from"
        return [
            Refusal(
                f"its trigram index was built by a SQLite {side} 3.48, "
                f"and editing it with {sqlite3.sqlite_version} would damage it",
                "Set python to the interpreter that wrote the store, or have Hermes rebuild its index",
            )
        ]
    return []
