"""How to delete and how to give space back, from the share that goes, the holders and the free space."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ...config.options import Settings
from ...model.enums import DeleteMethod, VacuumMethod
from ...model.errors import Refusal
from ...model.results import Counts
from ...model.storage import Pages, WalState
from ...model.units import MIB, duration_text, size_text
from .rotation import BackupPlan

# Seconds of write lock per GB, from `make bench` with a margin. A slower host overruns once and falls back.
_REINDEX_KEPT, _DROP_ALL, _VACUUM_KEPT = 55.0, 2.0, 8.0
_UNINDEX_GOING = 250.0  # per GB of rows that are deleted with the triggers firing
_PER_SESSION, _PER_MESSAGE = 140e-6, 15e-6  # seconds for each that goes, however small
BATCH_SECONDS = 0.2
_IDLE_BATCH_BYTES = 16 * MIB
_BRIEF_LOCK = 1.0  # the seconds that Hermes is asked to wait for a gain that another way nearly matches
_LOCK_SHARE = 0.7  # plan within this share of max_lock

_REBUILD_FROM = 0.4  # the share deleted from which indexing the survivors beats unindexing the rest
_WORTH_A_REWRITE = 0.2
_WORTH_A_MERGE = 0.1  # the share of the search index that is dead
SLICE_BYTES = 32 * MIB
DISK_PER_BYTE = 10  # of text, at most: the rows, two more copies in an inline index, and the index entries
WORKING_ROOM = 12 * MIB  # for any transaction and its checkpoint: FTS5 merges a few MB in the course of a small one
_LEAST_WAL = MIB // 4
CANNOT_PUNCH = "This file system cannot punch holes, so only a VACUUM gives free pages back."
MEANWHILE = "Hermes reuses the freed pages meanwhile."
_SETTING_FOR = {"backup": "backup_dir (or backup: false)", "archive": "archive_dir", "temp": "temp_dir"}


class Disk(NamedTuple):
    device: int
    free: int  # above the reserve


Disks = Mapping[str, Disk]
"""By place: store, backup, archive and temp."""


class Load(NamedTuple):
    """What a run has to get through."""

    pages: Pages
    held: bool
    share: float = 0.0  # of the rows' bytes that go
    root_pages: int = 0  # every table and index keeps one, however empty
    deletes: bool = False
    table_bytes: int = 0  # of the pages that deleting the rows rewrites
    can_rebuild: bool = False
    unreclaimed: bool = False  # rows went, now or earlier, and their space has not been given back
    fragmented: bool = False
    has_remains: bool = False  # deleted text may linger in pages that are in use, and only a rewrite removes it
    backup_bytes: int = 0
    archive_bytes: int = 0
    slowness: float = 1.0  # how much slower than expected this store's last VACUUM was
    going: Counts = Counts()
    going_bytes: int = 0
    dead_share: float = 0.0  # of the search index, from earlier runs
    given_back: int = 0  # bytes of the free pages that punching has dealt with
    can_punch: bool = False  # on this file system
    holes: int = 0  # bytes, which a checkpoint may have to fill

    @property
    def kept_bytes(self) -> int:
        used = self.pages.used_bytes
        return int(used - max(0, used - self.root_pages * self.pages.size) * self.share)


class Reclaim(NamedTuple):
    method: VacuumMethod = VacuumMethod.NONE
    lock_seconds: float = 0.0
    why_not: str | None = None


class Strategy(NamedTuple):
    method: DeleteMethod = DeleteMethod.NONE
    lock_seconds: float = 0.0
    slice_bytes: int = SLICE_BYTES


class Method(NamedTuple):
    """How a run goes about its writing."""

    load: Load
    wal: WalState  # before the run
    reclaim: Reclaim
    merge: bool  # the search index
    rewrites: bool  # rows or pages change
    shrink_wal: bool
    delete: Strategy = Strategy()
    backup: BackupPlan | None = None
    borrows: bool = False  # from the disk's reserve

    @property
    def writes(self) -> bool:
        return self.rewrites or self.shrink_wal


def choose_delete(load: Load, disks: Disks, settings: Settings) -> Strategy:
    """Raises Refusal when not even the thriftiest way has room."""
    nets = {"backup": load.backup_bytes, "archive": load.archive_bytes}
    if load.deletes and load.can_rebuild and load.share >= _REBUILD_FROM:
        seconds = (load.kept_bytes * _REINDEX_KEPT + load.pages.used_bytes * _DROP_ALL) / 1e9 + _row_seconds(load)
        journal = 2 * (load.kept_bytes * 1.2 + load.table_bytes)  # the writer keeps as much again for a checkpoint
        if _fits_lock(seconds, load, settings) and not _shortage(
            {**nets, "store": journal, "temp": load.kept_bytes / 2}, disks
        ):
            return Strategy(DeleteMethod.REBUILD, seconds)
    wal = min(_LEAST_WAL, load.pages.total_bytes)
    shortage = _shortage({**nets, "store": wal}, disks)
    pays_its_way = (
        load.deletes
        and load.pages.incremental
        and settings.vacuum != "never"
        and disks["archive"].device == disks["store"].device
    )
    if shortage and (
        not pays_its_way or _shortage({**nets, "archive": min(load.archive_bytes, MIB), "store": wal}, disks)
    ):
        raise Refusal(*shortage)
    left = disks["store"].free - sum(
        need for place, need in nets.items() if disks[place].device == disks["store"].device
    )
    slice_bytes = min(SLICE_BYTES, max(left, wal) // (2 * DISK_PER_BYTE))
    method, seconds = (
        (DeleteMethod.BATCHES, _batch_seconds(load, slice_bytes)) if load.deletes else (DeleteMethod.NONE, 0.0)
    )
    return Strategy(method, seconds, slice_bytes)


def _row_seconds(load: Load) -> float:
    return load.going.sessions * _PER_SESSION + load.going.messages * _PER_MESSAGE


def _batch_seconds(load: Load, slice_bytes: int) -> float:
    """Beside a holder a batch is cut to its time, and otherwise to its bytes."""
    if load.held:
        return BATCH_SECONDS
    whole = load.going_bytes * _UNINDEX_GOING / 1e9 + _row_seconds(load)
    return max(BATCH_SECONDS, whole * min(1, min(slice_bytes, _IDLE_BATCH_BYTES) / max(1, load.going_bytes)))


def ends_with_more_room(load: Load, disks: Disks, settings: Settings) -> bool:
    """Whether the run gives the store's disk at least as much as its copies take."""
    copies = {"backup": load.backup_bytes, "archive": load.archive_bytes}
    taken = sum(size for place, size in copies.items() if disks[place].device == disks["store"].device)
    return settings.vacuum != "never" and max(0, load.pages.total_bytes - load.kept_bytes - load.given_back) >= taken


def is_bloated(pages: Pages, given_back: int = 0) -> bool:
    """Whether the free pages alone, with nothing deleted, are a reason to vacuum."""
    return pages.free_bytes - given_back >= max(MIB, (pages.total_bytes - given_back) * _WORTH_A_REWRITE)


def merge_pays(load: Load, disks: Disks) -> bool:
    """A merge costs the size of the index, however little is dead. On a short disk even a little is worth it."""
    dead = load.share + load.dead_share
    return dead >= _WORTH_A_MERGE or dead * load.pages.used_bytes > disks["store"].free * _WORTH_A_MERGE


def choose_reclaim(load: Load, disks: Disks, settings: Settings) -> Reclaim:
    pages = load.pages
    gain = pages.total_bytes - load.kept_bytes
    much = gain - load.given_back >= (pages.total_bytes - load.given_back) * _WORTH_A_REWRITE
    much = much or load.share >= _REBUILD_FROM  # a rebuild does not zero the pages that it frees
    forced = settings.vacuum == "always" and (gain > 0 or load.fragmented)
    if settings.vacuum == "never" or not (load.unreclaimed or forced or is_bloated(pages, load.given_back)):
        return Reclaim()
    seconds = load.kept_bytes * _VACUUM_KEPT * load.slowness / 1e9
    why_not = _against_vacuum(seconds, load, disks, settings)
    if why_not:
        return without_a_rewrite(load, settings, why_not)
    # The other ways free whole pages only, so after a large delete a rewrite gives back more.
    much = much and not (load.held and seconds > _BRIEF_LOCK and load.share < _REBUILD_FROM)
    if much or forced or load.has_remains or not (pages.incremental or (settings.punch_holes and load.can_punch)):
        return Reclaim(VacuumMethod.FULL, seconds)
    return Reclaim(VacuumMethod.INCREMENTAL if pages.incremental else VacuumMethod.PUNCH, BATCH_SECONDS)


def without_a_rewrite(load: Load, settings: Settings, why_not: str) -> Reclaim:
    """`why_not` is what stands against a VACUUM."""
    if load.pages.incremental:
        return Reclaim(VacuumMethod.INCREMENTAL, BATCH_SECONDS)
    if settings.punch_holes and not load.can_punch:
        return Reclaim(VacuumMethod.SKIPPED, 0.0, f"{why_not} {CANNOT_PUNCH}")
    only_the_rewrite_is_owed = load.has_remains or settings.vacuum == "always"
    if settings.punch_holes and (
        load.share or load.pages.free_bytes - load.given_back >= MIB or not only_the_rewrite_is_owed
    ):
        return Reclaim(VacuumMethod.PUNCH, BATCH_SECONDS)
    return Reclaim(VacuumMethod.SKIPPED, 0.0, why_not)


def _against_vacuum(seconds: float, load: Load, disks: Disks, settings: Settings) -> str | None:
    if not _fits_lock(seconds, load, settings):
        return slow_vacuum(seconds, settings)
    copy = load.kept_bytes * 1.1
    filled = 0 if disks["temp"].device == disks["store"].device else min(copy, load.holes)  # once the copy has gone
    shortage = _shortage(
        {"backup": load.backup_bytes, "archive": load.archive_bytes, "store": copy + filled, "temp": copy}, disks
    )
    return f"VACUUM is skipped: {shortage[0]}. {shortage[1]}. {MEANWHILE}" if shortage else None


def slow_vacuum(seconds: float, settings: Settings) -> str:
    return (
        f"VACUUM is skipped: it would keep Hermes waiting about {duration_text(seconds)}, "
        f"and max_lock is {duration_text(settings.max_lock)}. "
        f"Run once with Hermes stopped (service_action: stop). {MEANWHILE}"
    )


def _fits_lock(seconds: float, load: Load, settings: Settings) -> bool:
    return not load.held or settings.max_lock is None or seconds <= settings.max_lock * _LOCK_SHARE


def require_room(needs: Mapping[str, float], disks: Disks) -> None:
    shortage = _shortage(needs, disks)
    if shortage:
        raise Refusal(*shortage)


def _shortage(needs: Mapping[str, float], disks: Disks) -> tuple[str, str] | None:
    """The cause and remedy if some disk cannot take all that is meant for it."""
    totals: Counter[int] = Counter()
    for place, need in needs.items():
        totals[disks[place].device] += int(need)
    for device, total in totals.items():
        places = [place for place, need in needs.items() if need and disks[place].device == device]
        if places and total > disks[places[0]].free:
            missing = size_text(total - disks[places[0]].free)
            parts = ", ".join(f"{'WAL' if place == 'store' else place} {size_text(needs[place])}" for place in places)
            movable = [_SETTING_FOR[place] for place in places if place in _SETTING_FOR]
            remedy = f"Free {missing}" + (f", or choose another disk with {' and '.join(movable)}" if movable else "")
            return (
                f"{missing} of free space is missing (needed: {parts}; "
                f"free above the reserve: {size_text(max(0, disks[places[0]].free))})",
                remedy,
            )
    return None
