"""What a run tells the operator besides its actions."""

from __future__ import annotations

from ..model import Plan
from .job import Job
from .survey import Survey

_NAMED = 5


def give(job: Job, found: Survey, plan: Plan) -> None:  # noqa: ARG001
    undated = sorted(name for name, session in found.snapshot.sessions.items() if session.last_active is None)
    if undated:
        job.outcome.details["undated"] = undated[: job.settings.id_limit]
        job.warn(f"{len(undated)} sessions have no usable date and are kept: {some(undated)}.")


def some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
