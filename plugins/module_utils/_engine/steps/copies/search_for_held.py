"""Search the copies that others may remove for what a new hold covers, and give that a record in an archive.

Our copies are searched before we destroy them. Hermes removes its snapshots and zips without asking, and a store that
this one came from expires its archives. So these cannot wait.
"""

from __future__ import annotations

import os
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
    """Search every copy after a new hold. Otherwise try again only those that could not be read."""
    holds = frozenset(each.event for each in job.account.marks if each.noted["mark"] == "hold")
    is_new = not holds <= job.noted.searched_holds
    if not (is_new or job.noted.unsearched):
        return
    archives = (catalog.of_archive(job.places, each) for each in job.places.archives()[0])
    of_others = (*catalog.databases_by_hermes(job), *(each for each in archives if not each.is_own))
    copies = {os.path.relpath(each.path, job.store.home): each for each in of_others}
    found = {
        name: gate.held_only_in(job, each) for name, each in copies.items() if is_new or name in job.noted.unsearched
    }
    wanted = [copies[name] for name, held in found.items() if held]
    if wanted:
        job.places.require_present(job.places.new_archives)
    yield SaveFromCopies(wanted, holds, frozenset(name for name, held in found.items() if held is None))


@dataclass(frozen=True)
class SaveFromCopies(Step):
    stage = Stage.BEFORE
    copies: Sequence[Kept]  # that alone have a held turn
    holds: frozenset[str]
    unread: frozenset[str]

    def effects(self) -> Effects:
        return Effects(changed=bool(self.copies))

    def suppose(self, job: OpenedJob) -> None:
        for each in self.copies:
            job.findings.supposed_records += gate.held_only_in(job, each) or ()
            job.findings.coverage = None

    def apply(self, site: WriteContext) -> None:
        for each in self.copies:
            gate.save_the_held(site.job, each)
        site.job.opened.note_later(searched_holds=self.holds, unsearched=self.unread)
        site.did(self.effects())
