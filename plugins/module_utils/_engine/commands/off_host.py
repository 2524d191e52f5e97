"""What ends a run: sending a snapshot to the remote. If that fails, all that was done on the host stands."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..config.needs import Need
from ..model.errors import Refusal
from ..model.results import Sent
from ..pipeline import executor
from ..runtime.health import remedies
from ..runtime.job import OpenedJob
from ..runtime.off_host import agent, lost_records, remote, remote_record
from ..runtime.places import absence_remedy
from ..steps.remote import forget, send
from ..steps.step import Step
from ..store.remote.faults import RemoteError
from ..store.system import files, hazards
from ..store.system.failures import explain


def send_snapshot(job: OpenedJob) -> None:
    there, details = job.remote, job.outcome.details
    details.remote = Sent(there.repository.name)
    remote_record.update(job, in_use=True, keep=list(there.settings.keep))
    try:
        executor.execute(job, executor.Course(list(_steps(job))))
    except Exception as raised:  # noqa: BLE001 - whatever it is, local maintenance goes on
        error = remedies.exact(job, explain(raised))
        said = f"{'old snapshots were not removed' if details.remote.sent else 'no snapshot was sent'}: {error}"
        details.remote = details.remote._replace(error=said)
        passes = isinstance(error, RemoteError) and error.fault.passes
        if passes or job.needs(Need.UPKEEP) or job.outcome.error:
            job.warn(said)
        else:
            job.outcome.stop(RemoteError(said.removesuffix("."), ""))
    else:
        remote_record.update(job, mount=_mount_point(there.settings.repository))
    remote_record.update(job, error=details.remote.error)


def create_repository(job: OpenedJob) -> None:
    """Two hosts that create one at the same moment leave it with two keys, and unreadable. So one goes first."""
    record = remote_record.current(job)
    if job.settings.remote and not (record.snapshots or job.remote.exists):
        executor.execute(job, executor.Course([send.CreateRepository(job.settings.remote.name)]))


def _steps(job: OpenedJob) -> Iterator[Step]:
    there = job.remote
    name, creating = there.repository.name, not there.exists
    _require_whole(job)
    if creating:
        _require_mounted(job)
        yield send.CreateRepository(name)
    own, found = remote.own(job), agent.inventory(job)
    state, label = send.state_of(job, found), job.settings.label
    label = (
        None
        if any(each.label == label and job.account.is_labelled(each.label, each.sequence) for each in own)
        else label
    )
    if not own and (lost := remote_record.current(job).snapshots):
        job.warn(f"{name} no longer has any of the {len(lost)} snapshots that were sent there, so it begins afresh.")
    remote.note_snapshots(job)
    job.outcome.details.remote = Sent(name, own[0].id if own else None)
    is_due = job.outcome.changed or not own or own[0].state != state or label
    same_rows = own[0] if own and own[0].source == send.source_of(job) else None
    if is_due:
        lost_records.note_archives(job)
        yield send.Send(Sent(name, sent=True, created=creating), state, found, label, same_rows)
    if own and abs(job.now - (remote_record.current(job).checked or own[-1].taken)) >= remote_record.CHECK_EVERY:
        yield send.CheckRepository()  # before anything is forgotten
    if is_due:
        yield from forget.plan(job, same_rows.rows if same_rows else None)


def _require_whole(job: OpenedJob) -> None:
    if job.owed.slices:
        raise Refusal("a conversation is half deleted or half restored", "The next run finishes that, and sends one")
    for folder in set(job.places.absent()).intersection(job.noted.archive_folders):
        raise Refusal(f"{folder} holds archives of this store, and is not there", absence_remedy(folder))


def _require_mounted(job: OpenedJob) -> None:
    """A new repository must not be made under an empty mount point."""
    mount, folder = remote_record.current(job).mount, os.path.expanduser(job.remote.settings.repository)
    mount = mount or (hazards.unmounted_disk(folder) if folder.startswith("/") else None)
    gone = tuple(os.path.expanduser(each) + "/" for each in job.settings.gone_folders)
    if mount and mount != _mount_point(folder) and not (folder + "/").startswith(gone):
        raise Refusal(f"the repository {folder} was on a disk at {mount}, which is not mounted", absence_remedy(folder))


def _mount_point(repository: str) -> str | None:
    if not repository.startswith(("/", "~")):
        return None
    path = os.path.realpath(files.existing_ancestor(os.path.expanduser(repository)))
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    return path
