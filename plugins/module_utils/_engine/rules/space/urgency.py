"""How urgent a WAL is. Its size alone says little: frames that are already in the database only take up room."""

from __future__ import annotations

from ...model.enums import Urgency
from ...model.storage import WalState
from ...model.units import MIB, size_text

NOTICE_BYTES, WARNING_BYTES = 10 * MIB, 50 * MIB  # the thresholds of `hermes doctor`


def pending_bytes(wal: WalState) -> int:
    """What only the WAL holds."""
    return ((wal.frames or 0) - (wal.backfilled or 0)) * wal.page_size


def judge(wal: WalState, pending_before: int | None, free_bytes: int, errors: list[str]) -> tuple[Urgency, str]:
    """The urgency and its reason. `pending_before` is from the last run."""
    pending = pending_bytes(wal)
    stuck = "a long read probably blocks checkpoints; restart the process that holds it"
    if errors:
        return Urgency.HIGH, errors[0]
    if wal.size > NOTICE_BYTES and free_bytes < wal.size:
        return (
            Urgency.HIGH,
            f"the WAL takes {size_text(wal.size)} and the disk has only {size_text(free_bytes)} left; "
            "run hermes_vacuum",
        )
    if wal.problem:
        return Urgency.MEDIUM, f"{wal.problem}; opening the store with Hermes or running hermes_vacuum recovers it"
    if pending > WARNING_BYTES:
        return Urgency.HIGH, f"{size_text(pending)} of frames are not in the database yet: {stuck}"
    if (
        pending > NOTICE_BYTES
        and pending_before is not None
        and (pending > pending_before or pending_before > NOTICE_BYTES)
    ):
        trend = "have grown" if pending > pending_before else "have stayed large"
        return (
            Urgency.HIGH,
            f"active frames {trend} since the last run ({size_text(pending_before)}, now {size_text(pending)}): "
            f"{stuck}",
        )
    if pending > NOTICE_BYTES:
        return Urgency.MEDIUM, f"{size_text(pending)} of frames are not in the database yet; look again later"
    if wal.size > NOTICE_BYTES:
        return Urgency.LOW, f"the WAL takes {size_text(wal.size)} but is mostly idle; hermes_vacuum gives that back"
    return Urgency.NONE, "the WAL is small"
