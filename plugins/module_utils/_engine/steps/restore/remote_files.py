"""Bring back, from a snapshot, the transcripts and spilled output of sessions whose rows came from it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.storage import Store
from ...runtime.writing.write_context import WriteContext
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.hermes import spill, transcripts
from ...store.remote.contents import ROUTES, SnapshotContents
from ..step import Stage, Step


def bring(snapshot: SnapshotContents, store: Store, database: str, ids: Set[str], routes: bool = False) -> None:
    """`database` has their messages, which say what was spilled."""
    naming = db.read(database, lambda connection: spill.sessions_by_name(connection, schemas.inspect(connection)))

    def wanted(name: str) -> bool:
        return (routes and name == ROUTES) or not ids.isdisjoint(
            [*naming.get(name, ()), *transcripts.possible_owners(name)]
        )

    snapshot.copy_files(store, wanted)


@dataclass(frozen=True)
class BringFiles(Step):
    stage = Stage.AFTER
    snapshot: SnapshotContents
    ids: Set[str]

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        bring(self.snapshot, site.job.store, site.job.store.path, self.ids)
