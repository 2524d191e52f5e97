"""Notice a clock that has jumped. Until it is believed again, nothing is destroyed for its age."""

from __future__ import annotations

import time

from ...model.units import DAY, iso
from ..job import Job

LONGEST_GAP = 400 * DAY  # more than lies between two runs of a yearly schedule
CLOCK_WAIT = 14 * DAY


def check(job: Job) -> None:
    memory, now = job.memory, min(job.now, time.time())  # a forecast is no jump
    believed = memory.clock or memory.last_success or now
    since = memory.clock_doubted if memory.clock_doubted and abs(now - memory.clock_doubted) < LONGEST_GAP else now
    if abs(now - believed) <= LONGEST_GAP or now - since >= CLOCK_WAIT:
        memory.clock, memory.clock_doubted = now, None
        return
    memory.clock, memory.clock_doubted, job.outcome.details.clock_jumped = believed, since, True
    job.warn(
        f"the clock has jumped from {iso(believed)} to {iso(now)}, so no backup is rotated, "
        "no archive expires and nothing goes "
        f"without an archive until {iso(since + CLOCK_WAIT)}. If the clock is wrong, set it, "
        "and undo this run with hermes_restore."
    )
