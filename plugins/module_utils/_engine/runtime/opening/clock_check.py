"""Notice a clock that has jumped. Until it is believed again, nothing is destroyed for its age."""

from __future__ import annotations

import time

from ...model.units import DAY, iso
from ..job import OpenedJob

LONGEST_GAP = 400 * DAY  # more than lies between two runs of a yearly schedule
CLOCK_WAIT = 14 * DAY
_WORTH_NOTING = DAY / 4


def check(job: OpenedJob) -> None:
    now, doubted = min(job.now, time.time()), job.noted.clock_doubted  # a forecast is no jump
    believed = job.noted.clock or now
    since = doubted if doubted and abs(now - doubted) < LONGEST_GAP else now
    if abs(now - believed) <= LONGEST_GAP or now - since >= CLOCK_WAIT:
        job.opened.note_later(clock=believed if abs(now - believed) < _WORTH_NOTING else now, clock_doubted=None)
        return
    job.opened.note_later(clock_doubted=since)
    job.outcome.details.clock_jumped = True
    job.warn(
        f"the clock has jumped from {iso(believed)} to {iso(now)}, so no backup is rotated, "
        "no archive expires and nothing goes "
        f"without an archive until {iso(since + CLOCK_WAIT)}. If the clock is wrong, set it, "
        "and undo this run with hermes_restore."
    )
