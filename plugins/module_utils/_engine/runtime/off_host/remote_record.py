"""What runs remember of a store's remotes. Facts, erasure and the gate need no password for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...config.cron import read_cron
from ...config.remote import PERIODS, Keep
from ...model.results import Holding
from ...model.units import DAY, duration_text, iso
from ...store.backup import snapshot
from ..job import Job, OpenedJob
from ..upkeep import installed

PRUNE_EVERY = CHECK_EVERY = 7 * DAY


class RemoteRecord(NamedTuple):
    in_use: bool = True
    snapshots: dict[str, float] = {}  # when each was taken
    sequences: dict[str, int] = {}  # of those. A snapshot keeps its number when an erase or a copy gives it a new id
    inherited: dict[str, float] = {}  # those of other stores with the same past. It never forgets them
    keep: Sequence[int] = ()
    source: Any = None  # the store's signature at the newest
    error: str | None = None  # of the last run
    pruned: float = 0.0  # when that was last done, or refused
    abandoned: Sequence[str] = ()  # the ids or `attempt` tags of halves that a killed run may have left
    checked: float = 0.0  # when restic last found the repository sound
    append_only: bool = False
    mount: str | None = None  # the mount point of a repository that is a folder
    databases: dict[str, Any] = {}  # the agent's others, each with its signature when it was last found sound, or []
    is_scope_open: bool = True  # snapshots have only the sessions, and nobody has chosen that


def records(job: OpenedJob) -> dict[str, RemoteRecord]:
    return {
        name: RemoteRecord(
            **{key: value for key, value in noted.items() if key in RemoteRecord._fields and value is not None}
        )
        for name, noted in job.noted.remotes.items()
    }


def current(job: OpenedJob) -> RemoteRecord:
    return records(job).get(job.settings.remote.name if job.settings.remote else "", RemoteRecord())


def update(job: OpenedJob, **changes: Any) -> None:
    """Of the remote that is set. It goes into the log with the next event."""
    if remote := job.settings.remote:
        job.opened.note_later(remotes={**job.noted.remotes, remote.name: current(job)._replace(**changes)._asdict()})


def abandon(job: OpenedJob, names: Sequence[str]) -> None:
    """Log which halves a kill would leave behind from here on."""
    update(job, abandoned=names)
    job.opened.note()


def retire_others(job: OpenedJob) -> None:
    """A remote that the policy no longer names is not late, and still holds what it was sent."""
    name = job.settings.remote and job.settings.remote.name
    job.opened.note_later(remotes={key: {**noted, "in_use": key == name} for key, noted in job.noted.remotes.items()})


def own_snapshots(job: OpenedJob) -> dict[str, int]:
    """The sequence of each snapshot, by id. For one that release 1.1.0 sent, it is 0 until a run has listed it."""
    used = (record for record in records(job).values() if record.in_use)
    return {name: record.sequences.get(name, 0) for record in used for name in record.snapshots}


def in_use(job: OpenedJob) -> RemoteRecord | None:
    return next((each for each in records(job).values() if each.in_use), None)


def lateness(job: OpenedJob) -> str | None:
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


def holdings(job: OpenedJob, began: float, ended: float) -> list[Holding]:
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


def end_of_next(job: OpenedJob, keep: Keep) -> str | None:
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
