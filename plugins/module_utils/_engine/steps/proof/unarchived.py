"""For rows that go with no archive, say which backups still hold their text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.enums import Action
from ...model.plain import ABSENT
from ...model.results import Details, Holding, StillHeld
from ...runtime.copies import other_copies
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote_record
from ...runtime.writing.write_context import WriteContext
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    backup = situation.method.backup if situation.method else None
    ids = frozenset(
        name
        for fate in (*situation.plan.delete, *situation.plan.slim)
        if not fate.archive
        for name in fate.conversation.ids
    )
    if ids:
        began = min(situation.found.snapshot.sessions[name].started_at or 0.0 for name in ids)
        yield NameHoldingBackups(situation.job, ids, bool(backup and not backup.reused), began)


@dataclass(frozen=True)
class NameHoldingBackups(Step):
    stage = Stage.AFTER
    job: OpenedJob
    ids: frozenset[str]
    new_backup: bool
    began: float  # the first of them

    def effects(self) -> Effects:
        return self._of([Holding("this run's backup", None)] * self.new_backup)

    def apply(self, site: WriteContext) -> None:
        site.did(self._of([]))

    def _of(self, coming: list[Holding]) -> Effects:
        gone = {name for action in (Action.PRUNED, Action.SLIMMED) for name in self.job.outcome.ids[action]} & self.ids
        if not gone:
            return Effects()
        holding = coming + other_copies.backups_holding(self.job, gone, newer_coming=bool(coming))
        remote = remote_record.holdings(self.job, self.began, self.job.now)
        places = ", ".join(f"{each.path} (until {each.until or 'it rotates out'})" for each in holding + remote)
        warning = (
            f"{len(gone)} sessions get no archive, but their text stays in {places}. "
            "The newest backup stays until a newer one is made."
        )
        return Effects(
            details=Details(still_held_by=StillHeld(holding, remote=remote or ABSENT)),
            warnings=[warning] * bool(places),
        )
