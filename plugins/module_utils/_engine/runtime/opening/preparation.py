"""What comes before any command: a place where root may work, and no leftovers of a killed run."""

from __future__ import annotations

import os
from contextlib import suppress

from ...model.errors import EngineError
from ...model.units import MIB
from ...store.db import connection as db
from ...store.db import replacing
from ...store.notes import maintenance
from ...store.system import files, hazards, reserve, trust
from ..job import Job


def require_safe_for_root(job: Job) -> None:
    """A worker stays root only where no other account can swap a file under it."""
    if os.geteuid():
        return
    store, places = job.store, job.places
    for path in (
        store.folder,
        store.path,
        store.file("sessions"),
        store.file("cache"),
        maintenance.path(store),
        places.backup.path,
        places.archive,
    ):
        anchor = files.existing_ancestor(path)
        weak = trust.weak_spot(anchor)
        if weak and (anchor == path or weak != anchor or not os.stat(anchor).st_mode & 0o1000):
            raise EngineError(
                f"the store is root's, but another account can change {weak}, so root will not work there",
                "Give the home to the account that runs Hermes, or make that path writable by root alone",
            )


def clear_up(job: Job) -> None:
    """Clear what a killed run left, and let SQLite roll back or recover what it must."""
    from ...store.archive import shelf

    store, places = job.store, job.places
    for folder in (
        maintenance.path(store),
        store.folder,
        os.path.dirname(os.path.realpath(store.path)),
        store.file("sessions"),
        places.exports,
        *shelf.folders(places.archive),
    ):
        files.clear_partials(folder)
    places.backup.clear_leftovers()
    if os.path.isdir(places.staging):
        import shutil

        shutil.rmtree(places.staging)
    job.warn(*replacing.undo_unfinished(store.path, job.holders.held))
    if (
        not job.settings.database
        and db.needs_recovery(store.path)
        and not hazards.around(store, job.holders, job.settings.allow_shared_mount)
    ):
        from ...store.db.writer import Writer

        Writer(store, job.settings.max_lock, places.temp).close()
    if files.size_of(os.path.realpath(store.path) + "-wal") > MIB:  # our copies must leave room for its checkpoint
        with suppress(db.Error):
            reserve.set_aside("checkpoint", store.path, db.checkpoint_bytes(store.path, job.read(db.pages)))
