"""Forget the store's own snapshots that are past `keep`, and let restic remove their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...model.effects import Effects
from ...model.enums import Removed
from ...model.errors import EngineError
from ...model.results import Details
from ...model.units import iso, some
from ...runtime.copies import catalog, gate
from ...runtime.job import OpenedJob
from ...runtime.off_host import lost_records, remote, remote_record
from ...runtime.writing.write_context import WriteContext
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
    going = _surplus(job, past)
    if going and job.has_holds:
        yield SaveTheHeld(going)
    if going or halves:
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
    due = [each for each in planned if not gate.why_it_stays_anyway(job, _as_copy(job, each))]
    return [each for each in _without_lost_archives(job, due) if not gate.why_it_stays(job, _as_copy(job, each))]


def _without_lost_archives(job: OpenedJob, going: Sequence[RemoteSnapshot]) -> list[RemoteSnapshot]:
    """A snapshot stays if it has an archive that the host has lost. Of several, the newest does."""
    allowed, kept = [], set[lost_records.Key]()
    for each in going:
        snapshot = SnapshotContents(job.remote.repository, each)
        try:
            needed = lost_records.still_needed(job, snapshot)
        except (EngineError, OSError) as error:
            job.warn(f"{snapshot.name} cannot be read, and stays in case it is a last copy: {error}")
            continue
        if only_here := needed.keys() - kept:
            names = some(sorted({name for key in only_here for name in needed[key]}))
            job.warn(
                f"{snapshot.name} stays: it has {names}, which were archived, and which this host "
                "has lost. Bring them back with hermes_restore and ids, or let them go with "
                f"restic forget {each.id} {each.rows}. If Hermes has used an id again, rebuild into another home "
                f"and restore it there, both with at: {iso(each.taken + 1)}."
            )
            kept |= only_here
            job.findings.in_kept_snapshots |= {(str(key[0]), name) for key in only_here for name in needed[key]}
        else:
            allowed.append(each)
    return allowed


@dataclass(frozen=True)
class SaveTheHeld(Step):
    """Copy the held turns that only these snapshots have to the host, so that the next snapshot includes them."""

    stage = Stage.BEFORE
    going: Sequence[RemoteSnapshot]

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        job = site.job
        for each in self.going:
            copy = _as_copy(job, each)
            try:
                gate.save_the_held(job, copy)
                lost_records.save_the_held(job, SnapshotContents(job.remote.repository, each))
            except (EngineError, OSError) as error:  # the new snapshot is still sent
                job.findings.searched[copy.path] = None
                job.warn(f"{copy.path} stays, because its held text was not copied to this host: {error}")
        lost_records.note_archives(job)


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
        going = [each for each in self.going if not gate.why_it_stays(job, _as_copy(job, each))]
        if not (going or self.halves):
            return
        ids = [name for name in (*halves_of(going, remote.own(job)), *self.halves) if name != self.in_use]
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
        gone = {each.id for each in going}
        staying = {name: taken for name, taken in record.snapshots.items() if name not in gone}
        remote_record.update(job, snapshots=staying, append_only=False, abandoned=[])
        site.did(replace(self, going=going).effects())
        if self.prune:
            repository.prune()
            remote_record.update(job, pruned=job.now)
