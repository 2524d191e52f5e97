"""Examine a store's health on a scratch copy, and say how to mend it."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..model.errors import Refusal
from ..model.health import Fault, Harm, Health, HealthReport, Problem
from ..rules.space import strategy
from ..store.backup import snapshot
from ..store.db import connection as db
from ..store.health import diagnosis, image
from ..store.health.diagnosis import Diagnosis, OutOfBudget
from ..store.system import files
from . import soundness
from .job import Job
from .remedies import repair_command


class Examined(NamedTuple):
    copy: str
    found: Diagnosis
    signature: list[list[int] | None]  # of the store, when it was copied


@contextmanager
def examined(job: Job, overdue: Callable[[], bool] = bool, copies: int = 1) -> Iterator[Examined]:
    """The copy's folder is the caller's to use, and has room for that many copies."""
    parent, started = files.existing_ancestor(job.places.temp), time.monotonic()
    strategy.require_room({"temp": copies * os.path.getsize(job.store.path)}, job.places.disks())

    def give_way(done: float, blocking: bool) -> None:
        job.progress("check", done / 2)
        if overdue():
            raise OutOfBudget
        if blocking and soundness.keeps_hermes_waiting(job, started):
            raise Refusal(
                "in DELETE journal mode copying the store keeps Hermes from writing for longer than max_lock",
                "Stop Hermes meanwhile",
            )

    with tempfile.TemporaryDirectory(dir=parent) as folder:
        copy = os.path.join(folder, "state.db")
        signature = snapshot.source_signature(job.store)
        complaint = image.take(job.store.path, copy, give_way)
        yield Examined(
            copy,
            Diagnosis([Fault(Harm.HEADER, "the header", complaint)], [])
            if complaint
            else _diagnosed(job, copy, overdue),
            signature,
        )


def _diagnosed(job: Job, copy: str, overdue: Callable[[], bool]) -> Diagnosis:
    found = diagnosis.of(copy, job.store, overdue)
    if not found.faults:
        try:
            job.read(db.root_pages)
        except db.Error as error:  # a copy has the right length even if the file has not
            found.faults.append(Fault(Harm.PAGES, "the file", str(error)))
    return found


def report(job: Job, found: Diagnosis) -> HealthReport:
    loses = any(each.harm.loses_rows for each in found.faults)
    command = repair_command(job, salvage=loses)
    problems = [Problem(harm, name, detail, harm.meaning, command) for harm, name, detail in found.faults]
    return HealthReport(
        Health.DAMAGED if loses else Health.REPAIRABLE if problems else Health.OK, problems, found.notes
    )
