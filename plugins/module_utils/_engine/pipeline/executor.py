"""The one executor. In check mode it adds up the effects that the steps state; otherwise it applies them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..runtime.copies import journal
from ..runtime.job import Job, OutOfTime, Unfinished
from ..runtime.request import Request
from ..steps.step import WITH_WRITER, Situation, Stage, Step

if TYPE_CHECKING:
    from ..runtime.writing.worksite import Worksite


class Course(NamedTuple):
    """Everything that a run will do."""

    steps: Sequence[Step]
    situation: Situation | None = None  # that they were planned from, which each transaction checks again
    out_of_time: str = "max_duration ran out before the work was done. The next run carries on."

    def at(self, *stages: Stage) -> list[Step]:
        return [step for stage in stages for step in self.steps if step.stage is stage]


def execute(job: Job, course: Course) -> None:
    if not course.steps:
        return
    _require_folders(job, course)
    if not job.request.check:
        _carry_out(job, course)
        return
    _require_sound(job, course)
    for step in course.at(*Stage):
        job.outcome.add(step.effects())


def perform(request: Request, changes: Iterable[Callable[[], None]]) -> None:
    """For changes to a home that are no store's steps."""
    for change in () if request.check else changes:
        change()


def _require_folders(job: Job, course: Course) -> None:
    """Copies must not be written under an empty mount point."""
    archives = course.situation and (course.at(Stage.ROWS) or course.situation.plan.copy) or job.settings.database
    backs_up = course.at(Stage.BACKUP) or job.settings.database
    job.places.require_present(
        job.settings.archive_dir if archives else None, job.settings.backup_dir if backs_up else None
    )


def _require_sound(job: Job, course: Course) -> None:
    if any(step.rests_on_the_store for step in course.steps):
        from ..runtime import soundness

        soundness.require(job)


def _carry_out(job: Job, course: Course) -> None:
    from ..runtime.writing.worksite import Worksite

    it = course.situation
    site = Worksite(job, it.found.snapshot, it.files, it.method) if it else Worksite(job)
    _apply(site, course.at(Stage.BACKUP))
    _require_sound(job, course)
    _apply(site, course.at(Stage.BEFORE))
    journal.begin(job, (step.effects() for step in course.steps if step.journaled))
    if course.at(*WITH_WRITER):
        with job.writing(punching=job.settings.punch_holes and bool(course.at(Stage.SPACE))) as site.writer:
            _write(site, course)
    _apply(site, course.at(Stage.AFTER))


def _write(site: Worksite, course: Course) -> None:
    for step in course.at(*WITH_WRITER):
        step.prepare(site)
    try:
        _apply(site, course.at(Stage.ROWS, Stage.SPACE))
    except Unfinished as stop:
        site.job.outcome.details.complete = False
        site.job.warn(course.out_of_time if isinstance(stop, OutOfTime) else str(stop))
    _apply(site, course.at(Stage.SETTLE))


def _apply(site: Worksite, steps: Iterable[Step]) -> None:
    for step in steps:
        if step.progress:
            site.job.progress(step.progress)
        step.apply(site)
