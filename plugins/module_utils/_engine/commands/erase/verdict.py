"""Where the text still is after an erase, and whether that fails the task."""

from __future__ import annotations

from ...model.enums import VacuumMethod
from ...model.errors import EngineError, NoRoom, StoreError
from ...model.plain import ABSENT
from ...model.reasons import Reason
from ...model.results import Holding, StillHeld
from ...model.units import some
from ...runtime.copies import other_copies, remote_record
from ...runtime.copies.catalog import Catalog
from ...runtime.job import Job
from . import untouched_copies
from .copies import Copies
from .selection import Selection

_REMOVE_IT = "Put that right or remove the file, and erase again"
_NOT_OURS = (
    Reason.UNDATED,
    Reason.LEDGER,
    Reason.UNKNOWN_REFERENCE,
    Reason.EXTERNAL_MEDIA,
    Reason.UNREADABLE_ID,
    Reason.TOO_LARGE,
    Reason.KEYED,
)
_RELEASED_BY = {
    Reason.HELD: "lift the hold",
    Reason.HIDDEN: "set include_archived: true",
    Reason.OPEN: "set include_open: true",
    Reason.PINNED: "unpin them",
    Reason.RECENT: "lower min_idle",
    Reason.RESTORED: "set restore_grace: 0",
    Reason.ROUTED: "send /new in that chat",
    Reason.UNFINISHED_TURN: "resume them in Hermes and settle the unfinished turn",
    Reason.ROUTES_UNKNOWN: "repair the gateway's routes",
    **dict.fromkeys(_NOT_OURS, "delete them in Hermes"),
}


def name_copies(job: Job, copies: Copies, selection: Selection, going: set[str]) -> None:
    scrubbed, chosen = set(job.outcome.details.scrubbed or ()), selection.chosen

    def left_in(path: str) -> set[str]:
        return chosen - going if path in scrubbed else chosen

    backups = {each.backup.path for each in copies.backups if each.ids & left_in(each.backup.path)}
    exports = [each.path for each in copies.exports if each.documents_of(left_in(each.path))]
    unsure = [
        each.path
        for each in copies.exports
        if each.unplaced & chosen
        or any(
            digest not in each.described and ids.isdisjoint(chosen) and ids.isdisjoint(selection.known)
            for digest, ids in each.ids.items()
        )
    ]
    left_behind = dict(untouched_copies.exports_left_behind(job, chosen))
    unchecked = [
        *untouched_copies.made_by_hermes(job),
        *job.places.strangers(),
        *copies.strangers_exports,
        *untouched_copies.archives_left_behind(job, chosen),
        *untouched_copies.backups_left_behind(job, chosen),
        *(path for path, holds in left_behind.items() if not holds),
        *(path for path in unsure if path not in exports),
        *copies.unread_exports,
    ]
    held = StillHeld(
        other_copies.holdings(job, {*backups, *copies.unread_backups}),
        exports + [path for path, holds in left_behind.items() if holds],
        list(dict.fromkeys([*unchecked, *(name for name in job.memory.remotes if not chosen)])),
        _in_remotes(job, selection) or ABSENT,
    )
    for repository, until in held.remote or ():
        job.warn(
            f"snapshots in {repository} hold the text until {until or 'their operator forgets them'}. "
            "No restore brings it back, and no rebuild will once a snapshot has been sent with or after this erase."
        )
    job.outcome.details.still_held_by = held
    if paths := [each.path for each in held.backups] + held.exports + held.unchecked:
        ours = job.settings.copies == "report" and (backups or exports)
        job.warn(
            f"the text is, or may be, still in {some(paths)}. Remove them to finish"
            + (", or set copies: erase for this store's backups and exports." if ours else ".")
        )


def _in_remotes(job: Job, selection: Selection) -> list[Holding]:
    """A session is in every snapshot from its start to its erasure: as rows, or in an archive."""
    erased, known = job.erasures.times, selection.known
    began = ((known[name].started_at or 0.0) if name in known else 0.0 for name in selection.chosen)
    ended = (
        max(job.now, erased.get(name, 0.0)) if name in known else erased.get(name, job.now) for name in selection.chosen
    )
    return remote_record.holdings(job, min(began), max(ended)) if selection.chosen else []


def require_done(job: Job, catalog: Catalog, protected: dict[str, Reason], failed: dict[str, EngineError]) -> None:
    if protected:
        remedies = dict(_RELEASED_BY)
        if not job.settings.include_open:
            remedies[Reason.ROUTED] = "set include_open: true and stop the gateway (service_action: stop)"
        elif job.holders.held:
            remedies[Reason.ROUTED] = "stop the gateway (service_action: stop)"
        names = some([f"{name} ({reason})" for name, reason in sorted(protected.items())])
        steps = sorted({remedies.get(reason, "wait until Hermes is done with them") for reason in protected.values()})
        raise StoreError(
            f"these matching sessions are protected and remain: {names}", f"Erase again after you {' and '.join(steps)}"
        )
    for problem in catalog.damaged:
        raise StoreError(
            f"{problem.cause}, and it may still hold the text",
            "Remove that file, or put back a good copy and erase again",
        )
    for path, error in failed.items():
        remedy = error.remedy if isinstance(error, NoRoom) else _REMOVE_IT
        raise StoreError(f"the text could not be taken out of {path}: {error.cause}", remedy)
    if job.shortfall:
        raise job.shortfall
    details = job.outcome.details
    method = details.strategy.vacuum if details.strategy else VacuumMethod.NONE
    not_rewritten = method in (VacuumMethod.SKIPPED, VacuumMethod.PUNCH)
    if not_rewritten or (details.wal and details.wal.busy) or details.complete is False:
        raise StoreError(
            "the rows are gone, but their bytes may remain in the file or its WAL",
            "Follow the warning, then erase again",
        )
    if method is VacuumMethod.INCREMENTAL:
        job.warn(
            "a full VACUUM did not fit, so stray copies that Hermes left inside pages may remain. "
            "Run hermes_vacuum with Hermes stopped."
        )
