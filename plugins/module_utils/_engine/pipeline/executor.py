"""The one executor. In check mode it adds up the effects that the steps state; otherwise it applies them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..model.errors import LimitReached, NoRoom
from ..rules.space.strategy import WORKING_ROOM
from ..runtime import unfinished_work
from ..runtime.copies import journal
from ..runtime.job import Job, OpenedJob, OutOfTime, StoppedEarly
from ..runtime.request import Request
from ..steps.step import WITH_WRITER, Situation, Stage, Step
from ..store.system import files, reserve

if TYPE_CHECKING:
    from ..runtime.writing.write_context import WriteContext


class Course(NamedTuple):
    """Everything that a run will do."""

    steps: Sequence[Step]
    situation: Situation | None = None  # that they were planned from, which each transaction checks again
    out_of_time: str = "max_duration ran out before the work was done. The next run carries on."
    growth: int = 0  # the most disk space that its rows can take

    def at(self, *stages: Stage) -> list[Step]:
        return [step for stage in stages for step in self.steps if step.stage is stage]


def execute(job: OpenedJob, course: Course) -> None:
    if not course.steps:
        return
    _require_folders(job, course)
    if not job.request.check:
        method = course.situation and course.situation.method
        with reserve.borrowing(files.existing_ancestor(job.store.path), bool(method and method.borrows)):
            _carry_out(job, course)
        return
    _require_sound(job, course)
    for step in course.at(*Stage):
        job.outcome.add(step.effects())
        step.suppose(job)


def perform(request: Request, changes: Iterable[Callable[[], None]]) -> None:
    """For changes to a home that are no store's steps."""
    for change in () if request.check else changes:
        change()


def _require_folders(job: OpenedJob, course: Course) -> None:
    """Copies must not be written under an empty mount point."""
    archives = course.situation and (course.at(Stage.ROWS) or course.situation.plan.copy) or job.settings.database
    backs_up = course.at(Stage.BACKUP) or job.settings.database
    job.places.require_present(
        job.settings.archive_dir if archives else None, job.settings.backup_dir if backs_up else None
    )


def _require_sound(job: Job, course: Course) -> None:
    if any(step.rests_on_the_store for step in course.steps):
        from ..runtime.health import soundness

        soundness.require(job)


def _carry_out(job: OpenedJob, course: Course) -> None:
    from ..runtime.writing.write_context import WriteContext

    it = course.situation
    site = WriteContext(job, it.found.snapshot, it.files, it.method) if it else WriteContext(job)
    _apply(site, course.at(Stage.BACKUP))
    _require_sound(job, course)
    _apply(site, course.at(Stage.BEFORE))
    journal.begin(job, (step.effects() for step in course.steps if step.journaled))
    if course.at(*WITH_WRITER):
        with job.writing(punching=job.settings.punch_holes and bool(course.at(Stage.SPACE))) as site.writer:
            _write(site, course)
    _apply(site, course.at(Stage.AFTER))


def _write(site: WriteContext, course: Course) -> None:
    for step in course.at(*WITH_WRITER):
        step.prepare(site)
    job, free = site.job, files.free_space(site.job.store.path)[1]
    try:
        try:
            _apply(site, course.at(Stage.ROWS))
        except LimitReached as stop:  # what has been deleted so far is still given back
            job.outcome.details.complete = False
            job.outcome.shortfall = _with_what_is_left(job, course, stop, free) if isinstance(stop, NoRoom) else stop
        for step in course.at(Stage.SPACE):
            try:
                _apply(site, [step])
            except LimitReached as stop:
                left = stop.needing(WORKING_ROOM, "giving space back") if isinstance(stop, NoRoom) else stop
                job.outcome.details.complete = False
                job.warn(str(left))
    except StoppedEarly as stop:
        job.outcome.details.complete = False
        job.warn(course.out_of_time if isinstance(stop, OutOfTime) else str(stop))
    _apply(site, course.at(Stage.SETTLE))


def _with_what_is_left(job: OpenedJob, course: Course, stop: NoRoom, free_before: int) -> NoRoom:
    """The error, with the sessions that the run did not get to and the room that they need."""
    stated = [step.effects() for step in course.at(Stage.ROWS)]
    left: dict[str, set[str]] = {}
    for mark in (mark for each in stated for mark in each.marks):
        left.setdefault(mark.action, set()).update(mark.ids)
    left = {action: ids.difference(job.outcome.ids.get(action, ())) for action, ids in left.items()}
    taken = free_before - files.free_space(job.store.path)[1]
    archives = sum(each.archive_bytes for each in stated) - job.outcome.archive_bytes
    needed = max(stop.missing, WORKING_ROOM) + max(0, archives) + max(0, course.growth - max(0, taken))
    begun = [f"the rest of the {each.work} of {each.ids[0]}" for each in unfinished_work.listed(job)]
    text = ", ".join([*begun, *(f"{len(ids)} sessions to be {action}" for action, ids in left.items() if ids)])
    return stop.needing(needed + max(0, -reserve.above(stop.folder)), text)


def _apply(site: WriteContext, steps: Iterable[Step]) -> None:
    for step in steps:
        if step.progress:
            site.job.progress(step.progress)
        step.apply(site)
