"""Turn recall on or off."""

from __future__ import annotations

from ..config.needs import Need
from ..model.errors import Refusal
from ..pipeline import executor
from ..runtime.job import OpenedJob
from ..steps import recall


def switch(job: OpenedJob, on: bool) -> None:
    """Hermes's own command enables only a plugin that is there, so the files come even if the settings cannot."""
    try:
        steps, refusal = recall.plan(job, on, with_settings=True), None
    except Refusal as error:
        steps, refusal = recall.plan(job, on, with_settings=False), error
    executor.execute(job, executor.Course(steps))
    if refusal and on:
        raise refusal


def set_recall(job: OpenedJob) -> None:
    """Turn recall on or off. Without the option, maintenance only brings the plugin up to this release."""
    if job.settings.recall is not None:
        switch(job, job.settings.recall)
    elif job.needs(Need.UPKEEP):
        executor.execute(job, executor.Course(recall.plan(job, on=True, with_settings=False)))
