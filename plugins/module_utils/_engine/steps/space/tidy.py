"""Age out what Hermes leaves in a profile besides the store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...model.effects import Effects
from ...model.enums import Removed
from ...model.errors import StoreError
from ...model.results import Details
from ...model.sessions import Snapshot
from ...model.units import some
from ...runtime.copies import gate, hermes_copies
from ...runtime.job import OpenedJob
from ...store.hermes import clutter
from ...store.hermes.clutter import COPIES, Clutter
from ..step import Situation, Stage, Step

if TYPE_CHECKING:
    from ...runtime.writing.write_context import WriteContext


def plan(situation: Situation) -> Iterator[Step]:
    """The files of a session that leaves in this run are archived with it."""
    leaving = (name for fate in situation.plan.removing for name in fate.conversation.ids)
    taken = {f"sessions/{file.name}" for name in leaving for file in situation.files.get(name, ())}
    return older_than(situation.job, situation.found.snapshot, situation.job.settings.tidy_after, taken)


def older_than(job: OpenedJob, snapshot: Snapshot, age: float | None, taken: Container[str] = ()) -> Iterator[Step]:
    if age is None or not job.is_clock_believed:
        return

    def is_due(item: Clutter) -> bool:
        is_old = job.now - item.modified >= age
        return (
            is_old and not (item.newest or item.session in snapshot.held) and job.allows(Removed.TIDIED, [item.shown])
        )

    found = [each for each in clutter.listed(job.store) if each.name not in taken]
    copies = [each for each in found if each.kind in COPIES]
    going = [each for each in found if each.kind not in COPIES and is_due(each)]
    if due := [*filter(is_due, copies)]:
        going += hermes_copies.surplus(job, due)
    if going:
        yield Tidy(job, going)


@dataclass(frozen=True)
class Tidy(Step):
    stage = Stage.AFTER
    progress = "tidy"
    job: OpenedJob
    items: Sequence[Clutter]

    @property
    def rests_on_the_store(self) -> bool:
        """A copy may be all that is left of a damaged store, and holds are read from the store."""
        return any(each.kind in COPIES or (self.job.has_holds and each.session) for each in self.items)

    def effects(self) -> Effects:
        return self._of(self.items)

    def _of(self, items: Sequence[Clutter]) -> Effects:
        size = sum(each.size for each in items)
        details = Details(
            tidied=sorted(each.shown for each in items)[: self.job.settings.id_limit],
            tidied_by_kind=Counter(str(each.kind) for each in items),
            tidied_bytes=size,
        )
        return Effects(changed=bool(items), removed_bytes=size, details=details)

    def apply(self, site: WriteContext) -> None:
        done, refused = [], []
        for item in self.items:
            try:
                if item.kind in COPIES:
                    gate.save_the_held(self.job, hermes_copies.as_copy(self.job, item, self.job.store.profile))
                if clutter.remove_unchanged(self.job.store, item):
                    done.append(item)
            except OSError as error:
                refused.append(f"{item.shown} ({error.strerror})")
        site.did(self._of(done))
        if refused:
            self.job.outcome.shortfall = StoreError(
                f"{some(refused)} could not be removed", "Give those files and their folders to the store's owner"
            )
