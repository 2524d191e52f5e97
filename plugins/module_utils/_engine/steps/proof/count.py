"""Prove that the store lost exactly the rows that the run says it removed."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.effects import Effects
from ...model.errors import StoreError
from ...model.results import Counts, Proof
from ...runtime.writing.write_context import WriteContext
from ...store.db import connection as db
from ...store.db.writer import Writer
from ...store.tables import rows
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    if situation.method and situation.method.writes:
        yield Count()


def _census(writer: Writer) -> tuple[Counts, object]:
    """The counts, and the version of the store that they are of."""
    with db.rolled_back(writer.connection):
        return rows.visible_counts(writer.connection), writer.version


class Count(Step):
    stage = Stage.SETTLE
    progress = "count"

    def effects(self) -> Effects:
        return Effects()

    def prepare(self, site: WriteContext) -> None:
        site.baseline = _census(site.writer)

    def apply(self, site: WriteContext) -> None:
        outcome = site.job.outcome
        (baseline, version), (final, final_version) = site.baseline, _census(site.writer)
        proof = Proof(
            baseline, Counts().plus(outcome.change, -1), final.plus(baseline, -1).plus(outcome.change, -1), final
        )
        outcome.counts, outcome.details.proof = final, proof
        if any(proof.by_others) and version == final_version:
            raise StoreError(
                "the counts do not add up: "
                f"{baseline._asdict()} less {proof.removed._asdict()} should not leave {final._asdict()}",
                "Look for triggers that were added to the store, and bring back this run's backup with hermes_restore",
            )
