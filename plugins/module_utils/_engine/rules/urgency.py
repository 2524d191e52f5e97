"""How urgent a WAL is. Its size alone says little: frames that are already in the database only take up room."""

from __future__ import annotations

from ..model import WalState
from ..units import MIB, size_text

NOTICE_BYTES, WARNING_BYTES = 10 * MIB, 50 * MIB  # the thresholds of `hermes doctor`


def pending_bytes(wal: WalState) -> int:
    """What only the WAL holds."""
    return ((wal.frames or 0) - (wal.backfilled or 0)) * wal.page_size


def judge(wal: WalState, pending_before: int | None, free_bytes: int, errors: list[str]) -> tuple[str, str]:
    """The urgency (none, low, medium or high) and its reason. `pending_before` is from the last run."""
    pending = pending_bytes(wal)
    stuck = "a long read probably blocks checkpoints; restart the process that holds it"
    if errors:
        return "high", errors[0]
    if wal.size > NOTICE_BYTES and free_bytes < wal.size:
        return "high", f"the WAL takes {size_text(wal.size)} and the disk has only {size_text(free_bytes)} left; run hermes_vacuum"
    if wal.problem:
        return "medium", f"{wal.problem}; opening the store with Hermes or running hermes_vacuum recovers it"
    if pending > WARNING_BYTES:
        return "high", f"{size_text(pending)} of frames are not in the database yet: {stuck}"
    if pending > NOTICE_BYTES and pending_before is not None and (pending > pending_before or pending_before > NOTICE_BYTES):
        trend = "have grown" if pending > pending_before else "have stayed large"
        return "high", f"active frames {trend} since the last run ({size_text(pending_before)}, now {size_text(pending)}): {stuck}"
    if pending > NOTICE_BYTES:
        return "medium", f"{size_text(pending)} of frames are not in the database yet; look again later"
    if wal.size > NOTICE_BYTES:
        return "low", f"the WAL takes {size_text(wal.size)} but is mostly idle; hermes_vacuum gives that back"
    return "none", "the WAL is small"
