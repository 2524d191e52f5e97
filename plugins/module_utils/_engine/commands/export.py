"""The hermes_export command."""

from __future__ import annotations

from ..model.enums import Action
from ..pipeline import executor
from ..rules.retention import planning
from ..runtime import survey
from ..runtime.job import Job
from ..runtime.secrets import redactor_for
from ..steps.copies.export import Export


def export(job: Job) -> None:
    found = job.read(lambda connection: survey.take(job, connection))
    plan = planning.plan_export(found.snapshot, job.settings, job.now)
    job.warn(*plan.warnings)
    executor.execute(job, executor.Course([Export(job, found.schema, plan.copy)]))
    job.outcome.ids[Action.EXPORTED] = redactor_for(job).value(job.outcome.ids[Action.EXPORTED])  # ids are text too
