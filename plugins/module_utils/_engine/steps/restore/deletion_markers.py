"""Hermes fences a named profile's deleted sessions in the home's own store too. A restore lifts that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.storage import Store
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.db.schema import Schema
from ...store.db.writer import Writer
from ...store.hermes.gateway import markers
from ...store.system import files
from ..step import Stage, Step


def plan(job: Job, schema: Schema, ids: list[str]) -> Iterator[Step]:
    root, profile = Store(job.store.home, "default"), job.store.profile
    if root == job.store or not schema.runtime.present or not files.size_of(root.path):
        return
    if db.read(
        root.path,
        lambda connection: schemas.inspect(connection).runtime.present and markers.fences(connection, profile, ids),
    ):
        yield LiftFences(root, ids)


@dataclass(frozen=True)
class LiftFences(Step):
    stage = Stage.BEFORE
    root: Store
    ids: Sequence[str]

    def effects(self) -> Effects:
        return Effects(changed=True)

    def apply(self, site: WriteContext) -> None:
        job = site.job
        with (
            closing(Writer(self.root, job.settings.max_lock, job.places.temp)) as writer,
            writer.transaction() as connection,
        ):
            markers.lift_fences(connection, job.store.profile, self.ids)
        site.did(self.effects())
