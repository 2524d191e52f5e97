"""Which of the copies that Hermes made may be tidied away: snapshots, zips, and databases beside the store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from ...copies.way_out import Stays
from ...model.errors import EngineError
from ...model.storage import Store
from ...store.copies import databases, zips
from ...store.copies.kept import Kept
from ...store.db import connection as db
from ...store.hermes import profiles
from ...store.hermes.clutter import Clutter, ClutterKind
from ..health import soundness
from ..job import Job, OpenedJob
from ..opening.open_store import open_store
from . import gate


def as_copy(job: Job, item: Clutter, profile: str) -> Kept:
    path, temp = job.store.file(item.name), job.places.temp
    if item.kind is ClutterKind.ZIPS:
        return Kept("zip", path, partial(zips.opened, path, profile, temp))
    database = os.path.join(path, "state.db") if item.kind is ClutterKind.SNAPSHOTS else path
    return Kept("snapshot", path, partial(databases.of_hermes, database, temp))


def surplus(job: OpenedJob, due: Sequence[Clutter]) -> list[Clutter]:
    """Those of `due` that may go. A zip holds every profile's store, so every profile has a say in it."""
    going = [each for each in due if _may_go(job, job, each)]
    present = profiles.stores_in(job.store.home)
    for store in (*present, *profiles.vanished(job.store.home, present)):
        if store != job.store and (zipped := [each for each in going if each.kind is ClutterKind.ZIPS]):
            allowed = _allowed_by(job, store, zipped)
            going = [each for each in going if each.kind is not ClutterKind.ZIPS or each in allowed]
    return going


def _may_go(job: OpenedJob, asked: OpenedJob, item: Clutter) -> bool:
    """The file is in `job`'s profile, and `asked` is the store whose sessions are in question."""
    reason = gate.why_it_stays(asked, as_copy(job, item, asked.store.profile))
    if reason is Stays.LOSS:
        job.warn(f"Hermes's own copies stay while sessions are missing from profile {asked.store.profile}.")
    if reason is Stays.LAST and asked is not job:
        job.warn(f"{job.store.file(item.name)} stays, since profile {asked.store.profile} has lost an archive.")
    return reason is None


def _allowed_by(job: OpenedJob, store: Store, due: Sequence[Clutter]) -> list[Clutter]:
    """This run cannot write to another profile's archives, so a zip stays if it alone has something held there."""
    try:
        other = open_store(Job.of(job.request, store))
        soundness.require(other)
        allowed = [each for each in due if _may_go(job, other, each)]
    except (db.Error, EngineError, OSError) as error:
        job.warn(f"Hermes's zips stay, since they may hold the only good copy of profile {store.profile}: {error}")
        return []
    for path, held in other.findings.searched.items():
        if held != []:
            job.warn(
                f"{path} stays: it may be the last copy of held sessions of profile {store.profile}. "
                "Bring them back there with hermes_restore and ids."
            )
    return [each for each in allowed if not other.findings.searched.get(job.store.file(each.name))]
