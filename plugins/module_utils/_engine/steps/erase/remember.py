"""Record an erasure before anything is removed, so that no restore brings the text back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...copies import erasures
from ...copies.log import Happened
from ...model.effects import Effects
from ...model.plain import Json
from ...model.sessions import Conversation
from ...runtime.copies import exports
from ...runtime.copies.exports import Documents
from ...runtime.job import OpenedJob
from ...runtime.writing.write_context import WriteContext
from ..step import Stage, Step


@dataclass(frozen=True)
class Remember(Step):
    stage = Stage.BEFORE
    last_active: Mapping[str, float]  # of each session, or 0
    spared: Sequence[Conversation]  # the other conversations that the store or a copy has
    news: bool  # a session that exists somewhere was not recorded yet
    described: Mapping[str, Documents]  # exports that name their sessions by id alone, which soon will lead nowhere

    def effects(self) -> Effects:
        return Effects(changed=self.news)

    def suppose(self, job: OpenedJob) -> None:
        """Even a request that matches nothing makes a snapshot due."""
        self._record(job)

    def _record(self, job: OpenedJob) -> None:
        match, key = job.settings.match or {}, os.urandom(16).hex()
        facts: Json = {
            "sessions": {name: max(job.now, moment) for name, moment in self.last_active.items()},
            "requests": {erasures.request_digest(match): []},
            "time": job.now,
            "last_active": max(self.last_active.values(), default=0.0),
        }
        if filters := erasures.exact_filters(match, job.store.profile, key):
            asked = erasures.ExactErase(key, filters, job.now, set())
            spared = sorted(name for each in self.spared if asked.selects(each) for name in each.ids)
            facts.update(key=key, filters=filters, spared=spared)
        job.opened.record(Happened.ERASED, run=job.request.run, **facts)

    def apply(self, site: WriteContext) -> None:
        self._record(site.job)
        if self.described:
            exports.describe(site.job, self.described)
        site.did(self.effects())


@dataclass(frozen=True)
class Withdraw(Step):
    """For sessions that Hermes took up again between the plan and the delete."""

    stage = Stage.AFTER
    stayed: Sequence[str]

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        erases = [each.id for each in site.job.opened.log.events.values() if each.kind == Happened.ERASED]
        site.job.opened.record(Happened.SPARED, of=erases[-1], sessions=self.stayed)
