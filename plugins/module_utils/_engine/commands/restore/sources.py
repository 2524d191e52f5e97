"""Find what a restore wants in `src`: archives, a backup, a zip or an export. Without it, in every copy."""

from __future__ import annotations

import os
import zlib
from contextlib import ExitStack, suppress
from typing import Protocol

from ...model.errors import InputError
from ...runtime.job import Job, OpenedJob
from ...steps.restore.wanted import Wanted
from ...store.archive import shelf
from ...store.system import files
from ...store.tables import sessions, turns
from . import absence, foreign_copies, from_archives, from_copies, lost_originals
from .from_archives import Archives
from .from_database import Database, Zip
from .from_export import HermesExport

_GZIP, _ZIP, _SQLITE = b"\x1f\x8b", b"PK\x03\x04", b"SQLite format 3\0"


class Source(Protocol):
    """Where a restore can read from. A new kind is a file beside this one, and a line in `_chosen_source`."""

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:
        """What the options ask for. `resources` keeps open what the copies are read from."""


def find(job: OpenedJob, resources: ExitStack) -> Wanted:
    settings, source = job.settings, _chosen_source(job)
    wanted = source.find(job, resources)
    searching = not (settings.src or settings.run)
    if searching or settings.missing:
        filled, departed = job.read(turns.filled_sessions), absence.removed_by_us(job)
    if searching:
        # What we took out went into an archive as it last was, so no other copy is newer.
        archived = {name for copy in wanted.copies if not copy.orphan for name in copy.ids}
        settled = filled | (departed if settings.missing else departed & archived)
        from_copies.CopySearch(job, wanted, settled, resources).run()
    if searching or not isinstance(source, Archives):
        from_archives.add_own_records(job.places, wanted)
    _account_for_ids(job, wanted)
    if settings.missing:
        absence.keep_the_missing(wanted, filled, departed)
    absence.leave_out_erased(job, wanted)
    if searching:
        lost_originals.add(job, wanted)
    foreign_copies.rename_profile(wanted, job.store.profile)
    if settings.src and any(state.local for copy in wanted.copies for state in copy.states):
        job.read(lambda connection: foreign_copies.adopt_foreign(job, connection, wanted))
    return wanted


def _chosen_source(job: Job) -> Source:
    if not job.settings.src:
        if (job.settings.remote or job.settings.at) and not job.settings.run:
            from .from_remote import WithRemote

            return WithRemote()
        return Archives()
    path = os.path.expanduser(job.settings.src)
    if not os.path.exists(path):
        raise InputError(f"src: {path} does not exist, or the store's owner cannot reach it")
    if os.path.samefile(path, job.store.path):
        raise InputError("src is the store itself")
    source = Archives(shelf.paths([path])) if os.path.isdir(path) else _of_file(path)
    if job.settings.run and not isinstance(source, Archives):
        raise InputError(f"run needs archives, and {path} is not one", "Use ids or match with a backup or an export")
    return source


def _account_for_ids(job: Job, wanted: Wanted) -> None:
    """An id that this store never had is no error here: it may belong to another profile."""
    absent = set(job.settings.ids).difference(name for copy in wanted.copies for name in copy.ids)
    absent -= job.read(lambda connection: sessions.existing(connection, absent))
    job.outcome.details.not_found = sorted(absent)
    if absent and wanted.damaged:
        wanted.failures.append(wanted.damaged[0])
    job.warn(*map(str, wanted.damaged))
    if job.settings.match and not wanted.copies and not wanted.originals:
        job.warn("match selects nothing that is kept for this store.")


def _of_file(path: str) -> Source:
    with files.reading(path) as source:
        head = source.read(4096)
    if head.startswith(_ZIP):
        return Zip(path)
    packed = head.startswith(_GZIP)
    with suppress(zlib.error):
        if (zlib.decompressobj(31).decompress(head, len(_SQLITE)) if packed else head).startswith(_SQLITE):
            return Database(path)
    return Archives([path]) if packed or path.endswith(".jsonl.gz") else HermesExport(path)
