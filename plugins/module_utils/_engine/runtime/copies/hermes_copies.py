"""The gate's part for the copies that Hermes made: snapshots, zips, and databases beside the store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from ...config.commands import options_for, read_settings
from ...model.errors import BadCopy, EngineError
from ...model.sessions import Snapshot
from ...model.storage import Store
from ...model.units import some
from ...store.copies import databases, zips
from ...store.copies.kept import Contents
from ...store.db import connection as db
from ...store.hermes import profiles
from ...store.hermes.clutter import Item, Kind
from ...store.system import files
from .. import holds, soundness, survey
from ..job import Job
from . import coverage, vigil

_UNREADABLE = (db.Error, EngineError, OSError)


def surplus(job: Job, snapshot: Snapshot, due: Sequence[Item], staying: Sequence[Item]) -> list[Item]:
    """Those of `due` that may go. A zip holds every profile's store, so every profile has a say in it."""
    going = _allowed(job, job, snapshot, due, staying)
    zipped = [each for each in going if each.kind is Kind.ZIPS]
    if zipped:
        going = [each for each in going if each.kind is not Kind.ZIPS]
        present = profiles.stores_in(job.store.home)
        for store in (*present, *profiles.vanished(job.store.home, present)):
            if zipped and store != job.store:
                zipped = _allowed_by(job, store, zipped, [each for each in staying if each.kind is Kind.ZIPS])
    return going + zipped


def _allowed_by(job: Job, store: Store, due: Sequence[Item], staying: Sequence[Item]) -> list[Item]:
    request = job.request
    options = options_for(request.command, request.options, request.overrides, store.profile)
    other = Job(request, store, read_settings(request.command, options))
    try:
        holds.apply_recorded(other, record=False)
        vigil.look(other)
        snapshot = other.read(lambda connection: survey.take(other, connection)).snapshot
        soundness.require(other)
    except _UNREADABLE as error:
        job.warn(f"Hermes's zips stay, since they may hold the only good copy of profile {store.profile}: {error}")
        return []
    return _allowed(job, other, snapshot, due, staying)


def _allowed(job: Job, asked: Job, snapshot: Snapshot, due: Sequence[Item], staying: Sequence[Item]) -> list[Item]:
    """The files are in `job`'s profile, and `asked` is the store whose sessions are in question."""
    if not due or asked.memory.clock_doubted is not None:
        return []
    if asked.memory.loss:
        job.warn(f"Hermes's own copies stay while sessions are missing from profile {asked.store.profile}.")
        return []
    if not any(rule.hold for rule in asked.settings.retention):
        return list(due)
    safe = {*snapshot.sessions, *coverage.of(asked, snapshot).archived}
    unread, allowed = list(staying), []
    for item in sorted(due, key=lambda each: each.modified, reverse=True):
        path = job.store.file(item.name)
        try:
            only_here = _held(asked, item, path) - safe
        except _UNREADABLE:
            job.warn(f"{path} cannot be read, and stays in case a hold covers it. Delete it if you can do without it.")
            continue
        while only_here and unread:
            other = unread.pop()
            with suppress(*_UNREADABLE):
                safe |= _held(asked, other, job.store.file(other.name))
            only_here -= safe
        if only_here:
            job.warn(
                f"{path} stays: it is the last copy of the held sessions {some(sorted(only_here))}. "
                "Bring them back with hermes_restore, ids and src."
            )
            safe |= only_here
        else:
            allowed.append(item)
    return allowed


def _held(job: Job, item: Item, path: str) -> set[str]:
    with _opened(job, item, path) as contents:
        return coverage.held_among(job, contents.sessions, contents.missing)


def _opened(job: Job, item: Item, path: str) -> AbstractContextManager[Contents]:
    if item.kind is Kind.ZIPS:
        return zips.opened(path, job.store.profile, job.places.temp)
    database = os.path.join(path, "state.db") if item.kind is Kind.SNAPSHOTS else path
    if files.size_of(database + "-wal"):
        raise BadCopy(path, "part of it is in a WAL", "Use another copy")
    return (
        databases.untouched(database) if os.path.exists(database) else nullcontext(Contents({}, lambda _ids: iter(())))
    )
