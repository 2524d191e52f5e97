"""Prove that archives and backups can be used: by their checksums, or by restoring them into a scratch copy."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest

from ...model.enums import RecordKind
from ...model.errors import BadCopy, StoreError
from ...model.facts import Verified
from ...model.storage import Backup
from ...model.units import some
from ...runtime.copies import remote
from ...runtime.copies.catalog import Catalog
from ...runtime.health import soundness
from ...runtime.job import Job
from ...runtime.survey import Survey
from ...store.archive.container import Archive
from ...store.backup import snapshot, unindexed
from ...store.db import connection as db
from ...store.db import integrity, search
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.system.failures import explain
from ...store.tables import insertion, rows
from ...store.tables.rows import Row


def verify(job: Job, catalog: Catalog, found: Survey) -> Verified:
    faults, passed = [problem.cause for problem in catalog.damaged], []
    with ExitStack() as stack:
        for path, check in _checks(job, catalog, found, stack).items():
            try:
                check()
                passed.append(path)
            except (StoreError, db.Error, OSError) as error:
                names_it = isinstance(error, BadCopy) or getattr(error, "filename", None) == path
                faults.append(explain(error).cause if names_it else f"{path}: {explain(error).cause}")
    if (lacking := sorted(catalog.lacking(found.snapshot.sessions))) and not catalog.damaged:
        faults.append(f"an archive is missing: none holds {some(lacking)}, which were pruned and have not expired")
    return Verified(job.settings.verify, passed, faults)


def _checks(job: Job, catalog: Catalog, found: Survey, stack: ExitStack) -> dict[str, Callable[[], object]]:
    rehearsal = job.settings.verify == "rehearsal"
    test: Callable[[Archive], object] = Archive.verify
    if rehearsal and (catalog.archives or job.settings.remote):
        copy = stack.enter_context(db.scratch(stack.enter_context(soundness.scratch_copy(job))))
        search.load_tokenizer(copy, job.store, found.schema)
        test = partial(_rehearse, copy=copy, schema=found.schema)
    checks: dict[str, Callable[[], object]] = {each.path: partial(test, each) for each in catalog.archives}
    if job.settings.remote:
        checks[job.settings.remote.name] = partial(_check_remote, job, test, rehearsal)
    checks.update((each.path, partial(_check_backup, job, each, rehearsal)) for each in job.places.backups())
    return checks


def _check_backup(job: Job, backup: Backup, rehearsal: bool) -> None:
    with snapshot.unpacked(backup.path, job.places.temp, always_copy=rehearsal) as path:
        _check_database(job, path, backup.path, rehearsal)


def _check_remote(job: Job, test: Callable[[Archive], object], rehearsal: bool) -> None:
    """Its newest snapshot, which is what a rebuild would take."""
    newest = remote.readable(job)[:1]
    if not newest:
        raise StoreError("it has no snapshot of this store")
    with ExitStack() as resources:
        _check_database(job, resources.enter_context(newest[0].database(job.places.temp)), newest[0].name, rehearsal)
        for path in remote.lost_archives(job, newest, (), resources):
            test(Archive(path))


def _check_database(job: Job, path: str, name: str, rehearsal: bool) -> None:
    snapshot.verify_database(path, snapshot.receipt(name), job.store)
    if rehearsal:
        unindexed.build_index(path)
        with db.scratch(path) as copy:
            report = integrity.report(copy, job.store, schemas.inspect(copy))
        if faults := report["table_faults"] or report["index_faults"]:
            raise StoreError(f"{os.path.basename(name)} has faults: {faults}")


def _rehearse(archive: Archive, copy: Connection, schema: Schema) -> None:
    """Each conversation goes into the scratch copy, is read back and compared, and is rolled back."""
    archive.verify()
    for entry in (each for each in archive.entries() if each["record"] == RecordKind.CONVERSATION):

        def archived(entry: dict[str, object] = entry) -> Iterator[Row]:
            return (item for item in archive.items(entry) if isinstance(item, Row))

        with db.rolled_back(copy):
            rows.delete(copy, schema, entry["ids"])
            insertion.insert(
                copy, schema, archived(), insertion.place(copy, insertion.outline(archived(), schema), set())
            )
            pairs = zip_longest(_messages(archived()), _messages(rows.read(copy, schema, entry["ids"])))
            if any(
                put is None or got is None or any(got.get(name, cell) != cell for name, cell in put.items())
                for put, got in pairs
            ):
                raise StoreError(f"{entry['ids'][0]} did not come back as it was archived")


def _messages(source: Iterator[Row]) -> Iterator[dict[str, object]]:
    """Without the cells that renumbering changes."""
    return (
        {name: cell for name, cell in row.as_dict().items() if name not in ("id", "display_order")}
        for row in source
        if row.table == "messages"
    )
