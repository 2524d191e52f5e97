"""A store's snapshots in its remote, as one run sees them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from ...model.enums import RecordKind
from ...model.errors import InputError
from ...model.units import iso
from ...store.archive import shelf
from ...store.archive.container import Archive
from ...store.copies.kept import Contents
from ...store.remote.contents import SnapshotContents
from ...store.remote.faults import RemoteError
from ...store.remote.repository import RemoteSnapshot
from ...store.tables.rows import Row
from ..copies.archived import Listed
from ..job import OpenedJob
from ..places import Folders, Places
from . import remote_record


def own(job: OpenedJob) -> list[RemoteSnapshot]:
    return [each for each in job.remote.listing.snapshots if each.store == job.identity.id]


def _of_sources(job: OpenedJob) -> list[RemoteSnapshot]:
    return [each for each in job.remote.listing.snapshots if each.store in job.identity.inherited]


def inherited(job: OpenedJob) -> list[RemoteSnapshot]:
    """Those that other stores had sent before this one was rebuilt from them. It reads them, and never forgets them."""
    return [each for each in _of_sources(job) if job.noted.is_past(each.store, each.sequence)]


def inherited_in_reach(job: OpenedJob) -> list[SnapshotContents]:
    try:
        return [SnapshotContents(job.remote.repository, each) for each in inherited(job)]
    except RemoteError:  # whatever else the run wants of the remote says so
        return []


def of_kin(job: OpenedJob) -> list[RemoteSnapshot]:
    """What other stores with the same past have sent since they parted from this one, by a rebuild, move or clone."""
    ours = {each.id for each in (*own(job), *inherited(job))}
    line = {job.identity.id, *job.identity.inherited, *job.noted.cloned_from}
    return [each for each in job.remote.listing.snapshots if each.id not in ours and each.line & line]


def readable(job: OpenedJob) -> list[SnapshotContents]:
    """Newest first. With `at`, only the one that it means, which a source may have sent after the rebuild."""
    remote, at = job.remote, job.settings.at
    remote.require_there()
    found = [*own(job), *(inherited(job) if at is None else _of_sources(job))]
    if remote.listing.newer:
        job.warn(
            f"{remote.repository.name} has snapshots of a newer release, which are not read. Upgrade the collection."
        )
    if at is not None:
        earlier = [each for each in found if each.taken <= at]
        if found and not earlier:
            raise InputError(
                f"at: no snapshot is as old as {iso(at)}",
                f"The oldest is from {iso(min(each.taken for each in found))}",
            )
        found = earlier[:1]
    return [SnapshotContents(remote.repository, each) for each in found]


def searched(job: OpenedJob) -> list[SnapshotContents]:
    """For a search that goes on without the remote if it must, and says so."""
    try:
        return readable(job) if job.settings.remote or job.settings.at else []
    except RemoteError as error:
        if job.settings.at:
            raise
        job.warn(f"the remote was not searched: {error}")
        return []


@contextmanager
def opened(places: Places, snapshot: SnapshotContents) -> Iterator[Contents]:
    """Open a snapshot's rows, together with the conversations in archives that only it has."""
    with ExitStack() as resources:
        rows = resources.enter_context(snapshot.opened(places.temp))
        fetched = shelf.open_all(lost_archives(places, [snapshot], places.archives()[0], resources))[0]
        known, records, missing = dict(rows.sessions), dict[str, Listed](), rows.missing
        for each in (Listed(archive, entry) for archive in fetched for entry in archive.entries()):
            if each.entry["record"] == RecordKind.CONVERSATION and known.keys().isdisjoint(each.entry["ids"]):
                known.update((member.id, member) for member in each.conversation.members)
                records.update(dict.fromkeys(each.entry["ids"], each))
                missing |= each.missing

        def read(ids: list[str]) -> Iterator[Row]:
            yield from rows.read([name for name in ids if name not in records])
            for archive, entry in {id(records[name]): records[name] for name in ids if name in records}.values():
                yield from archive.rows(entry)

        yield Contents(known, read, missing)


def lost_archives(
    places: Folders, snapshots: Iterable[SnapshotContents], here: Iterable[Archive], resources: ExitStack
) -> dict[str, str]:
    """Fetch the archives that are not whole among those `here`. Returns the snapshot of each path.

    If one had already lost records when a snapshot was sent, it is taken from earlier snapshots too.
    """
    folder, have, fetched = resources.enter_context(places.scratch()), _whole(here), {}
    for snapshot in snapshots:
        wanted = {path for path in snapshot.manifest.archives if os.path.basename(path) not in have}
        saved = snapshot.copy_archives(wanted, os.path.join(folder, snapshot.snapshot.id))
        fetched.update(dict.fromkeys(saved, snapshot.name))
        have |= _whole(shelf.open_all(saved)[0])
    return fetched


def _whole(archives: Iterable[Archive]) -> set[str]:
    return {os.path.basename(each.path) for each in archives if not each.header.get("was_cut")}


def note_snapshots(job: OpenedJob) -> None:
    remote_record.update(
        job,
        snapshots={each.id: each.taken for each in own(job)},
        sequences={each.id: each.sequence for each in own(job)},
    )
    note_those_of_others(job)


def note_those_of_others(job: OpenedJob) -> None:
    remote_record.update(job, inherited={each.id: each.taken for each in (*inherited(job), *of_kin(job))})
