"""The gate's part for snapshots: which of them have something that the host has lost."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from ...model.enums import RecordKind
from ...model.errors import EngineError
from ...model.units import some
from ...store.archive import shelf
from ...store.db import connection as db
from ...store.remote.contents import Contents
from ...store.remote.repository import Snapshot
from .. import survey
from ..job import Job
from . import coverage, remote
from .catalog import Catalog


def surplus(job: Job, going: Sequence[Snapshot]) -> list[Snapshot]:
    """`going` is newest first, so of several that have such a session the newest stays."""
    found, catalog = job.read(lambda connection: survey.take(job, connection)).snapshot, Catalog(job)
    holding = any(rule.hold for rule in job.settings.retention)
    safe = {*found.sessions, *(coverage.of(job, found).archived if holding else ())}
    lacking, allowed = catalog.lacking(found.sessions), []
    for each in going:
        snapshot = Contents(remote.of(job).repository, each)
        try:
            only_here = (_held(job, snapshot) - safe if holding else set()) | _archived(
                job, snapshot, catalog, lacking - safe
            )
        except (db.Error, EngineError, OSError) as error:
            job.warn(f"{snapshot.name} cannot be read, and stays in case it is a last copy: {error}")
            continue
        if only_here:
            job.warn(
                f"{snapshot.name} stays: it has {some(sorted(only_here))}, which are held or were archived, and which "
                "this host has lost. Bring them back with hermes_restore and ids, or let them go with "
                f"restic forget {each.id} {each.rows}."
            )
            safe |= only_here
        else:
            allowed.append(each)
    return allowed


def _held(job: Job, snapshot: Contents) -> set[str]:
    with remote.as_copy(job, snapshot).opened() as contents:
        return coverage.held_among(job, contents.sessions, contents.missing)


def _archived(job: Job, snapshot: Contents, catalog: Catalog, lacking: set[str]) -> set[str]:
    if not lacking:
        return set()
    with ExitStack() as resources:
        fetched = remote.lost_archives(job, [snapshot], [each.path for each in catalog.archives], resources)
        entries = (entry for archive in shelf.open_all(fetched)[0] for entry in archive.entries(naming=lacking))
        return lacking & {
            name for entry in entries if entry["record"] == RecordKind.CONVERSATION for name in entry["ids"]
        }
