"""The three ways a job can stop. Each carries a cause and, where there is one, a remedy."""

from __future__ import annotations

from .enums import Trouble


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


class StoreError(EngineError):
    """Something is damaged or went wrong, so the store has failed."""


FREE_SPACE = "Free some space, or put backup_dir, archive_dir and temp_dir on another disk, then run again"
REPAIR = "Mend it with repair.yml"  # a job puts the exact command in its place


class BadCopy(StoreError):
    """A backup or archive cannot be used. The cause names it."""

    def __init__(self, path: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.path = path
