"""Run a command on every store of a home. One bad store does not stop the others."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from ..config.commands import COMMANDS, names_profile, options_for, read_settings
from ..errors import EngineError, InputError, Refusal, explain
from ..model import Json, Store
from ..store import connection as db
from ..store import files, hazards, ledger, profiles, trust
from . import holds, recording
from .job import Job, Request
from .outcome import Outcome

if TYPE_CHECKING:  # Ansible ships only the files that it finds imported
    from . import backing_up, compacting, dreaming, erasing, exporting, facts, info, pipeline, restoring, retitling  # noqa: F401

_HANDLERS = {
    "backup": ("backing_up", "back_up"),
    "compact": ("compacting", "compact"),
    "dream": ("dreaming", "dream"),
    "erase": ("erasing", "erase"),
    "export": ("exporting", "export"),
    "facts": ("facts", "gather"),
    "info": ("info", "inform"),
    "restore": ("restoring", "restore"),
    "retitle": ("retitling", "retitle"),
}


def _handler(command: str) -> Callable[[Job], None]:
    """Imported on demand: a worker compiles its source at every start, and most runs have nothing to do."""
    module, function = _HANDLERS.get(command, ("pipeline", "maintain"))
    handler: Callable[[Job], None] = getattr(import_module(f".{module}", __package__), function)
    return handler


def run_home(request: Request, watcher: Callable[[Json], None] | None = None) -> list[Json]:
    if request.command == "install":
        from .installing import install

        return [install(request)]
    settings = read_settings(request.command, options_for(request.command, request.options, request.overrides, None))
    present = profiles.stores_in(request.home, even_missing=bool(settings.database))
    gone = profiles.vanished(request.home, present) if request.command in ("facts", "maintain") else []
    stores = [
        store
        for store in present + gone
        if names_profile(settings.profiles, store.profile) and store.profile in (request.only_profiles or [store.profile])
    ]
    request.extra["several"] = request.extra.get("several") or len(stores) > 1
    found = [_vanished(request, store) if store in gone else _run_store(request, store, watcher) for store in stores]
    if request.command == "maintain" and not request.check:
        with suppress(OSError):
            profiles.remember(request.home, [Store(request.home, each["profile"]) for each in found if each["status"] == "ok"])
    return found


def _vanished(request: Request, store: Store) -> Json:
    outcome = Outcome(details={"vanished": True})
    forget = f"delete {profiles.marker(store)} if it was meant to go"
    outcome.stop(Refusal("it was maintained before and has vanished", f"Bring it back with hermes_restore and database=last, or {forget}"))
    if request.command == "facts":
        return {**outcome.heading(store), **outcome.details}
    return {**outcome.result(store, request.run, request.check, 0), "facts": outcome.details}


def _run_store(request: Request, store: Store, watcher: Callable[[Json], None] | None) -> Json:
    settings = read_settings(request.command, options_for(request.command, request.options, request.overrides, store.profile))
    job = Job(request, store, settings, watcher)
    writes = COMMANDS[request.command].writes
    try:
        _require_safe_for_root(job)
        if writes and not request.check and not settings.propose:
            with ledger.lock(store):
                _attempt(job, real=True)
                recording.record(job)
        else:
            _attempt(job, real=False)
    except Exception as error:  # noqa: BLE001 - whatever it is, it belongs in this store's result
        if job.outcome.status == "ok":
            job.outcome.stop(explain(error))
    job.warn(*job.guards.warnings)
    if settings.facts or settings.metrics_dir:
        job.outcome.details["facts"] = _facts_after(Job(request._replace(check=True), store, job.settings))
    if writes:
        return job.outcome.result(store, request.run, request.check, settings.id_limit)
    return {**job.outcome.heading(store), **job.outcome.details}


def _facts_after(job: Job) -> Json:
    with suppress(Exception):  # the run's own result already says what is wrong with the store
        _require_safe_for_root(job)
        _handler("facts")(job)
    return job.outcome.details


def _attempt(job: Job, real: bool) -> None:
    try:
        job.outcome.bytes_before = db.bytes_on_disk(job.store.path)
        settings = job.settings
        if (settings.src or settings.database) and job.request.extra.get("several"):
            raise InputError("src and database restore into one store, and several are addressed", "Name it with homes and profiles")
        if not settings.database and not os.stat(job.store.path).st_size and not job.outcome.bytes_before:
            raise Refusal(
                "the file is empty", "Start Hermes once to create the store, or bring back a backup with hermes_restore and database=last"
            )
        if job.out_of_time and job.request.extra.get("busy"):
            raise Refusal("max_duration ran out before this store's turn", "The next run carries on")
        holds.apply_recorded(job, record=real)
        if real:
            _tidy(job)
        _handler(job.request.command)(job)
    except Exception as error:  # noqa: BLE001
        job.outcome.stop(explain(error))
    if real:
        with suppress(OSError):
            job.outcome.bytes_after = db.bytes_on_disk(job.store.path)
    if job.outcome.changed:
        job.request.extra["busy"] = True  # from here on max_duration can turn stores away


def _tidy(job: Job) -> None:
    """Clear what a killed run left, and let SQLite roll back or recover what it must."""
    from ..store import backups, shelf

    for folder in (
        ledger.path(job.store),
        job.store.folder,
        job.store.file("sessions"),
        job.place(job.settings.dest, "session-exports"),
        *shelf.folders(job.archive_folder),
    ):
        files.clear_partials(folder)
    backups.clear_leftovers(job.backup_folder)
    if (
        not job.settings.database
        and db.needs_recovery(job.store.path)
        and not hazards.around(job.store, job.holders, job.settings.allow_shared_mount)
    ):
        with job.writing():
            pass


def _require_safe_for_root(job: Job) -> None:
    """A worker stays root only where no other account can swap a file under it."""
    if os.geteuid():
        return
    store = job.store
    folders = (
        store.folder,
        store.path,
        store.file("sessions"),
        store.file("cache"),
        ledger.path(store),
        job.backup_folder,
        job.archive_folder,
    )
    for path in folders:
        anchor = files.existing_ancestor(path)
        weak = trust.weak_spot(anchor)
        if weak and (anchor == path or weak != anchor or not os.stat(anchor).st_mode & 0o1000):
            raise EngineError(
                f"the store is root's, but another account can change {weak}, so root will not work there",
                "Give the home to the account that runs Hermes, or make that path writable by root alone",
            )
