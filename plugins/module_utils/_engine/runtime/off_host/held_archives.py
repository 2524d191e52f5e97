"""Copy held records from a snapshot to the host, where they had expired before the hold was placed."""

from __future__ import annotations

from contextlib import ExitStack

from ...model.enums import BOOKKEEPING, RecordKind
from ...model.plain import Json
from ...store.archive import container, shelf
from ...store.archive.container import Archive
from ...store.remote.contents import SnapshotContents
from ..copies import archiver, catalog, coverage
from ..copies.archived import Archived
from ..job import OpenedJob
from . import remote

_PASSED_OVER = (*BOOKKEEPING, RecordKind.HELD)  # a hold's own record goes only when a newer one has its turns


def save(job: OpenedJob, snapshot: SnapshotContents) -> None:
    """Call just before the snapshot is forgotten. Each record keeps its run and its date."""
    shelved = Archived(job)
    here = {_key(each.archive, each.entry) for each in shelved}
    with ExitStack() as resources:
        for archive in shelf.open_all(remote.lost_archives(job.places, [snapshot], shelved.archives, resources))[0]:
            lacking = [each for each in archive.entries() if each["record"] not in _PASSED_OVER]
            lacking = [each for each in lacking if _key(archive, each) not in here]
            held = _held_in(job, archive) if lacking else set()
            if wanted := [each for each in lacking if not held.isdisjoint(each["ids"])]:
                _write(job, archive, wanted)


def _key(archive: Archive, entry: Json) -> tuple[str, ...]:
    return archive.run, entry["record"], *entry["ids"]


def _held_in(job: OpenedJob, archive: Archive) -> set[str]:
    with catalog.of_archive(job.places, archive).opened() as contents:
        return coverage.held_among(job, contents.sessions, contents.missing)


def _write(job: OpenedJob, source: Archive, entries: list[Json]) -> None:
    job.places.require_present(job.places.new_archives)
    header = {**source.header, "owner": job.identity.id, "was_cut": True}
    with container.writing(archiver.new_path(job, source.run), header) as output:
        for entry in entries:
            output.copy(source, entry)
    job.findings.coverage = None
