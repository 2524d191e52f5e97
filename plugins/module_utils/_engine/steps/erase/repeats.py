"""Remove the rows and files in which Hermes repeats erased conversations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.effects import Effects, Removal
from ...model.errors import EngineError
from ...runtime.writing.write_context import WriteContext
from ...store.db import connection as db
from ...store.hermes import repeats
from ...store.hermes.repeats import Erased
from ...store.system import files
from ...store.system.failures import explain
from ..step import Stage, Step


@dataclass(frozen=True)
class RemoveRepeatedRows(Step):
    """In the store. With no such rows, it still has the file rewritten, for the remains of what Hermes deleted."""

    erased: Erased

    def effects(self) -> Effects:
        return Effects(changed=True, removal=Removal())

    def apply(self, site: WriteContext) -> None:
        site.owe_space()
        with site.writer.transaction(smallest=True) as connection:
            repeats.delete(connection, self.erased)
        site.did(self.effects())


@dataclass(frozen=True)
class RemoveRepeatsBeside(Step):
    """Before the sessions go, so that a run after a kill can still tell what is theirs."""

    stage = Stage.BEFORE
    erased: Erased
    databases: Sequence[str]
    paths: Sequence[str]

    def effects(self) -> Effects:
        return Effects(changed=bool(self.databases or self.paths), removed_bytes=sum(map(files.size_of, self.paths)))

    def apply(self, site: WriteContext) -> None:
        done = self.effects()
        for path in self.paths:
            files.remove(path)
        for path in self.databases:
            try:
                repeats.clean_database(path, self.erased, site.job.settings.max_lock)
            except (db.Error, EngineError) as error:
                site.job.warn(f"{path} was not cleaned: {explain(error).cause}. Erase again with Hermes stopped.")
        site.did(done)
