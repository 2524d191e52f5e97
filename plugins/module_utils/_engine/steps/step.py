"""What a step is: it plans from a situation, states its effects, and applies them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from ..model.effects import Effects
from ..model.plans import Plan
from ..rules.space.rotation import BackupPlan
from ..runtime.job import OpenedJob
from ..runtime.survey import Survey
from ..store.hermes.transcripts import Files

if TYPE_CHECKING:
    from ..rules.space.strategy import Method
    from ..runtime.writing.write_context import WriteContext


class Stage(Enum):
    """When a step runs. The executor goes through the stages in this order."""

    BACKUP = auto()  # before the store is checked, since the check of a page-for-page backup serves for the store too
    BEFORE = auto()
    ROWS = auto()  # with the writer open. A step here causes a backup, and is left for the next run when time runs out
    SPACE = auto()  # likewise
    SETTLE = auto()  # with the writer open, whatever was left undone
    AFTER = auto()


WITH_WRITER = (Stage.ROWS, Stage.SPACE, Stage.SETTLE)


class Situation(NamedTuple):
    """What steps plan from."""

    job: OpenedJob
    found: Survey
    plan: Plan
    files: Files = {}  # by session, where the plan removes, copies or slims any
    method: Method | None = None  # for the steps that are planned once it is chosen; None if there is nothing to write
    regular_backup: BackupPlan | None = None  # that backup_every asks for, where the method makes none

    @property
    def backup(self) -> BackupPlan | None:
        return self.regular_backup or (self.method.backup if self.method else None)


class Step(ABC):
    """Subclasses are frozen dataclasses.

    A module with a step of maintenance also has `plan(situation)`, which lists it.
    """

    stage: ClassVar[Stage] = Stage.ROWS
    progress: ClassVar[str | None] = None  # reported as it begins. None for a step that is brief or reports for itself

    @property
    def rests_on_the_store(self) -> bool:
        """Whether the store must pass a whole check first."""
        return self.stage in WITH_WRITER

    @property
    def journaled(self) -> bool:
        """Whether its effects are recorded as the run's intent."""
        return self.stage is Stage.ROWS

    @abstractmethod
    def effects(self) -> Effects:
        """What `apply` will do if the store stays as it is. This is the preview."""

    def suppose(self, job: OpenedJob) -> None:  # noqa: B027 - most steps need nothing
        """Called in place of `apply` in a preview, to note in memory what later steps are planned from."""

    def prepare(self, site: WriteContext) -> None:  # noqa: B027 - most steps need nothing
        """Called once the writer is open, before any step uses it."""

    @abstractmethod
    def apply(self, site: WriteContext) -> None:
        """Do it, and pass each part's effects to `site.did` as it is committed."""
