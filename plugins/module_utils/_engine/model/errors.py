"""The three ways a job can stop. Each carries a cause and, where there is one, a remedy."""

from __future__ import annotations

import math

from .enums import Trouble
from .units import duration_text, size_text, some


class EngineError(Exception):
    trouble: Trouble | None = None

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}." if remedy else f"{cause}.")
        self.cause = cause
        self.remedy = remedy


class InputError(EngineError):
    """An option or a file that a person wrote is wrong. Nothing was written."""


class Refusal(EngineError):
    """Going on would be unsafe, so the store is skipped."""


class Deferred(Refusal):
    """It says nothing against the policy, so a rolling run goes on."""


class Locked(Deferred):
    """Another run is working on the store."""


class NoTurn(Deferred):
    trouble = Trouble.OUT_OF_TIME


class NotPlanned(Refusal):
    trouble = Trouble.NOT_PLANNED


class TooMany(Refusal):
    """More would go than max_delete allows."""

    trouble = Trouble.TOO_MANY


class LostWrites(Refusal):
    """A holder has a sidecar that was deleted."""

    trouble = Trouble.LOST_WRITES


def window(seconds: float = 0.0) -> str:
    """The remedy for work that does not fit max_lock."""
    length = f" of at least {duration_text(math.ceil(seconds))}" if seconds else ""
    return (
        f"That takes a maintenance window{length}: run it again with Hermes stopped "
        "(service_action: stop, where the command has that option)"
    )


class LimitReached(Refusal):
    """A write was given up to keep a limit, and has left nothing behind. A smaller one may fit."""


class Overrun(LimitReached):
    """It would have kept Hermes waiting for longer than max_lock."""

    def __init__(self, max_lock: float | None, seconds: float = 0.0, what: str = "a write") -> None:
        """`seconds` is how long it takes, where that is known."""
        super().__init__(
            f"{what} would keep Hermes waiting for longer than max_lock ({duration_text(max_lock)})",
            window(seconds),
        )
        self.max_lock, self.seconds = max_lock, seconds


class SlicesLeft(Overrun):
    """It stopped the slices of a conversation half-way, so the run goes no further."""


class NoRoom(LimitReached):
    """It would have taken a disk below the reserve."""

    def __init__(self, folder: str, reserve: int, missing: int, left: str = "") -> None:
        """`missing` is 0 while it is not known. `left` is the work that was not done."""
        amount = size_text(missing) if missing else "some space"
        super().__init__(
            f"{amount} of free space is missing in {folder}, above the {size_text(reserve)} that are kept for Hermes"
            + (f". Still to do: {left}" if left else ""),
            f"Free {amount}, or put backup_dir, archive_dir and temp_dir on another disk, then run again",
        )
        self.folder, self.reserve, self.missing = folder, reserve, missing

    def needing(self, missing: int, left: str = "") -> NoRoom:
        return NoRoom(self.folder, self.reserve, max(missing, self.missing), left)


class StoreError(EngineError):
    """Something is damaged or went wrong, so the store has failed."""


class Diverged(StoreError):
    """A restore found other messages under a session's id."""

    def __init__(self, ids: list[str], where: str) -> None:
        super().__init__(
            f"{some(ids)} did not come back: Hermes has since used the ids for other messages, "
            f"which are left alone, and the old ones are in {where}",
            "Restore them into another profile with src",
        )


FREE_SPACE = "Free some space, or put backup_dir, archive_dir and temp_dir on another disk, then run again"
REPAIR = "Mend it with repair.yml"  # a job puts the exact command in its place


class BadCopy(StoreError):
    """A backup or archive cannot be used. The cause names it."""

    def __init__(self, path: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.path = path
