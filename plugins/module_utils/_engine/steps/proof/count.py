"""Prove that the store lost exactly the rows that the run says it removed."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.effects import Effects
from ...model.errors import StoreError
from ...model.results import Counts, Proof
from ...runtime.writing.worksite import Worksite
from ...store.db import rows
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    if situation.method and situation.method.writes:
        yield Count()


class Count(Step):
    stage = Stage.SETTLE
    progress = "count"

    def effects(self) -> Effects:
        return Effects()

    def prepare(self, site: Worksite) -> None:
        site.baseline = rows.census(site.writer.connection)

    def apply(self, site: Worksite) -> None:
        outcome = site.job.outcome
        (baseline, version), (final, final_version) = site.baseline, rows.census(site.writer.connection)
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
