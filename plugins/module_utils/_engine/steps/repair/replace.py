"""Put a newly built database in the place of a damaged one, which is kept beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.effects import Effects
from ...runtime.writing.write_context import WriteContext
from ...store.system import files
from ..restore.database import put_in_place
from ..restore.wanted import grant_grace
from ..step import Stage, Step


@dataclass(frozen=True)
class Replace(Step):
    stage = Stage.BEFORE
    progress = "repair"
    built: str
    signature: list[list[int] | None]  # of the store, when it was copied
    placeholders: Sequence[str]
    stated: Effects
    kept_bytes: int

    def effects(self) -> Effects:
        return self.stated._replace(bytes_after=files.size_of(self.built), backup_bytes=self.kept_bytes)

    def apply(self, site: WriteContext) -> None:
        site.job.opened.note_later(placeholders=site.job.noted.placeholders.union(self.placeholders))
        grant_grace(site.job, self.placeholders)
        put_in_place(site, self.built, self.signature)
        site.did(self.stated._replace(backup_bytes=self.kept_bytes))
