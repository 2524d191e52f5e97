"""Spilled tool output goes into the archive with its session, and its file goes once no message names it."""

from __future__ import annotations

from collections.abc import Iterable

from ..model import Plan
from ..store import spill, transcripts
from ..store.schema import Schema
from ..store.transcripts import Transcript
from .job import Job


def add_to(job: Job, schema: Schema, owned: dict[str, list[Transcript]]) -> None:
    for file, sessions in sorted(job.read(lambda connection: spill.sessions_by_file(connection, schema, job.store)).items()):
        for name in sessions:
            owned[name] = [*owned.get(name, ()), file]


def note_archived(job: Job, files: Iterable[Transcript]) -> None:
    """Before the rows change, so that the next run finishes for a killed one."""
    new = {each for each in files if each.spilled}
    if new:
        job.ledger.update(pending_spill=sorted(new | _pending(job)))


def _pending(job: Job) -> set[Transcript]:
    return {Transcript(*each) for each in job.ledger.get("pending_spill") or ()}


def expected_bytes(plan: Plan, owned: dict[str, list[Transcript]]) -> int:
    going = {name for fate in plan.removing for name in fate.conversation.ids}
    staying = {each for name, files in owned.items() if name not in going for each in files}
    return sum(each.size for each in {each for name in going for each in owned.get(name, ()) if each.spilled} - staying)


def remove(job: Job, schema: Schema) -> None:
    if not _pending(job):
        return
    if job.request.check:
        named = job.read(lambda connection: spill.sessions_by_file(connection, schema, job.store))
        size = sum(each.size for each in _pending(job) - named.keys() if transcripts.describe(job.store, each.name) == each)
    else:
        size = job.read(lambda connection: spill.remove_unnamed(connection, schema, job.store, _pending(job)))
        job.ledger.update(pending_spill=None)
    job.outcome.removed_bytes += size
    job.outcome.changed |= bool(size)
