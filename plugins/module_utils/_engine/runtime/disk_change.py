"""On a file system that copies on write, a file can shrink and the disk get nothing back. So ask the disk."""

from __future__ import annotations

import os

from ..model.storage import Store
from ..model.units import MIB, size_text
from ..store.system import files, mounts
from .job import Job

_NOISE = 2 * MIB  # of the file system's own records


def before(store: Store) -> int | None:
    """The bytes in use, where they have to be measured."""
    mount = mounts.of(store.path)
    return _used(store) if mount and mount.kind in mounts.COPY_ON_WRITE and files.size_of(store.path) else None


def _used(store: Store) -> int:
    os.sync()
    return files.used_space(store.path)


def elsewhere(job: Job) -> int:
    """The part of the run's change in disk use that is not on the store's disk."""
    outcome = job.outcome
    written = {"backup": outcome.backup_bytes, "archive": outcome.archive_bytes}
    changes = {place: change for place, size in written.items() if (change := size - outcome.removed_bytes[place])}
    disks = job.places.disks() if changes else {}
    return sum(change for place, change in changes.items() if disks[place].device != disks["store"].device)


def after(job: Job, used_before: int | None) -> None:
    outcome = job.outcome
    if used_before is None or not outcome.changed:
        return
    freed, kept = outcome.freed_bytes, _used(job.store) - used_before - (outcome.net_bytes - elsewhere(job))
    if kept > _NOISE:
        outcome.not_given_back = kept
    if min(freed, kept) > _NOISE:
        job.warn(
            f"the store shrank, but its file system has not given {size_text(min(freed, kept))} of that back. "
            "Remove its snapshots and other copies that share the store's blocks, "
            "or on Btrfs run `btrfs filesystem defragment` on state.db."
        )
