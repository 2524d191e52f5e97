"""Forget the store's own snapshots that are past `keep`, and let restic remove their data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.results import Details
from ...runtime.copies import gate, remote, remote_record
from ...runtime.job import Job
from ...runtime.writing.worksite import Worksite
from ...store.remote.faults import Fault, RemoteError
from ...store.remote.repository import Snapshot
from ..step import Stage, Step


def plan(job: Job) -> Iterator[Step]:
    """For a run that sends a snapshot first. A repository that has refused is asked again once a week."""
    there, record = remote.of(job), remote_record.current(job)
    weekly = abs(job.now - record.pruned) >= remote_record.PRUNE_EVERY
    if record.append_only and not weekly:
        return
    past = there.repository.past_keep(remote.own(job), there.settings.keep, job.copy_time)
    halves = [name for name, store in there.listing.halves.items() if store == job.identity.id]
    if (going := gate.surplus_snapshots(job, past)) or halves:
        yield Forget(going, halves, prune=weekly)


@dataclass(frozen=True)
class Forget(Step):
    stage = Stage.AFTER
    progress = "forget"
    rests_on_the_store = True
    going: Sequence[Snapshot]
    halves: Sequence[str]  # that a killed run left
    prune: bool

    def effects(self) -> Effects:
        return Effects(changed=True, details=Details(snapshots_forgotten=[each.id for each in self.going]))

    def apply(self, site: Worksite) -> None:
        job, record = site.job, remote_record.current(site.job)
        repository = remote.of(job).repository
        try:
            repository.forget([*(name for each in self.going for name in (each.id, each.rows)), *self.halves])
        except RemoteError as error:
            if error.fault is not Fault.DENIED:
                raise
            if not record.append_only:
                job.warn(f"{repository.name} is append-only, so old snapshots stay until its operator forgets them.")
            remote_record.update(job, append_only=True, pruned=job.now)
            return
        gone = {each.id for each in self.going}
        staying = {name: taken for name, taken in record.snapshots.items() if name not in gone}
        remote_record.update(job, snapshots=staying, append_only=False)
        site.did(self.effects())
        if self.prune:
            repository.prune()
            remote_record.update(job, pruned=job.now)
