"""Make whole a conversation that a killed run left half deleted or half restored."""

from __future__ import annotations

from dataclasses import dataclass

from ...model.effects import Effects
from ...runtime.job import Job
from ...runtime.writing import slices
from ...runtime.writing.worksite import Worksite
from ...store.db import schema as schemas
from ...store.system import hazards
from ..step import Stage, Step


def plan(job: Job) -> list[Step]:
    if not job.memory.slices:
        return []
    around = hazards.around(job.store, job.holders, job.settings.allow_shared_mount)
    for hazard in around or job.read(
        lambda connection: hazards.in_index(connection, job.store, schemas.inspect(connection))
    ):
        raise hazard
    return [MakeWhole(job.identity.relocated(job.memory.slices["archive"]), job.memory.slices["id"])]


@dataclass(frozen=True)
class MakeWhole(Step):
    stage = Stage.SETTLE
    progress = "restore"
    archive: str
    session: str

    def effects(self) -> Effects:
        return Effects(
            changed=True, warnings=[f"a run was cut off half-way through {self.session}, which is made whole first."]
        )

    def apply(self, site: Worksite) -> None:
        slices.make_whole(site, self.archive, self.session)
        slices.forget(site.job)
        site.did(self.effects())
