"""What runs remember of a store's remotes. Facts, erasure and the gate need no password for it."""

from __future__ import annotations

from typing import Any

from ...config.cron import read_cron
from ...config.remote import PERIODS, Keep
from ...model.memory import RemoteRecord
from ...model.results import Holding
from ...model.units import DAY, duration_text, iso
from ...store.backup import snapshot
from ..job import Job
from ..upkeep import installed

PRUNE_EVERY = CHECK_EVERY = 7 * DAY


def records(job: Job) -> dict[str, RemoteRecord]:
    return {
        name: RemoteRecord(**{key: value for key, value in noted.items() if key in RemoteRecord._fields})
        for name, noted in job.memory.remotes.items()
    }


def current(job: Job) -> RemoteRecord:
    return records(job).get(job.settings.remote.name if job.settings.remote else "", RemoteRecord())


def update(job: Job, **changes: Any) -> None:
    """Of the remote that is set. Like all memory, it reaches the disk only in a real run."""
    if remote := job.settings.remote:
        job.memory.remotes = {**job.memory.remotes, remote.name: current(job)._replace(**changes)._asdict()}


def retire_others(job: Job) -> None:
    """A remote that the policy no longer names is not late, and still holds what it was sent."""
    name = job.settings.remote and job.settings.remote.name
    job.memory.remotes = {key: {**noted, "in_use": key == name} for key, noted in job.memory.remotes.items()}


def own_snapshots(job: Job) -> set[str]:
    return {name for record in records(job).values() if record.in_use for name in record.snapshots}


def in_use(job: Job) -> RemoteRecord | None:
    return next((each for each in records(job).values() if each.in_use), None)


def lateness(job: Job) -> str | None:
    """Without backup_every, only failures make it late."""
    record, every = in_use(job), job.settings.backup_every
    if not record or not (record.error or every is not None):
        return None
    newest = max(record.snapshots.values(), default=None)
    if newest and (
        job.now - newest < 2 * (every or DAY)
        or (not record.error and record.source == snapshot.source_signature(job.store))
    ):
        return None
    state = f"the newest snapshot in the remote is from {iso(newest)}" if newest else "the remote has no snapshot"
    advice = f"backup_every is {duration_text(every)}. Run maintain.yml, and schedule it at least that often."
    return f"{state}, and {record.error or advice}"


def holdings(job: Job, began: float, ended: float) -> list[Holding]:
    """The remotes with a snapshot from the time in which some text was in the store or its archives."""
    found = []
    for name, record in records(job).items():
        ours, theirs = (
            [each for each in times.values() if began <= each <= ended]
            for times in (record.snapshots, record.inherited)
        )
        if ours or theirs:
            for_ever = theirs or record.append_only or not record.in_use
            found.append(Holding(name, None if for_ever else iso(max(ours) + _longest_stay(job, Keep(*record.keep)))))
    return found


def end_of_next(job: Job, keep: Keep) -> str | None:
    """Until when a snapshot that is sent now can stay."""
    return None if current(job).append_only else iso(job.copy_time + _longest_stay(job, keep))


def _longest_stay(job: Job, keep: Keep) -> float:
    """restic counts the days, weeks and months that have a snapshot, so under a slower schedule they stay longer."""
    schedule, gap = installed.schedule(job.store), 0.0
    if schedule:
        cron, moment = read_cron(schedule["time"]), job.now
        for _firing in range(12):
            following = cron.next_after(moment) or moment
            gap, moment = max(gap, following - moment), following
    return max(count * max(period, gap) for count, period in zip(keep, PERIODS)) + max(PRUNE_EVERY, gap)
