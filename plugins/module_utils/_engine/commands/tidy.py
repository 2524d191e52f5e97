"""The hermes_tidy command."""

from __future__ import annotations

from ..pipeline import executor
from ..runtime import survey
from ..runtime.job import OpenedJob
from ..steps.space.tidy import older_than


def tidy(job: OpenedJob) -> None:
    found = job.read(lambda connection: survey.take(job, connection))
    executor.execute(job, executor.Course([*older_than(job, found.snapshot, job.settings.older_than)]))
