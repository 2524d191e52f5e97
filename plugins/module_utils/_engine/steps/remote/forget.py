"""Forget the store's own snapshots that are past `keep`, and let restic remove their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.enums import BOOKKEEPING, WHOLE_RECORDS, Removed
from ...model.errors import EngineError
from ...model.results import Details
from ...model.units import some
from ...runtime import survey
from ...runtime.copies import catalog, coverage, gate
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...runtime.off_host import held_archives, remote, remote_record
from ...runtime.places import Folders
from ...runtime.writing.write_context import WriteContext
from ...store.archive import shelf
from ...store.copies.kept import Kept
from ...store.remote.contents import SnapshotContents
from ...store.remote.faults import RemoteError, RemoteFault
from ...store.remote.repository import RemoteSnapshot, halves_of
from ..step import Stage, Step


def plan(job: OpenedJob, shared_rows: str | None) -> Iterator[Step]:
    """For a run that sends a snapshot first. A repository that has refused is asked again once a week."""
    there, record = job.remote, remote_record.current(job)
    weekly = abs(job.now - record.pruned) >= remote_record.PRUNE_EVERY
    if there.listing.unread:
        job.warn(
            f"restic could not read every snapshot in {there.repository.name}, so none is forgotten. Run restic check."
        )
    if there.listing.unread or (record.append_only and not weekly):
        return
    past = there.repository.past_keep(remote.own(job), there.settings.keep, job.copy_time)
    halves = leftovers(job)
    if (going := _surplus(job, past)) or halves:
        yield Forget(going, halves, weekly, shared_rows)


def leftovers(job: OpenedJob) -> list[str]:
    """What killed runs left. Any other half may only seem to be alone: restic passes over what it cannot read."""
    listing, abandoned = job.remote.listing, remote_record.current(job).abandoned
    replaced = halves_of([each for each in listing.replaced if each.store == job.identity.id], listing.snapshots)
    return [*replaced, *(name for name, attempt in listing.halves.items() if {name, attempt}.intersection(abandoned))]


def _as_copy(job: OpenedJob, snapshot: RemoteSnapshot) -> Kept:
    return catalog.of_snapshot(job, SnapshotContents(job.remote.repository, snapshot))


def _surplus(job: OpenedJob, past_keep: Sequence[RemoteSnapshot]) -> list[RemoteSnapshot]:
    planned = [each for each in past_keep if job.allows(Removed.SNAPSHOTS, [each.id])]
    going = [each for each in planned if not gate.why_it_stays(job, _as_copy(job, each))]
    return _without_lost_archives(job, going) if going else []


def _without_lost_archives(job: OpenedJob, going: Sequence[RemoteSnapshot]) -> list[RemoteSnapshot]:
    """A snapshot stays if it has an archive that the host has lost. Of several, the newest does."""
    found, shelved = job.read(lambda connection: survey.read(job, connection)).snapshot, Archived(job)
    covered = coverage.of(job, found)
    held = covered.ids - covered.archived - found.sessions.keys()
    lacking, allowed = {(name, True) for name in shelved.lacking(found.sessions) | held}, []
    lacking.update((name, False) for name in shelved.lacking_parts())
    for each in going:
        snapshot = SnapshotContents(job.remote.repository, each)
        try:
            only_here = _archived(job.places, snapshot, shelved, lacking) if lacking else set()
        except (EngineError, OSError) as error:
            job.warn(f"{snapshot.name} cannot be read, and stays in case it is a last copy: {error}")
            continue
        if only_here:
            names = some(sorted({name for name, _is_whole in only_here}))
            job.warn(
                f"{snapshot.name} stays: it has {names}, which were archived, and which this host "
                "has lost. Bring them back with hermes_restore and ids, or let them go with "
                f"restic forget {each.id} {each.rows}."
            )
            lacking -= only_here
        else:
            allowed.append(each)
    return allowed


def _archived(
    places: Folders, snapshot: SnapshotContents, shelved: Archived, lacking: set[tuple[str, bool]]
) -> set[tuple[str, bool]]:
    """Those of `lacking` that the snapshot has. Each is a session, and whether its record is a whole one."""
    with ExitStack() as resources:
        fetched = remote.lost_archives(places, [snapshot], shelved.archives, resources)
        entries = (entry for archive in shelf.open_all(fetched)[0] for entry in archive.entries())
        with_text = (each for each in entries if each["record"] not in BOOKKEEPING)
        return lacking & {(name, each["record"] in WHOLE_RECORDS) for each in with_text for name in each["ids"]}


@dataclass(frozen=True)
class Forget(Step):
    stage = Stage.AFTER
    progress = "forget"
    rests_on_the_store = True
    going: Sequence[RemoteSnapshot]
    halves: Sequence[str]  # that a killed run left
    prune: bool
    in_use: str | None = None  # the rows that the new snapshot shares

    def effects(self) -> Effects:
        return Effects(changed=True, details=Details(snapshots_forgotten=[each.id for each in self.going]))

    def apply(self, site: WriteContext) -> None:
        job, record = site.job, remote_record.current(site.job)
        repository = job.remote.repository
        for each in self.going if job.has_holds else ():
            gate.save_the_held(job, _as_copy(job, each))
            held_archives.save(job, SnapshotContents(repository, each))
        ids = [name for name in (*halves_of(self.going, remote.own(job)), *self.halves) if name != self.in_use]
        remote_record.abandon(job, ids)
        try:
            repository.forget(ids)
        except RemoteError as error:
            if error.fault is not RemoteFault.DENIED:
                raise
            if not record.append_only:
                job.warn(f"{repository.name} is append-only, so old snapshots stay until its operator forgets them.")
            remote_record.update(job, append_only=True, pruned=job.now)
            return
        gone = {each.id for each in self.going}
        staying = {name: taken for name, taken in record.snapshots.items() if name not in gone}
        remote_record.update(job, snapshots=staying, append_only=False, abandoned=[])
        site.did(self.effects())
        if self.prune:
            repository.prune()
            remote_record.update(job, pruned=job.now)
