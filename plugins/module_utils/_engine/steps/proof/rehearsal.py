"""Prove that a backup or a snapshot restores, by restoring it into a scratch folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...copies import log_files
from ...model.effects import Effects
from ...model.errors import BadCopy, EngineError, NoRoom, StoreError
from ...model.results import Details, Verified
from ...model.storage import Backup, Store
from ...runtime.job import Job
from ...runtime.upkeep import proof_record
from ...runtime.writing.write_context import WriteContext
from ...store.archive import shelf
from ...store.archive.container import Archive
from ...store.backup import snapshot, unindexed
from ...store.db import connection as db
from ...store.db import integrity
from ...store.db import schema as schemas
from ...store.remote.contents import SnapshotContents
from ...store.system.failures import explain
from ..step import Stage, Step

Checks = Mapping[str, Callable[[], object]]
"""By the name of the copy. Each raises if that does not pass."""


def run(checks: Checks, method: str) -> Verified:
    """A lack of room says nothing about a copy. It is raised, unless another copy has a fault to report."""
    verified, shortage = Verified(method, [], []), None
    for name, check in checks.items():
        try:
            check()
            verified.passed.append(name)
        except NoRoom as error:
            shortage = error
        except (EngineError, db.Error, OSError) as error:
            names_it = isinstance(error, BadCopy) or getattr(error, "filename", None) == name
            cause = explain(error).cause
            verified.faults.append(cause if names_it else f"{name}: {cause}")
    if shortage and not verified.faults:
        raise shortage
    return verified


def check_backup(job: Job, backup: Backup, rehearsal: bool) -> None:
    with snapshot.unpacked(backup.path, job.places.temp, always_copy=rehearsal) as path:
        _check_database(job.store, path, backup.path, rehearsal)


def check_snapshot(job: Job, contents: SnapshotContents, test: Callable[[Archive], object], rehearsal: bool) -> None:
    """`test` is for each of its archives."""
    with contents.unpacked(job.places.temp, log_files.CARRIED) as tree:
        profile, agent = Store(tree.folder, "default"), contents.manifest.agent
        _check_database(job.store, profile.path, contents.name, rehearsal)
        for path in shelf.paths([profile.file("session-archive")]):
            test(Archive(path))
        for name in set(agent.staged if agent else ()) - tree.modes.keys():
            raise StoreError(f"it lacks {name}")


def _check_database(store: Store, path: str, name: str, rehearsal: bool) -> None:
    snapshot.verify_database(path, snapshot.receipt(name), store)
    if rehearsal:
        unindexed.build_index(path)
        with db.scratch(path) as copy:
            report = integrity.report(copy, store, schemas.inspect(copy))
        if faults := report["table_faults"] or report["index_faults"]:
            raise StoreError(f"{os.path.basename(name)} has faults: {faults}")


@dataclass(frozen=True)
class Prove(Step):
    stage = Stage.AFTER
    progress = "verify"
    checks: Checks

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        verified = run(self.checks, "rehearsal")
        proof_record.note_result(site.job, "; ".join(verified.faults) or None)
        site.did(Effects(details=Details(verified=verified)))
