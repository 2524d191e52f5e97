"""Give space back: merge the search index, vacuum, and shrink the WAL.

The ledger's `pending` list holds what is still owed after a delete, so that a later run finishes it.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..model import Json, WalState
from ..rules import strategy, urgency
from ..rules.strategy import BATCH_SECONDS, Disks, Load, Reclaim
from ..store import connection as db
from ..store import files, search, wal
from ..store.schema import SearchIndex
from ..store.writer import DiskFull, Overrun
from ..units import MIB
from .job import Job
from .worksite import Worksite

_FIRST_PAGES, _MOST_LIVE_PAGES, _IDLE_PAGES = 200, 4000, 8000


def note_pending(site: Worksite) -> None:
    site.job.ledger.add("pending", "vacuum", *(f"merge {index.name}" for index in site.writer.schema.indexes))


class _Pace:
    """How many pages one transaction may take on: short ones beside a holder, and never more than the disk has room for."""

    def __init__(self, site: Worksite, yielding: float = 1.0) -> None:
        """`yielding` is the pages asked for per page touched: a merge counts only those that survive it."""
        self.site, self.live, self.yielding = site, _FIRST_PAGES, yielding

    def pages(self) -> int:
        path = self.site.job.store.path
        room = int((files.free_space(path)[1] + files.size_of(path + "-wal")) * self.yielding / (4 * 4096))
        return max(1, min(room, self.live if self.site.writer.held else _IDLE_PAGES))

    def rest(self) -> None:
        writer = self.site.writer
        aim = min(BATCH_SECONDS, (writer.max_lock or 1) / 4)
        self.live = int(min(_MOST_LIVE_PAGES, max(2, self.live * min(2, aim / max(writer.last_lock, 1e-3)))))
        writer.rest()


def merge_indexes(site: Worksite, deleted_share: float) -> None:
    """Until its segments are merged, an index keeps the deleted words and the space that they take."""
    job, indexes = site.job, site.writer.schema.indexes
    for position, index in enumerate(indexes):
        job.progress("merge", position / len(indexes))
        _merge(site, index, _Pace(site, (1 - deleted_share) / 3))
    job.ledger.discard("pending", *(each for each in job.ledger.get("pending", ()) if each != "vacuum"))


def _merge(site: Worksite, index: SearchIndex, pace: _Pace) -> None:
    job = site.job
    owed, begun = f"merge {index.name}", f"merging {index.name}"
    pending = job.ledger.get("pending", ())
    if pending and owed not in pending and begun not in pending:
        return
    first, overruns = owed in pending or begun not in pending, 0
    if first:
        with site.writer.transaction() as connection:
            search.unsettle(connection, index)
    while True:
        try:
            with site.writer.transaction() as connection:
                worked = search.merge_step(connection, index, pace.pages(), first)
        except (Overrun, DiskFull) as error:
            overruns += 1
            if overruns > 8:
                raise
            if isinstance(error, DiskFull):
                pace.yielding /= 4
            pace.rest()
            continue
        job.outcome.changed = True
        if first and pending:
            job.ledger.update(pending=sorted({*job.ledger.get("pending"), begun} - {owed}))
        if not worked:
            job.ledger.discard("pending", begun)
            return
        first = False
        pace.rest()
        job.check_time()


def make_room(site: Worksite) -> None:
    """Give back what the WAL has grown to."""
    if site.writer.wal_mode:
        site.writer.shrink_wal()


def vacuum(site: Worksite, load: Load, planned: Reclaim, disks: Disks) -> None:
    """The method is chosen again now that the size that is left is known, and who holds the store."""
    job, writer = site.job, site.writer
    load = load._replace(pages=db.pages(writer.connection), share=0.0, fragmented=True)
    chosen = planned if planned.method == "incremental" else strategy.choose_reclaim(load, disks, replace(job.settings, vacuum="always"))
    job.outcome.warnings = [each for each in job.outcome.warnings if each != planned.why_not]
    job.progress("vacuum")
    if chosen.method == "full":
        chosen = _rewrite(site, load, chosen)
    if chosen.method == "incremental":
        release_pages(site)
    job.outcome.details["strategy"]["vacuum"] = chosen.method
    if chosen.why_not:
        job.warn(chosen.why_not)
    else:
        job.outcome.changed = True
        job.ledger.discard("pending", "vacuum")


def _rewrite(site: Worksite, load: Load, chosen: Reclaim) -> Reclaim:
    job, writer = site.job, site.writer
    writer.rest()
    with suppress(Overrun):
        writer.vacuum(job.settings.incremental_vacuum)
        job.ledger.update(slowness=1.0, needs_rewrite=False)
        return chosen
    # Remember it, or every run would make a backup and stall Hermes only to give up again.
    seconds = max(2 * writer.last_lock, chosen.lock_seconds)
    if load.held:
        job.ledger.update(slowness=load.slowness * seconds / max(chosen.lock_seconds, 1e-6))
    writer.rest()
    return Reclaim("incremental") if load.pages.incremental else Reclaim("skipped", 0.0, strategy.slow_vacuum(seconds, job.settings))


def release_pages(site: Worksite) -> None:
    writer, pace = site.writer, _Pace(site)
    total = db.pages(writer.connection).free
    for _step in range(total):  # a bound, since Hermes may free pages too
        writer.release_pages(pace.pages())
        free = db.pages(writer.connection).free
        if not free:
            return
        site.job.progress("vacuum", max(0.0, 1 - free / total))
        pace.rest()
        site.job.check_time()


def wal_is_worth_shrinking(job: Job, state: WalState) -> bool:
    """A running Hermes refills a few MB at once, so a small WAL is left to it."""
    if job.settings.vacuum == "never":
        return False
    asked = job.request.command == "vacuum" or job.settings.vacuum == "always"
    return state.size > (MIB if asked else urgency.NOTICE_BYTES)


def shrink_wal(site: Worksite) -> None:
    job, writer = site.job, site.writer
    if not writer.wal_mode:
        return
    job.progress("wal")
    before = files.size_of(job.store.path + "-wal")
    method, checkpoint = writer.shrink_wal()
    job.outcome.changed |= files.size_of(job.store.path + "-wal") < before
    job.outcome.details["wal"] = {
        "method": method,
        "busy": not checkpoint.complete,
        "frames": checkpoint.frames,
        "frames_checkpointed": checkpoint.copied,
    }
    if not checkpoint.complete:
        job.warn(
            f"the WAL could not be emptied ({max(0, checkpoint.copied)} of {max(0, checkpoint.frames)} frames checkpointed), because a read is open in "
            f"{writer.holders.describe()}. Run again later, or restart that process."
        )


def report_wal(job: Job, before: WalState) -> None:
    """Call with no connection open."""

    def figures(state: WalState) -> Json:
        return {"bytes": state.size, "active_frames": state.frames, "backfilled_frames": state.backfilled}

    if "wal" in job.outcome.details:
        after = wal.inspect(job.store.path)
        job.outcome.details["wal"].update(before=figures(before), after=figures(after), freed_bytes=max(0, before.size - after.size))
