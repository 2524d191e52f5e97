"""Whether maintenance is keeping up with a store."""

from __future__ import annotations

import math

from ...config.cron import Cron
from ...model.enums import Level
from ...model.facts import DiskAlert
from ...model.plain import Json
from ...model.units import DAY, HOUR, duration_text, iso

_GRACE = 2 * HOUR  # for a run to finish


def overdue(
    last_run: Json | None,
    last_success: float | None,
    schedule: Cron | None,
    installed: float,
    expect_every: float | None,
    now: float,
) -> str | None:
    """The cause and the remedy, if the store is not being maintained as it should be."""
    if last_run and last_run["status"] != "ok":
        return (
            f"the last run, at {last_run['time']}, {'failed' if last_run['status'] == 'failed' else 'was skipped'}: "
            f"{last_run['reason']}"
        )
    since = f"the last success was at {iso(last_success)}" if last_success else "no run has ever succeeded"
    if expect_every is not None:
        late = not last_success or now > last_success + expect_every + min(_GRACE, expect_every / 2)
        return (
            f"{since}, and one is expected every {duration_text(expect_every)}. Check the job that runs maintain.yml."
            if late
            else None
        )
    due = schedule.next_after(max(last_success or 0, installed)) if schedule else None
    if due and now > due + _GRACE:
        return (
            f"a run was due at {iso(due)}, but {since}. Check that the scheduler is running, "
            "and read maintenance/runner.log."
        )
    return None


def growth_per_day(samples: list[list[float]], size: int, now: float) -> float | None:
    """From the size that the oldest sampled run left to the size now: growth net of maintenance."""
    if not samples or now - samples[0][0] < DAY / 2:
        return None
    return (size - samples[0][2]) / (now - samples[0][0]) * DAY


def used_percent(used: int, free: int) -> float:
    return 100 * used / (used + free) if used else 0.0


def disk_alert(used: int, free: int, warning: float | None, urgent: float | None) -> DiskAlert | None:
    percent = used_percent(used, free)
    limits = zip(Level, (urgent, warning))
    passed = {level: limit for level, limit in limits if limit is not None and percent > limit}
    if not passed:
        return None
    level = next(iter(passed))
    reason = f"the disk is {math.ceil(percent)}% full, past disk_{level} ({passed[level]:g}%)"
    return DiskAlert(level, reason, math.ceil(used - (used + free) * min(passed.values()) / 100))
