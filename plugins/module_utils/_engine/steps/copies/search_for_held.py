"""Search the copies that others may remove for what a hold covers, and give that a record in an archive.

Our copies are searched before we destroy them. Hermes removes its snapshots and zips without asking, and a store that
this one came from rotates its own. So these cannot wait.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...model.effects import Effects
from ...runtime.copies import catalog, gate
from ...runtime.job import OpenedJob
from ...store.copies.kept import Kept
from ..step import Stage, Step

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext


def plan(job: OpenedJob) -> Iterator[Step]:
    """Each copy is searched by the first run that can read it, and again after a new hold."""
    holds = frozenset(each.event for each in job.account.marks if each.noted["mark"] == "hold")
    done = job.noted.searched_copies if holds <= job.noted.searched_holds else frozenset()
    copies = {each.path.removeprefix(job.store.home + "/"): each for each in catalog.of_others(job)}
    found = {name: gate.held_only_in(job, each) for name, each in copies.items() if name not in done}
    wanted = [copies[name] for name, held in found.items() if held]
    if wanted:
        job.places.require_archive_folder()
    if found:
        yield SaveFromCopies(wanted, holds, done | {name for name, held in found.items() if held is not None})


@dataclass(frozen=True)
class SaveFromCopies(Step):
    stage = Stage.BEFORE
    copies: Sequence[Kept]  # that alone have a held turn
    holds: frozenset[str]
    searched: frozenset[str]

    def effects(self) -> Effects:
        return Effects(changed=bool(self.copies))

    def suppose(self, job: OpenedJob) -> None:
        for each in self.copies:
            job.findings.supposed_records += gate.held_only_in(job, each) or ()
            job.findings.coverage = None

    def apply(self, site: WriteContext) -> None:
        for each in self.copies:
            gate.save_the_held(site.job, each)
        site.job.opened.note_later(searched_holds=self.holds, searched_copies=self.searched)
        site.did(self.effects())
