"""The hermes_repair command: choose the least drastic steps that mend a store."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.errors import Refusal, StoreError
from ...model.health import Fault, Harm, Health, HealthReport, Mend, Repair
from ...model.plain import ABSENT
from ...model.results import Salvaged
from ...model.storage import Store
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.health import examination
from ...runtime.health.examination import Examined
from ...runtime.health.remedies import repair_command
from ...runtime.job import Job, OpenedJob
from ...steps.repair.in_place import MendInPlace
from ...steps.repair.replace import Replace
from ...store.db import connection as db
from ...store.health import mending
from ...store.system import files, hazards
from ...store.tables import rows
from . import new_database

_IN_PLACE = {Harm.SCHEMA: Mend.SCHEMA, Harm.INDEX: Mend.REINDEX, Harm.SEARCH: Mend.SEARCH, Harm.TRIGGER: Mend.TRIGGER}
_WINDOW = "Stop Hermes for it, or name its services and set service_action: stop"


def repair(job: OpenedJob) -> None:
    job.progress("check")
    with examination.examined(job) as examined:
        faults, details = examined.found.faults, job.outcome.details
        details.health, details.repairs = examination.report(job, examined.found), []
        if details.health.status is Health.DAMAGED and not job.settings.salvage:
            raise StoreError(
                f"{_named(faults)} cannot be mended without losing rows, so nothing was changed",
                "Salvage the rest with: "
                f"{repair_command(job, salvage=True)} (a preview of that says what would be lost)",
            )
        for hazard in hazards.around(job.store, job.holders, job.settings.allow_shared_mount) if faults else ():
            raise hazard
        repairs = _in_place(examined, job.store)
        if repairs is None:
            _replace(job, examined, details.health)
            return
        with db.frozen(examined.copy) as copy:
            job.outcome.counts = rows.counts(copy)
        if repairs:
            strategy.require_room({"store": 2 * files.size_of(examined.copy)}, job.places.disks())
            executor.execute(job, executor.Course([MendInPlace(list(repairs), _too_slow(job, repairs))]))


def _named(faults: Sequence[Fault]) -> str:
    return "the damage to " + ", ".join(dict.fromkeys(each.name for each in faults))


def _in_place(examined: Examined, store: Store) -> dict[Repair, float] | None:
    """None if it takes a new file: SQLite cannot free a damaged page safely.

    The steps are tried on the copy, and come with the seconds that they took.
    """
    faults = examined.found.faults
    if not all(each.harm in _IN_PLACE for each in faults):
        return None
    repairs = list(dict.fromkeys(Repair(_IN_PLACE[each.harm], each.name) for each in faults))
    return mending.rehearsed(examined.copy, repairs, store) if repairs else {}


def _too_slow(job: Job, repairs: dict[Repair, float]) -> list[Repair]:
    limit = job.settings.max_lock
    if limit is None or not job.holders.held or job.request.circumstances.services_will_stop:
        return []
    return [each for each, seconds in repairs.items() if seconds > limit / 2]


def _replace(job: OpenedJob, examined: Examined, health: HealthReport) -> None:
    if (
        job.holders.forbid_replacing(job.settings.allow_shared_mount)
        and not job.request.circumstances.services_will_stop
    ):
        job.outcome.details.needs_window = [
            Repair(Mend.SALVAGE if health.status is Health.DAMAGED else Mend.REWRITE, "state.db")
        ]
        raise Refusal(
            f"{_named(examined.found.faults)} takes a new file, and it is held by {job.holders.describe()}",
            job.holders.remedy or _WINDOW,
        )
    built = new_database.build(job, examined)
    strategy.require_room({"store": files.size_of(built.path)}, job.places.disks())
    job.outcome.counts = built.counts
    executor.execute(
        job,
        executor.Course(
            [Replace(built.path, examined.signature, built.restored, built.stated, job.outcome.bytes_before)]
        ),
    )
    job.outcome.report = Salvaged(built.lost or ABSENT)
