"""Record an erasure before anything is removed, so that no restore brings the text back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...model.effects import Effects
from ...runtime.copies import exports
from ...runtime.copies.exports import Contents
from ...runtime.writing.worksite import Worksite
from ...store.notes import erase_requests, erasures
from ..step import Stage, Step


@dataclass(frozen=True)
class Remember(Step):
    stage = Stage.BEFORE
    times: Mapping[str, float]
    news: bool  # a session that exists somewhere was not recorded yet
    described: Mapping[str, Contents]  # exports that name their sessions by id alone, which soon will lead nowhere

    def effects(self) -> Effects:
        return Effects(changed=self.news)

    def apply(self, site: Worksite) -> None:
        erasures.record(site.job.store, self.times)
        erase_requests.record(site.job.store, site.job.settings.match or {}, self.times)
        if self.described:
            exports.describe(site.job, self.described)
        site.did(self.effects())


@dataclass(frozen=True)
class Withdraw(Step):
    """For sessions that Hermes took up again between the plan and the delete."""

    stage = Stage.AFTER
    earlier: Mapping[str, float | None]

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: Worksite) -> None:
        erasures.put_back(site.job.store, self.earlier)
