"""The health subset of the facts."""

from __future__ import annotations

import time

from ...model.errors import Refusal
from ...model.health import Health, HealthReport
from ...model.units import MINUTE, duration_text
from ...runtime.health import examination
from ...runtime.job import Job
from ...store.health.diagnosis import OutOfBudget

BUDGET = 10 * MINUTE  # for a store, unless max_duration is set


def check(job: Job) -> HealthReport:
    budget, started = job.settings.max_duration or BUDGET, time.monotonic()
    try:
        with examination.examined(job, lambda: time.monotonic() - started > budget) as examined:
            return examination.report(job, examined.found)
    except OutOfBudget:
        reason = f"it took longer than {duration_text(budget)}. Give it longer with max_duration."
    except Refusal as refusal:
        reason = str(refusal)
    # pylint: disable-next=used-before-assignment
    job.warn(f"its health was not checked: {reason}")
    return HealthReport(Health.UNKNOWN, [], [], reason)
