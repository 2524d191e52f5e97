"""Notice a clock that has jumped. Until it is believed again, nothing is destroyed for its age."""

from __future__ import annotations

import math
import time
from contextlib import suppress

from ...copies.log import Happened
from ...model.errors import EngineError
from ...model.units import DAY, iso
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.tables import sessions
from ..job import OpenedJob

LONGEST_GAP = 400 * DAY  # more than lies between two runs of a yearly schedule
CLOCK_WAIT = 14 * DAY
_WORTH_NOTING = DAY / 4


def check(job: OpenedJob) -> None:
    now, doubted = min(job.now, time.time()), job.noted.clock_doubted  # a forecast is no jump
    believed = job.noted.clock or now
    _redate_erases(job, min(believed, now) - DAY)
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


def _redate_erases(job: OpenedJob, after: float) -> None:
    """An erase keeps out what began before its time. If that time was wrong, it would keep out later sessions too."""
    recent = [each for each in job.account.erases_after(after) if "last_active" in each.facts]
    with suppress(db.Error, EngineError, OSError):  # the command itself says what is wrong with such a store
        present = job.read(lambda it: sessions.read_all(it, schemas.inspect(it))).sessions if recent else {}
        starts = [present[name].started_at or 0.0 for name in job.erasures.kept_out_of(present)] if present else []
        for erase in recent:
            if later := [each for each in starts if erase.facts["last_active"] < each <= erase.facts["time"]]:
                job.opened.record(Happened.REDATED, of=erase.id, time=math.nextafter(min(later), 0))
