"""Save a copy of a store whose pages are sound, then mend it, one short transaction a step."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.errors import Overrun, Refusal
from ...model.health import Repair
from ...model.plain import ABSENT
from ...model.results import Details
from ...model.units import stamp
from ...runtime.health import soundness
from ...runtime.job import OpenedJob
from ...runtime.writing.write_context import WriteContext
from ...store.db.writer import Writer
from ...store.health import image, mending
from ...store.system import files
from ..step import Stage, Step


@dataclass(frozen=True)
class MendInPlace(Step):
    stage = Stage.BEFORE
    progress = "repair"
    repairs: Sequence[Repair]
    too_slow: Sequence[Repair]  # beside a holder

    def effects(self) -> Effects:
        return self._of([each for each in self.repairs if each not in self.too_slow])

    def _of(self, done: list[Repair]) -> Effects:
        left = [each for each in self.repairs if each not in done]
        named = ", ".join(f"{each.step} {each.target}" for each in left)
        window = Refusal(
            f"{named} would keep Hermes waiting for longer than max_lock",
            "Stop Hermes for it, or name its services and set service_action: stop",
        )
        return Effects(
            changed=bool(done),
            details=Details(repairs=done, needs_window=left or ABSENT),
            failure=window if left else None,
        )

    def apply(self, site: WriteContext) -> None:
        job, done = site.job, []
        fitting = [each for each in self.repairs if each not in self.too_slow]
        if fitting:
            site.did(self._save_a_copy(job))
            with closing(Writer(job.store, job.settings.max_lock, job.places.temp, mending=True)) as writer:
                done = [each for each in fitting if _mend(writer, each)]
                site.writer = writer
                site.make_room()
        if len(done) == len(self.repairs):
            job.opened.owe(repair_copy=None)
        site.did(self._of(done))

    def _save_a_copy(self, job: OpenedJob) -> Effects:
        """One that was saved for a repair that is not finished yet still serves."""
        earlier = job.owed.repair_copy and job.identity.relocated(job.owed.repair_copy)
        if earlier and os.path.exists(earlier):
            return Effects(details=Details(saved=earlier))
        path = f"{os.path.realpath(job.store.path)}.pre-repair-{stamp(job.now)}-{os.urandom(3).hex()}"
        with files.partial(os.path.dirname(path)) as draft:
            job.progress("backup")
            image.take(job.store.path, draft, soundness.giving_way(job, "saving a copy"))
            job.opened.owe(repair_copy=path)
            files.publish(draft, path)
        return Effects(backup_bytes=files.size_of(path), details=Details(saved=path))


def _mend(writer: Writer, repair: Repair) -> bool:
    try:
        with writer.transaction(smallest=True) as connection:
            mending.apply(connection, repair)
    except Overrun:
        return False
    finally:
        writer.rest()
    return True
