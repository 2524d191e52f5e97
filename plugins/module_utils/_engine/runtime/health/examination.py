"""Examine a store's health on a scratch copy, and say how to mend it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...model.health import Fault, Harm, Health, HealthReport, Problem
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.health import diagnosis, image
from ...store.health.diagnosis import Diagnosis, OutOfBudget
from ...store.system import files
from ..job import Job
from . import soundness
from .remedies import repair_command


class Examined(NamedTuple):
    copy: str
    found: Diagnosis
    signature: list[list[int] | None]  # of the store, when it was copied


@contextmanager
def examined(job: Job, overdue: Callable[[], bool] = bool) -> Iterator[Examined]:
    """The copy's folder is the caller's to use."""
    parent, to_hermes = files.existing_ancestor(job.places.temp), soundness.giving_way(job, "copying the store")

    def give_way(done: float, blocking: bool) -> None:
        job.progress("check", done / 2)
        if overdue():
            raise OutOfBudget
        to_hermes(done, blocking)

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
