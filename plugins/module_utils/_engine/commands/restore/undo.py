"""What `run` means: which runs are reversed, what their archives hold, and what can no longer come back."""

from __future__ import annotations

import sys
from functools import partial

from ...copies.account import Run, first_attempts
from ...model.enums import WHOLE_RECORDS, RecordKind
from ...model.errors import BadCopy, StoreError
from ...model.plans import Edit
from ...model.units import some
from ...runtime import lost_identity
from ...runtime.copies import journal
from ...runtime.copies.archived import Listed
from ...runtime.copies.held_records import RUN_PREFIX
from ...runtime.job import OpenedJob
from ...steps.restore.wanted import Wanted
from ...store.archive import shelf
from ...store.archive.container import Archive
from ...store.tables import sessions


def read_runs(job: OpenedJob, archives: list[Archive], wanted: Wanted) -> dict[str, float | None]:
    """Note the edits, the latest first, and return the sessions whose rows were archived, with when each began."""
    run = str(job.settings.run)
    if run.lower() == "last":
        run = _last(job, archives) or run
    entries = journal.entries(job)
    first = first_attempts(entries)
    runs = {run, *(each for each in first if first[each] == first.get(run))}
    for problem in wanted.damaged:
        if isinstance(problem, BadCopy) and any(shelf.is_of_run(problem.path, each) for each in runs):
            raise problem
    written = [each for each in archives if each.run in runs]
    job.outcome.details.reversed_run = run if written else None
    ids = {name: began for archive in written for name, began in _read(archive, wanted).items()}
    if written or not job.settings.src:
        _account(job, runs, entries, {*ids, *wanted.trimmed, *(edit.session for edit in wanted.edits)})
    return ids


def _last(job: OpenedJob, archives: list[Archive]) -> str | None:
    """The last run that changed this store, or with `src` the last that wrote one of the archives.

    An archive of release 1.0.0 names no identity. If it names another path, this store has moved or is a clone.
    """
    written = [each for each in archives if not each.run.startswith(RUN_PREFIX)]
    if job.settings.src:
        return next((each.run for each in written), None)
    elsewhere = {each.run for each in written if not each.owner and each.header.get("store") != job.store.path}
    own = (each.run for each in written if each.owner == job.identity.id or not job.identity.inherited)
    run = job.noted.last_change or next(own, None)
    return None if run in elsewhere and lost_identity.has_lost_its_past(job.store) else run


def _read(archive: Archive, wanted: Wanted) -> dict[str, float | None]:
    ids = {}
    for entry in archive.entries():
        if entry["record"] == RecordKind.EDITS:
            wanted.edits += [
                Edit(item.session, item.after, item.before) for item in archive.items(entry) if isinstance(item, Edit)
            ]
        elif entry["record"] == RecordKind.CREATED:
            wanted.created.update((each.id, each) for each in Listed(archive, entry).conversation.members)
        elif entry["record"] == RecordKind.SURPLUS:
            wanted.surplus.append(partial(archive.items, {"place": entry["place"]}))
            wanted.trimmed.update(entry["ids"])
        elif entry["record"] in (*WHOLE_RECORDS, RecordKind.CELLS):
            ids.update({sys.intern(each["id"]): each.get("started_at") for each in entry["sessions"]})
    return ids


def _account(job: OpenedJob, runs: set[str], entries: list[Run], recorded: set[str]) -> None:
    left: set[str] = set()
    edited: set[str] = set()
    unarchived: set[str] = set()
    for entry in entries:
        if entry.run in runs:
            left, edited, unarchived = left | entry.left, edited | entry.edited, unarchived | entry.unarchived
        edited -= entry.restored
    erased = job.erasures.times.keys()
    unrecorded = (left | edited) - recorded - erased
    present = job.read(lambda connection: sessions.existing(connection, unrecorded))
    killed = job.noted.running and job.noted.running["run"] in runs or len(runs) > 1  # it may not have got to its edits
    lacking = sorted((unrecorded & left) - present - unarchived | (set() if killed else unrecorded & edited & present))
    if never := sorted(unarchived & unrecorded - present):
        job.warn(
            f"{len(never)} sessions of that run went with no archive: {some(never)}. "
            "Only a backup can bring them back, with ids."
        )
    if lacking or never:
        job.outcome.details.not_restored = sorted({*lacking, *never})[: job.settings.id_limit]
    if lacking:
        job.outcome.shortfall = StoreError(
            f"{len(lacking)} sessions did not come back, because their records have expired or an archive is missing: "
            f"{some(lacking)}",
            "Put the archive back, or restore them by ids, which also searches the backups",
        )
