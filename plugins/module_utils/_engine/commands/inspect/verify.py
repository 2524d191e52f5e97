"""Prove that archives and backups can be used: by their checksums, or by restoring them into a scratch copy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest

from ...model.enums import RecordKind
from ...model.errors import StoreError
from ...model.results import Verified
from ...model.units import some
from ...runtime.copies.archived import Archived
from ...runtime.health import soundness
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote
from ...runtime.survey import Survey
from ...steps.proof import rehearsal as rehearsals
from ...store.archive.container import Archive
from ...store.db import connection as db
from ...store.db import search
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.tables import insertion, rows
from ...store.tables.rows import Row


def verify(job: OpenedJob, shelved: Archived, found: Survey) -> Verified:
    faults = [problem.cause for problem in shelved.damaged]
    with ExitStack() as stack:
        _method, passed, failed = rehearsals.run(_checks(job, shelved, found, stack), job.settings.verify)
    faults += failed
    if (lacking := sorted(shelved.lacking(found.snapshot.sessions))) and not shelved.damaged:
        faults.append(f"an archive is missing: none holds {some(lacking)}, which were pruned and have not expired")
    return Verified(job.settings.verify, passed, faults)


def _checks(job: OpenedJob, shelved: Archived, found: Survey, stack: ExitStack) -> dict[str, Callable[[], object]]:
    rehearsal = job.settings.verify == "rehearsal"
    test: Callable[[Archive], object] = Archive.verify
    if rehearsal and (shelved.archives or job.settings.remote):
        copy = stack.enter_context(db.scratch(stack.enter_context(soundness.scratch_copy(job))))
        search.load_tokenizer(copy, job.store, found.schema)
        test = partial(_rehearse, copy=copy, schema=found.schema)
    checks: dict[str, Callable[[], object]] = {each.path: partial(test, each) for each in shelved.archives}
    if job.settings.remote:
        checks[job.settings.remote.name] = partial(_check_remote, job, test, rehearsal)
    checks.update((each.path, partial(rehearsals.check_backup, job, each, rehearsal)) for each in job.places.backups())
    return checks


def _check_remote(job: OpenedJob, test: Callable[[Archive], object], rehearsal: bool) -> None:
    """Its newest snapshot, which is what a rebuild would take."""
    newest = remote.readable(job)[:1]
    if not newest:
        raise StoreError("it has no snapshot of this store")
    rehearsals.check_snapshot(job, newest[0], test, rehearsal)


def _rehearse(archive: Archive, copy: Connection, schema: Schema) -> None:
    """Each conversation goes into the scratch copy, is read back and compared, and is rolled back."""
    archive.verify()
    for entry in (each for each in archive.entries() if each["record"] == RecordKind.CONVERSATION):

        def archived(entry: dict[str, object] = entry) -> Iterator[Row]:
            return archive.rows(entry)

        with db.rolled_back(copy):
            rows.delete(copy, schema, entry["ids"])
            insertion.insert(copy, schema, archived(), insertion.place(copy, insertion.outline(archived(), schema)))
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
