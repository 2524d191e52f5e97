"""Where the text still is after an erase, and whether that fails the task."""

from __future__ import annotations

from ...model.enums import EraseProof, VacuumMethod
from ...model.errors import EngineError, NoRoom, StoreError
from ...model.reasons import Reason
from ...model.units import some
from ...runtime.copies.archived import Archived
from ...runtime.job import Job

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
    Reason.NOT_PLANNED: "preview again with --check, for a new plan",
    Reason.PINNED: "unpin them",
    Reason.RECENT: "lower min_idle",
    Reason.RESTORED: "set restore_grace: 0",
    Reason.ROUTED: "send /new in that chat",
    Reason.UNFINISHED_TURN: "resume them in Hermes and settle the unfinished turn",
    Reason.ROUTES_UNKNOWN: "repair the gateway's routes",
    **dict.fromkeys(_NOT_OURS, "delete them in Hermes"),
}


def warn_of_what_is_left(job: Job) -> None:
    held, verdict = job.outcome.details.still_held_by, job.outcome.details.erasure
    for repository, until in held.remote or ():
        job.warn(
            f"snapshots in {repository} hold the text until {until or 'their operator forgets them'}. "
            "No restore brings it back, and no rebuild will once a snapshot has been sent with or after this erase."
        )
    if paths := [each.path for each in held.backups] + held.exports + held.unchecked:
        ours = job.settings.copies == "report" and (held.backups or held.exports)
        job.warn(
            f"the text is, or may be, still in {some(paths)}. still_held_by says what to do about each"
            + (", and copies: erase does it for this store's backups and exports." if ours else ".")
        )
    if verdict.proof is EraseProof.NONE:
        job.warn("there was no distinctive text to search for, so nothing proves that it is gone everywhere.")


def require_done(job: Job, shelved: Archived, protected: dict[str, Reason], failed: dict[str, EngineError]) -> None:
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
    for problem in shelved.damaged:
        raise StoreError(
            f"{problem.cause}, and it may still hold the text",
            "Remove that file, or put back a good copy and erase again",
        )
    for path, error in failed.items():
        remedy = error.remedy if isinstance(error, NoRoom) else _REMOVE_IT
        raise StoreError(f"the text could not be taken out of {path}: {error.cause}", remedy)
    if job.outcome.shortfall:
        raise job.outcome.shortfall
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
