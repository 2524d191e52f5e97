"""Prove that archives and backups can be used: by their checksums, or by restoring them into a scratch copy."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import zip_longest

from ..errors import StoreError, explain
from ..model import Backup
from ..store import backups, insertion, integrity, rows, search
from ..store import connection as db
from ..store import schema as schemas
from ..store.archive import Archive
from ..store.rows import Row
from ..store.schema import Schema
from . import soundness
from .catalog import Catalog
from .job import Job
from .survey import Survey


def verify(job: Job, catalog: Catalog, found: Survey) -> None:
    rehearsal = job.settings.verify == "rehearsal"
    faults, passed = [problem.cause for problem in catalog.damaged], []
    with ExitStack() as stack:
        checks: dict[str, Callable[[], object]] = {}
        if rehearsal and catalog.archives:
            copy = stack.enter_context(
                closing(db.connect(stack.enter_context(soundness.scratch_copy(job, found.pages.total_bytes)), "mode=rw"))
            )
            search.load_tokenizer(copy, job.store, found.schema)
            checks.update((each.path, partial(_rehearse, each, copy, found.schema)) for each in catalog.archives)
        else:
            checks.update((each.path, each.verify) for each in catalog.archives)
        checks.update(
            (each.path, partial(_check_backup, job, each, rehearsal)) for folder in job.backup_folders for each in backups.listed(folder)
        )
        for path, check in checks.items():
            try:
                check()
                passed.append(path)
            except (StoreError, sqlite3.Error, OSError) as error:
                cause = explain(error).cause
                faults.append(cause if path in cause else f"{path}: {cause}")
    job.outcome.details["verified"] = {"method": job.settings.verify, "passed": passed, "faults": faults}
    if faults:
        raise StoreError("; ".join(faults), "Replace these files with good copies, and make a new backup")


def _rehearse(archive: Archive, copy: sqlite3.Connection, schema: Schema) -> None:
    """Each conversation goes into the scratch copy, is read back and compared, and is rolled back."""
    archive.verify()
    for entry in (each for each in archive.entries() if each["record"] == "conversation"):

        def archived(entry: dict[str, object] = entry) -> Iterator[Row]:
            return (item for item in archive.items(entry) if isinstance(item, Row))

        copy.execute("BEGIN")
        try:
            rows.delete(copy, schema, entry["ids"])
            insertion.insert(copy, schema, archived(), insertion.place(copy, insertion.outline(archived(), schema), set()))
            pairs = zip_longest(_messages(archived()), _messages(rows.read(copy, schema, entry["ids"])))
            if any(put is None or got is None or any(got.get(name, cell) != cell for name, cell in put.items()) for put, got in pairs):
                raise StoreError(f"{entry['ids'][0]} did not come back as it was archived")
        finally:
            copy.rollback()


def _messages(source: Iterator[Row]) -> Iterator[dict[str, object]]:
    """Without the cells that renumbering changes."""
    return (
        {name: cell for name, cell in row.as_dict().items() if name not in ("id", "display_order")}
        for row in source
        if row.table == "messages"
    )


def _check_backup(job: Job, backup: Backup, rehearsal: bool) -> None:
    with backups.unpacked(backup.path, job.temp_folder, always_copy=rehearsal) as path:
        backups.verify_database(path, backups.receipt(backup.path), job.store)
        if rehearsal:
            with closing(db.connect(path, "mode=rw")) as copy:
                report = integrity.report(copy, job.store, schemas.inspect(copy))
            if report["table_faults"] or report["index_faults"]:
                raise StoreError(f"{os.path.basename(backup.path)} has faults: {report['table_faults'] or report['index_faults']}")
