"""When a store's copies were last proved to restore, and whether that is due or late.

`Noted.proof` has the `time` of the last proof that passed, the `error` of the last one, and from the policy how often
one is wanted (`every`) and `since` when.
"""

from __future__ import annotations

from ...model.units import DAY, duration_text, iso
from ..job import OpenedJob

_WITH_A_REMOTE = 30 * DAY


def note_policy(job: OpenedJob) -> None:
    settings, noted = job.settings, job.noted.proof
    every = settings.verify_every if "verify_every" in settings.given else _WITH_A_REMOTE if settings.remote else None
    policy = {"every": every, "since": noted.get("since", job.now)} if every else {}
    job.opened.note_later(proof={"time": noted.get("time"), "error": noted.get("error"), **policy})


def note_result(job: OpenedJob, error: str | None) -> None:
    job.opened.note_later(proof={**job.noted.proof, "error": error, **({} if error else {"time": job.now})})


def is_due(job: OpenedJob) -> bool:
    """A little early, or a monthly run would skip one after February. By default the first waits its turn too."""
    noted = job.noted.proof
    last = noted.get("time") or (0.0 if "verify_every" in job.settings.given else noted.get("since", 0.0))
    return "every" in noted and (bool(noted.get("error")) or abs(job.now - last) >= 0.9 * noted["every"])


def lateness(job: OpenedJob) -> str | None:
    noted = job.noted.proof
    if "every" not in noted or job.now - max(noted.get("time") or 0, noted["since"]) < 2 * noted["every"]:
        return None
    state = (
        f"were last proved to restore on {iso(noted['time'])[:10]}"
        if noted.get("time")
        else "have never been proved to restore"
    )
    return f"its copies {state}, and verify_every is {duration_text(noted['every'])}. Run verify.yml."
