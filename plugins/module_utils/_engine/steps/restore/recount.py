"""End a restore: give the WAL's space back, and count what the store holds."""

from __future__ import annotations

from dataclasses import dataclass

from ...model.effects import Effects
from ...runtime.writing.write_context import WriteContext
from ...store.db.schema import Schema
from ...store.tables import rows
from ..step import Stage, Step

_STORED_PER_BYTE = {"inline": 5, "external": 3, "none": 1}


def stored_size(text_bytes: int, schema: Schema) -> int:
    """The disk that text takes, with its indexes."""
    return text_bytes * _STORED_PER_BYTE[schema.layout]


@dataclass(frozen=True)
class Recount(Step):
    stage = Stage.SETTLE
    expected_bytes: int

    def effects(self) -> Effects:
        return Effects(bytes_after=self.expected_bytes)

    def apply(self, site: WriteContext) -> None:
        site.make_room()
        site.job.outcome.counts = rows.visible_counts(site.writer.connection)
