"""The one gate that a copy passes before it is destroyed for its age, or to make room."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...model.enums import Removed
from ...model.errors import EngineError
from ...model.storage import Backup
from ...model.units import some
from ...rules.space import rotation
from ...store.db import connection as db
from ..job import Job

if TYPE_CHECKING:
    from ...model.sessions import Snapshot
    from ...store.hermes.clutter import Item
    from ...store.remote.repository import Snapshot as RemoteSnapshot


def is_open(job: Job) -> bool:
    """After the clock has jumped, no age can be trusted."""
    return job.memory.clock_doubted is None


def surplus_backups(job: Job, coming: Sequence[Backup] = (), reserve: int = 0) -> list[Backup]:
    """The store's backups that may go, oldest first. `coming` is one that will be there by then."""
    if not is_open(job):
        return []
    free = [each for each in job.places.backups() if not is_kept(job, each, superseded=bool(coming))]
    going = rotation.surplus([*free, *coming], job.settings, job.now, reserve)
    going = [each for each in going if job.allows(Removed.BACKUPS, [os.path.basename(each.path)])]
    if going and any(rule.hold for rule in job.settings.retention):
        going = _sparing_the_held(job, going)
    return going[::-1]


def surplus_of_hermes(job: Job, snapshot: Snapshot, due: Sequence[Item], staying: Sequence[Item]) -> list[Item]:
    """Those of Hermes's own copies of the store that are due and may go."""
    from . import hermes_copies

    return hermes_copies.surplus(job, snapshot, due, staying)


def surplus_snapshots(job: Job, past_keep: Sequence[RemoteSnapshot]) -> list[RemoteSnapshot]:
    """Those of the store's snapshots in its remote that may be forgotten."""
    from . import last_snapshots

    before_a_loss = job.memory.loss.get("snapshots", ()) if job.memory.loss else ()
    going = [each for each in past_keep if each.id not in before_a_loss] if is_open(job) else []
    going = [each for each in going if job.allows(Removed.SNAPSHOTS, [each.id])]
    return last_snapshots.surplus(job, going) if going else []


def is_kept(job: Job, backup: Backup, superseded: bool = False) -> bool:
    """Such a backup stays whatever the limits say, and does not count toward them."""
    loss, source = job.memory.loss, job.memory.restored_from
    is_source = source is not None and not superseded and os.path.basename(source) == os.path.basename(backup.path)
    return is_source or (loss is not None and backup.sequence <= loss["sequence"])


def _sparing_the_held(job: Job, going: list[Backup]) -> list[Backup]:
    """`going` is newest first, so of several that have a held session the newest stays."""
    from .. import survey
    from . import coverage

    found = job.read(lambda connection: survey.take(job, connection))
    safe = {*found.snapshot.sessions, *coverage.of(job, found.snapshot).archived}
    staying, allowed = [each for each in job.places.backups() if each not in going], []
    for backup in going:
        try:
            only_here = coverage.held_in_backup(job, backup) - safe
        except (db.Error, EngineError, OSError):
            job.warn(
                f"{backup.path} cannot be read, and stays in case a hold covers it. Delete it if you can do without it."
            )
            continue
        while only_here and staying:
            with suppress(db.Error, EngineError, OSError):
                safe |= coverage.held_in_backup(job, staying.pop())
            only_here -= safe
        if only_here:
            job.warn(
                f"{backup.path} stays: it is the last copy of the held sessions {some(sorted(only_here))}. "
                "Bring them back with hermes_restore and ids."
            )
            safe |= only_here
        else:
            allowed.append(backup)
    return allowed
