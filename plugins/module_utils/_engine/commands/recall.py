"""Turn recall on or off."""

from __future__ import annotations

from ..model.errors import Refusal
from ..pipeline import executor
from ..runtime.job import OpenedJob


def switch(job: OpenedJob, on: bool) -> None:
    """Hermes's own command enables only a plugin that is there, so the files come even if the settings cannot."""
    from ..steps import recall

    try:
        steps, refusal = recall.plan(job, on, with_settings=True), None
    except Refusal as error:
        steps, refusal = recall.plan(job, on, with_settings=False), error
    executor.execute(job, executor.Course(steps))
    if refusal and on:
        raise refusal


def set_recall(job: OpenedJob) -> None:
    """Turn recall on or off, if the option is given."""
    if job.settings.recall is not None:
        switch(job, job.settings.recall)
