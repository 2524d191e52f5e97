"""Prove that search still finds the words of verify_terms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.errors import StoreError
from ...model.results import Details, Found
from ...model.units import some
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.db import search
from ...store.db.schema import Schema
from ..step import Situation, Stage, Step


def plan(situation: Situation) -> Iterator[Step]:
    going = frozenset(name for fate in situation.plan.delete for name in fate.conversation.ids)
    yield VerifyTerms(situation.found.schema, _find(situation.job, situation.found.schema), going)


def _find(job: Job, schema: Schema) -> dict[str, set[str]]:
    return job.read(
        lambda connection: {
            term: search.sessions_saying(connection, schema, term) for term in job.settings.verify_terms
        }
    )


@dataclass(frozen=True)
class VerifyTerms(Step):
    stage = Stage.AFTER
    schema: Schema
    before: Mapping[str, set[str]]  # the sessions that have each term
    going: frozenset[str]

    def effects(self) -> Effects:
        return self._of(
            {term: ids - self.going for term, ids in self.before.items()}, "Keep those conversations with a class"
        )

    def apply(self, site: WriteContext) -> None:
        site.did(self._of(_find(site.job, self.schema), f"Undo it with hermes_restore and run={site.job.request.run}"))

    def _of(self, after: Mapping[str, set[str]], remedy: str) -> Effects:
        """A term that this store never had is only noted: the variable may be set for a whole fleet."""
        found = {term: Found(len(ids), len(after[term])) for term, ids in self.before.items()}
        lost = [repr(term) for term, each in found.items() if each.before and not each.after]
        return Effects(
            details=Details(terms=found),
            warnings=[
                f"verify_terms: search does not find {term!r} in this store."
                for term, each in found.items()
                if not each.before
            ],
            failure=StoreError(f"verify_terms: after the run, search no longer finds {some(lost)}", remedy)
            if lost
            else None,
        )
