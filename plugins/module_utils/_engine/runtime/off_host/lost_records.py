"""The archive records that a snapshot has and the host lacks, because they have expired or their archive is lost."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack

from ...model.enums import BOOKKEEPING, RecordKind
from ...store.archive import container, shelf
from ...store.archive.container import Archive
from ...store.remote.contents import SnapshotContents
from ..copies import archiver, catalog, coverage
from ..copies.archived import Archived, Listed
from ..job import OpenedJob
from . import remote

Key = tuple[object, ...]


def note_archives(job: OpenedJob) -> None:
    """Note which archives the next snapshot takes, and whether one of the last snapshot's has been lost.

    If no run has noted that yet, any earlier snapshot may have a lost one.
    """
    here = frozenset(os.path.basename(each.path) for each in Archived(job).readable())
    if job.noted.archives_lost_at is None or not job.noted.sent_archives <= here:
        job.opened.note_later(archives_lost_at=max([job.noted.sequence, *(each.sequence for each in remote.own(job))]))
    job.opened.note_later(sent_archives=here)


def still_needed(job: OpenedJob, snapshot: SnapshotContents) -> dict[Key, list[str]]:
    """The sessions of each lost record that has not expired, and that no erase or restore has made needless."""
    if not _may_have_lost_ones(job, snapshot):
        return {}
    restored, erased = job.account.restored_at, job.erasures

    def is_needed(record: Listed) -> bool:
        archive, entry = record
        is_back = all(restored.get(name, -1) >= archive.sequence for name in entry["ids"])
        is_released = entry["record"] == RecordKind.HELD  # only records that no hold covers get here
        has_expired = (entry["keep_until"] or math.inf) <= job.now
        return not (is_back or is_released or has_expired or erased.keeps_out(record.conversation))

    with ExitStack() as resources:
        return {
            _key(each): each.entry["ids"]
            for _archive, _held, others in _lacking(job, snapshot, resources)
            for each in filter(is_needed, others)
        }


def save_the_held(job: OpenedJob, snapshot: SnapshotContents) -> None:
    """Copy the held records to the host, before the snapshot is forgotten. Each keeps its run and its date."""
    # Unless an archive was lost, a hold's own record is absent only because a newer one has its turns.
    may_be_lost = _may_have_lost_ones(job, snapshot)
    with ExitStack() as resources:
        for archive, held, _others in _lacking(job, snapshot, resources):
            if wanted := [each for each in held if may_be_lost or each.entry["record"] != RecordKind.HELD]:
                job.places.require_archive_folder()
                header = {**archive.header, "owner": job.identity.id, "was_cut": True}
                with container.writing(archiver.new_path(job, archive.run), header) as output:
                    for each in wanted:
                        output.copy(archive, each.entry)
                job.findings.coverage = None


def _may_have_lost_ones(job: OpenedJob, snapshot: SnapshotContents) -> bool:
    return snapshot.snapshot.sequence <= (job.noted.archives_lost_at or 0)


def _key(record: Listed) -> Key:
    return record.archive.run, record.entry["record"], record.entry.get("key"), *record.entry["ids"]


def _lacking(
    job: OpenedJob, snapshot: SnapshotContents, resources: ExitStack
) -> Iterator[tuple[Archive, list[Listed], list[Listed]]]:
    """Fetch each archive that is not whole here, with the records that the host lacks: the held, and the rest."""
    shelved = Archived(job)
    here = set(map(_key, shelved))
    for archive in shelf.open_all(remote.lost_archives(job.places, [snapshot], shelved.archives, resources))[0]:
        listed = (Listed(archive, entry) for entry in archive.entries() if entry["record"] not in BOOKKEEPING)
        lacking = [each for each in listed if _key(each) not in here]
        ids = _held_in(job, archive) if lacking and job.has_holds else set()
        held = [each for each in lacking if not ids.isdisjoint(each.entry["ids"])]
        others = [each for each in lacking if ids.isdisjoint(each.entry["ids"])]
        yield archive, held, others


def _held_in(job: OpenedJob, archive: Archive) -> set[str]:
    with catalog.of_archive(job.places, archive).opened() as contents:
        return coverage.held_among(job, contents.sessions, contents.missing)
