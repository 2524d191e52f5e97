"""What a store's snapshots hold of the agent."""

from __future__ import annotations

import os

from ...model.enums import Scope
from ...model.plain import ABSENT
from ...model.results import AgentSize
from ...model.units import some
from ...store.agent.inventory import Inventory
from ..job import OpenedJob
from . import remote, remote_record

_LARGE, _FOLDERS_SHOWN = 500_000_000, 10


def scope(job: OpenedJob) -> Scope:
    """Unless it is given, that of the newest snapshot, so that no upgrade sends more than was sent before."""
    earlier = (each.scope for each in remote.own(job))
    return Scope(job.settings.backup_scope or next(earlier, Scope.AGENT))


def listed(job: OpenedJob, chosen: Scope) -> Inventory | None:
    settings, there = job.settings, job.remote.settings
    if chosen is Scope.SESSIONS:
        return None
    ours = (
        settings.backup_dir,
        settings.archive_dir,
        settings.temp_dir,
        there.password_file,
        there.repository.removeprefix("local:"),
    )
    real = {
        os.path.realpath(os.path.expanduser(each))
        for each in (*ours, *job.places.backup_folders, *job.places.all_archives)
        if each
    }
    return Inventory(job.store, chosen is Scope.AGENT_AND_KEYS, real, remote_record.current(job).databases)


def inventory(job: OpenedJob) -> Inventory | None:
    """Also notes the scope and the sizes in the result."""
    chosen, settings = scope(job), job.settings
    remote_record.update(
        job,
        is_scope_open=chosen is Scope.SESSIONS
        and not settings.backup_scope
        and remote_record.current(job).is_scope_open,
    )
    job.outcome.details.backup_scope = chosen
    found = listed(job, chosen)
    if not found:
        return None
    job.outcome.details.agent = AgentSize(
        sum(found.sizes.values()),
        dict(found.sizes.most_common(_FOLDERS_SHOWN)),
        [name for name, size in found.sizes.most_common() if size > _LARGE],
        found.links_out or ABSENT,
    )
    job.warn(*[f"the snapshot lacks {some(found.unread)}, which its owner cannot read."] if found.unread else ())
    return found
