"""When a merge of the search index that was put off can wait no longer."""

from __future__ import annotations

from collections.abc import Sequence

from ..config.needs import Need
from ..model.enums import Action
from ..runtime.job import OpenedJob
from ..steps.step import Stage, Step


def wants_dead_words_gone(job: OpenedJob, steps: Sequence[Step]) -> bool:
    """The index may keep an archived conversation's words only for as long as the archive does."""
    if not job.owed.dead_share:
        return False
    if job.needs(Need.SCRUBBING) or job.needs(Need.SMALL_GAINS) or job.settings.vacuum == "always":
        return True
    marks = (mark for step in steps if step.stage is Stage.AFTER and step.journaled for mark in step.effects().marks)
    return any(mark.action == Action.EXPIRED and mark.ids for mark in marks)
