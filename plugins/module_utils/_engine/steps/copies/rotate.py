"""Remove the backups that are past the limits on age, count and size."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...model.effects import Effects
from ...model.storage import Backup
from ...rules.space.rotation import BackupPlan
from ...runtime.copies import catalog, gate
from ...runtime.job import OpenedJob
from ..step import Situation, Stage, Step

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext


def plan(situation: Situation) -> Iterator[Step]:
    return after(situation.job, situation.backup)


def after(job: OpenedJob, backup: BackupPlan | None) -> Iterator[Step]:
    made = [backup] if backup and not backup.reused else []
    coming = [Backup("", each.size, job.now, 0, sequence=sys.maxsize, label=job.settings.label) for each in made]
    going = gate.surplus_backups(job, coming)
    if going or coming:
        yield Rotate(going)


def _removing(backups: Sequence[Backup]) -> Effects:
    return Effects(
        backups_removed=[each.path for each in backups],
        removed_bytes=sum(each.size for each in backups),
        removed_from="backup",
    )


def rotate(job: OpenedJob, reserve: int = 0) -> None:
    from ...runtime.health import soundness

    place = job.places.backup
    going = gate.surplus_backups(job, reserve=reserve)
    if going:  # once the store is damaged, an old backup may be the only good copy of some rows
        soundness.require(job)
    for backup in going:
        gate.save_the_held(job, catalog.of_backup(job.places, backup))
        place.remove(backup)
        job.outcome.add(_removing([backup]))


@dataclass(frozen=True)
class Rotate(Step):
    stage = Stage.AFTER
    rests_on_the_store = True
    going: Sequence[Backup]

    def effects(self) -> Effects:
        return _removing(self.going)

    def apply(self, site: WriteContext) -> None:
        rotate(site.job)
