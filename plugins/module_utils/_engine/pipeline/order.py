"""The steps of maintenance. To add one, write its file under steps/ and list it here.

Steps run stage by stage, and within a stage in this order. A step's module is loaded only if `when` allows that it
may have work: a worker compiles its source at every start, and most runs have nothing to do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

from ..config.needs import Need
from ..steps.step import Situation, Step
from ..store.system import files


class StepSource(NamedTuple):
    module: str  # relative to steps/
    when: Callable[[Situation], object] = lambda _situation: True
    function: str = "plan"
    follows_method: bool = False  # it is planned from the method, which is chosen for the effects of the others

    def plan(self, situation: Situation) -> Iterable[Step]:
        if not self.when(situation):
            return ()
        steps: Iterable[Step] = getattr(import_module(self.module, Step.__module__.rpartition(".")[0]), self.function)(
            situation
        )
        return steps


def _has_method(it: Situation) -> bool:
    return it.method is not None


def _may_expire(it: Situation) -> bool:
    return it.job.needs(Need.UPKEEP) and any(map(files.names_in, it.job.places.all_archives))


STEPS = [
    StepSource(".copies.backup", lambda it: it.backup, follows_method=True),
    StepSource(".space.session_files", lambda it: it.files or it.job.owed.pending_files or it.job.owed.pending_spill),
    StepSource(".copies.export", lambda it: any(fate.export for fate in it.plan.delete)),
    StepSource(".rows.edit", lambda it: it.plan.close, "plan_close"),
    StepSource(".rows.orphans", lambda it: it.plan.orphans),
    StepSource(".rows.prune", lambda it: it.plan.delete),
    StepSource(".rows.merge", lambda it: it.plan.merge),
    StepSource(".rows.slim", lambda it: it.plan.slim),
    StepSource(".rows.trim", lambda it: it.plan.trim),
    StepSource(".rows.edit", lambda it: it.plan.hide or it.plan.unhide or it.plan.retitle),
    StepSource(".space.search_index", _has_method, follows_method=True),
    StepSource(".space.vacuum", _has_method, follows_method=True),
    StepSource(".space.wal", _has_method, follows_method=True),
    StepSource(".proof.count", _has_method, follows_method=True),
    StepSource(".copies.archive", lambda it: it.plan.copy),
    StepSource(".copies.rotate", lambda it: it.job.settings.backup or it.backup, follows_method=True),
    StepSource(".proof.unarchived", lambda it: it.method and not it.job.needs(Need.SCRUBBING), follows_method=True),
    StepSource(".proof.terms", lambda it: it.job.settings.verify_terms),
    StepSource(".copies.remove_archive_records", _may_expire),
    StepSource(".space.tidy", lambda it: it.job.settings.tidy_after is not None),
]
