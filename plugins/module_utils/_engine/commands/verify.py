"""The hermes_verify command, and the same proof at the end of maintenance."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..model.errors import NoRoom, StoreError
from ..model.plain import Json
from ..model.storage import Backup
from ..model.units import iso
from ..pipeline import executor
from ..runtime.health import remedies
from ..runtime.job import OpenedJob
from ..runtime.off_host import remote
from ..steps.proof import rehearsal
from ..store.archive.container import Archive
from ..store.remote.repository import RemoteSnapshot
from ..store.tables import rows

_NO_SNAPSHOT = "it has no snapshot of this store"
_REMEDY = "Make a new backup with backup.yml, mend the repository as restic check advises, and run verify.yml again"


def verify(job: OpenedJob) -> None:
    job.places.require_present()
    job.outcome.counts, job.outcome.details.copies = job.read(rows.visible_counts), listing(job)
    if not (job.outcome.details.copies or job.settings.remote):
        raise StoreError("it has no backup to prove", "Make one with backup.yml")
    faults = _prove(job)
    if job.settings.remote and not faults and all(each["kind"] != "snapshot" for each in job.outcome.details.copies):
        faults = f"{job.settings.remote.name}: {_NO_SNAPSHOT}"  # which a preview can tell too
    if faults:
        raise StoreError(faults, _REMEDY)


def after_maintenance(job: OpenedJob) -> None:
    try:
        if faults := _prove(job):
            job.warn(f"a copy does not restore: {faults}. {_REMEDY}.")
    except NoRoom as error:
        job.warn(f"its copies were not proved to restore: {remedies.exact(job, error)}")


def _prove(job: OpenedJob) -> str:
    """Returns the faults."""
    checks: dict[str, Callable[[], object]] = {
        each.path: partial(rehearsal.check_backup, job, each, True) for each in job.places.backups()[:1]
    }
    if job.settings.remote:
        checks[job.settings.remote.name] = partial(_check_remote, job)
    executor.execute(job, executor.Course([rehearsal.Prove(checks)] if checks else []))
    return "; ".join(job.outcome.details.verified.faults) if job.outcome.details.verified else ""


def _check_remote(job: OpenedJob) -> None:
    job.remote.list_again()
    newest = remote.readable(job)[:1]
    if not newest:
        raise StoreError(_NO_SNAPSHOT)
    job.remote.repository.check()
    rehearsal.check_snapshot(job, newest[0], Archive.verify, True)


def listing(job: OpenedJob) -> list[Json]:
    """The store's backups and snapshots, newest first."""
    copies: list[tuple[Backup | RemoteSnapshot, Json]] = [
        (each, {"kind": "backup", "name": each.path, "bytes": each.size}) for each in job.places.backups()
    ]
    copies += [
        (each.snapshot, {"kind": "snapshot", "name": each.name, "scope": each.snapshot.scope})
        for each in remote.searched(job)
    ]
    return [
        {
            **about,
            "time": iso(copy.taken),
            "label": copy.label if job.account.is_labelled(copy.label, copy.sequence) else None,
            "schema": copy.schema,
            "sessions": copy.sessions,
        }
        for copy, about in sorted(copies, key=lambda each: (each[0].sequence, each[0].taken), reverse=True)
    ]
