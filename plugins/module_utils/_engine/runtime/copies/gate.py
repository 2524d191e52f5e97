"""Ask `copies/way_out.py` about the copies that are past their retention, and save from them what a hold covers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from ...copies import way_out
from ...copies.way_out import Stays
from ...model.enums import Removed
from ...model.errors import EngineError, Refusal
from ...model.sessions import Conversation, Sighting
from ...model.storage import Backup
from ...rules.space import rotation
from ...store.copies.kept import Contents, Kept
from ...store.db import connection as db
from ..job import OpenedJob
from . import catalog, last_copies

if TYPE_CHECKING:
    from .held_records import HeldRecords

T = TypeVar("T")


def why_it_stays(job: OpenedJob, copy: Kept) -> Stays | None:
    """While there is a hold or an archive is lost, the copy is opened and searched, unless it stays anyway.

    An archive is not, since its records go one by one, and never one that a hold covers.
    """
    reason = why_it_stays_anyway(job, copy)
    if reason or copy.kind == "archive":
        return reason
    held = held_only_in(job, copy) if job.has_holds else []
    if held is None:
        return Stays.UNREAD
    if held and not _can_archive(job, copy):
        return Stays.UNSAVED
    saved = {name for each in held for name in each.conversation.ids}
    return Stays.LAST if last_copies.is_last_copy(job, copy, saved) else None


def _can_archive(job: OpenedJob, copy: Kept) -> bool:
    try:
        job.places.require_archive_folder()
    except Refusal as refusal:
        job.warn(f"{copy.path} stays until its held sessions are in an archive: {refusal}")
        return False
    return True


def why_it_stays_anyway(job: OpenedJob, copy: Kept) -> Stays | None:
    """The reason, if there is one that needs no look inside the copy."""
    return way_out.why_it_stays(job.account, copy, job.is_clock_believed)


def held_only_in(job: OpenedJob, copy: Kept) -> list[Sighting] | None:
    """The held conversations that have a turn in no other place. None, with a warning, if the copy cannot be read."""
    if copy.path not in job.findings.searched:
        try:
            job.findings.searched[copy.path] = _search(
                job, copy, lambda _records, contents, found: [Sighting(each, contents.missing) for each in found]
            )
        except (db.Error, EngineError, OSError):
            job.findings.searched[copy.path] = None
            job.warn(
                f"{copy.path} cannot be read, and stays in case a hold covers it. Delete it if you can do without it."
            )
    return job.findings.searched[copy.path]


def save_the_held(job: OpenedJob, copy: Kept) -> None:
    """Call just before a copy is destroyed."""
    if job.has_holds and held_only_in(job, copy) != []:
        _search(job, copy, lambda records, contents, found: records.write(contents, found))
        job.findings.coverage = None


def _search(job: OpenedJob, copy: Kept, work: Callable[[HeldRecords, Contents, list[Conversation]], T]) -> T:
    from ...store.copies import databases
    from . import coverage
    from .held_records import HeldRecords

    with copy.opened() as contents:
        held = coverage.held_among(job, contents.sessions, contents.missing)
        records = HeldRecords(job, held)
        found = job.read(lambda it: [each for each, _turns in records.only_in(contents, databases.rows_only(it))])
        return work(records, contents, found)


def surplus_backups(job: OpenedJob, coming: Sequence[Backup] = (), reserve: int = 0) -> list[Backup]:
    """The store's backups that may go, oldest first. `coming` is one that will be there by then."""
    counted = [each for each in (*job.places.backups(), *coming) if not is_kept(job, each, superseded=bool(coming))]
    going = []
    for each in rotation.surplus(counted, job.settings, job.now, reserve):
        if job.allows(Removed.BACKUPS, [os.path.basename(each.path)]):
            reason = why_it_stays(job, catalog.of_backup(job.places, each))
            if reason is Stays.NOT_OURS:
                job.warn(
                    f"the old backups in {os.path.dirname(each.path)} stay, since they may belong to the store that "
                    "this one was copied from. If that store is gone, delete those that you can do without."
                )
            going += [] if reason else [each]
    return going[::-1]


def is_kept(job: OpenedJob, backup: Backup, superseded: bool = False) -> bool:
    """Such a backup stays whatever the limits say, and does not count toward them."""
    source = job.noted.restored_from
    is_source = source is not None and not superseded and os.path.basename(source) == os.path.basename(backup.path)
    copy = catalog.of_backup(job.places, backup)._replace(is_own=True)
    return is_source or way_out.why_it_stays(job.account, copy, is_clock_believed=True) is not None
