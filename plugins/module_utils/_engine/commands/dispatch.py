"""Run a command on every store of a home. One bad store does not stop the others."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module

from ..config.commands import COMMANDS, names_profile, options_for, read_settings
from ..config.needs import Need
from ..config.options import Settings
from ..model.enums import SlicedWork, Status, Trouble
from ..model.errors import Deferred, EngineError, InputError, LimitReached, NotPlanned, NoTurn, Refusal
from ..model.plain import ABSENT, Json, plain
from ..model.results import Counts
from ..model.storage import Store
from ..runtime import disk_change, history, unfinished_work
from ..runtime.copies import journal
from ..runtime.health import remedies
from ..runtime.job import Job
from ..runtime.off_host import remote_record
from ..runtime.opening import clock_check, holds, loss_detection, preparation
from ..runtime.outcome import Outcome
from ..runtime.places import absence_remedy
from ..runtime.progress import Watcher
from ..runtime.request import Request
from ..runtime.upkeep import installed, measured, notification, proof_record
from ..store.db import connection as db
from ..store.hermes import profiles
from ..store.notes import maintenance
from ..store.system import files, reserve
from ..store.system.failures import explain

_HANDLERS = {
    "archive": "maintain.archive",
    "audit": "inspect.audit.audit",
    "recall": "recall.set_recall",
    "show": "inspect.show.show",
    "uninstall": "recall.uninstall",
    "backup": "backup.back_up",
    "close": "maintain.close",
    "compact": "compactor.compact.compact",
    "dream": "compactor.dream.dream",
    "erase": "erase.erase.erase",
    "export": "export.export",
    "facts": "inspect.facts.gather",
    "index": "recall.index_for_a_search",
    "info": "inspect.info.inform",
    "maintain": "maintain.maintain",
    "prune": "maintain.prune",
    "rebuild": "rebuild.rebuild.rebuild",
    "repair": "repair.repair.repair",
    "restore": "restore.restore.restore",
    "retitle": "compactor.retitle.retitle",
    "tidy": "tidy.tidy",
    "vacuum": "maintain.vacuum",
    "verify": "verify.verify",
}
_INDEX, _RECALL = "archive-index.db", "recall.pyz"  # named here, so that a run without them loads neither


def _handler(command: str) -> Callable[[Job], None]:
    """Imported on demand: a worker compiles its source at every start, and most runs have nothing to do."""
    module, _dot, function = _HANDLERS[command].rpartition(".")
    handler: Callable[[Job], None] = getattr(import_module(f".{module}", __package__), function)
    return handler


def run_home(request: Request, watcher: Watcher | None = None) -> list[Json]:
    if request.command not in COMMANDS:
        from .schedule.install import install

        return [install(request)]
    needs = COMMANDS[request.command].needs
    settings = _settings_of(request, None)
    present = profiles.stores_in(request.home, even_missing=bool(settings.database))
    if Need.NO_STORE in needs:
        from .rebuild import origins

        present = origins.stores(request, settings)
    gone = profiles.vanished(request.home, present) if Need.ROLL_CALL in needs else []
    stores = [
        store
        for store in present + gone
        if names_profile(settings.profiles, store.profile)
        and store.profile in (request.only_profiles or [store.profile])
    ]
    request.circumstances.several = request.circumstances.several or len(stores) > 1
    if Need.UPKEEP in needs and not request.check:
        notification.catch_up(request.home, settings.notify_command, replaces_policy=settings.schedule != "keep")
    found = [_vanished(request, store) if store in gone else _run_store(request, store, watcher) for store in stores]
    if Need.UPKEEP in needs and not request.check:
        with suppress(OSError):
            profiles.remember(
                request.home,
                [store for store, each in zip(stores, found) if each["status"] == Status.OK and store not in gone],
            )
    return found


def _settings_of(request: Request, profile: str | None) -> Settings:
    return read_settings(request.command, options_for(request.command, request.options, request.overrides, profile))


def _vanished(request: Request, store: Store) -> Json:
    from . import vanished_stores

    job = Job(request, store, _settings_of(request, store.profile))
    return vanished_stores.report(job, partial(_result, job))


def _result(job: Job, outcome: Outcome) -> Json:
    if not COMMANDS[job.request.command].writes:
        return outcome.heading(job.store)
    return outcome.result(job.store, job.request.run, job.request.check, job.settings.id_limit)


def _run_store(request: Request, store: Store, watcher: Watcher | None) -> Json:
    settings = _settings_of(request, store.profile)
    writes = COMMANDS[request.command].writes
    real = writes and not request.check and not (settings.propose or settings.create_only)
    job = Job(
        request,
        store,
        replace(settings, id_limit=sys.maxsize) if settings.planning else settings,
        [*([partial(maintenance.write_progress, store)] if real else []), *filter(None, [watcher])],
    )
    try:
        preparation.require_safe_for_root(job)
        _bind(job)
        if real:
            with maintenance.lock(store):
                job.opened.is_locked = True
                had_index = os.path.exists(maintenance.path(store, _INDEX))
                if job.needs(Need.SCRUBBING):  # it may have the words of archives that are long gone
                    files.remove(maintenance.path(store, _INDEX))
                _attempt(job, real=True)
                _update_index(job, had_index)
                history.record(job)
                _look_off_host(job)
                history.conclude(job)
        else:
            if request.circumstances.wants_index and not (writes or request.check):
                _handler("index")(job)
            _attempt(job, real=False)
            _look_off_host(job)
    except Exception as error:  # noqa: BLE001 - whatever it is, it belongs in this store's result
        job.outcome.stop(job.outcome.error or explain(error))
    job.warn(*job.guards.warnings)
    with suppress(EngineError, OSError):
        job.outcome.details.net_bytes_elsewhere = disk_change.elsewhere(job) or ABSENT
    if settings.planning and not job.outcome.error:
        job.outcome.details.planned = job.outcome.details.planned or job.outcome.planned()
    if settings.facts or settings.metrics_dir:
        damaged = settings.facts and job.outcome.error and job.outcome.error.trouble is Trouble.DAMAGE
        subsets = (*settings.gather_subset, *["health"] * bool(damaged))
        job.outcome.details.facts = _facts_after(Job(request, store, replace(job.settings, gather_subset=subsets)))
    if real:
        measured.renew(store, job.outcome.details.facts or {}, request.now, job.outcome.changed)
    return _result(Job(request, store, settings), job.outcome)


def _update_index(job: Job, had_one: bool) -> None:
    """Bring the index of the archives up to date. A new one is built only for recall, or in a scheduled run."""
    is_wanted = had_one or job.request.circumstances.wants_index or os.path.exists(maintenance.path(job.store, _RECALL))
    if is_wanted and job.request.command != "uninstall" and not job.out_of_time:
        from . import recall

        recall.update_index(job)


def _bind(job: Job) -> None:
    if plan := job.request.circumstances.approved:
        from ..config.approval import PREVIEW_AGAIN, Approved

        if job.store.profile not in plan["profiles"]:
            raise NotPlanned("the plan lacks this store, which is new or was not ok in the preview", PREVIEW_AGAIN)
        job.approved = Approved(plan["profiles"][job.store.profile], plan["now"])


def _look_off_host(job: Job) -> None:
    """After the history, which a snapshot holds."""
    if job.needs(Need.UPKEEP) or (job.needs(Need.SENDING) and job.settings.remote):
        remote_record.retire_others(job)
    if job.needs(Need.SENDING) and job.settings.remote and not job.settings.create_only:
        from . import off_host

        off_host.send_snapshot(job)
    if job.needs(Need.UPKEEP) and not job.outcome.error:
        proof_record.note_policy(job)
        if proof_record.is_due(job) and not job.out_of_time:
            from . import verify

            verify.after_maintenance(job)


def _facts_after(job: Job) -> Json:
    with suppress(Exception):  # the run's own result already says what is wrong with the store
        preparation.require_safe_for_root(job)
        holds.apply_recorded(job)
        _look_around(job)
        _handler("facts")(job)
    return {**plain(job.outcome.details), **plain(job.outcome.report or {})}


def _attempt(job: Job, real: bool) -> None:
    used = None
    try:
        job.outcome.bytes_before = db.bytes_on_disk(job.store.path)
        if real:
            preparation.settle_identity(job)
            used = disk_change.before(job)
        holds.apply_recorded(job)
        _note_old_runner(job)
        _require_a_turn(job)
        if real:
            preparation.clear_up(job)
        coming = Counts() if job.needs(Need.NO_ROWS) else _catch_up(job, real)
        _handler(job.request.command)(job)
        job.outcome.counts = job.outcome.counts and job.outcome.counts.plus(coming)
        if job.needs(Need.UPKEEP) and job.settings.recall is not None:
            _handler("recall")(job)
        if job.shortfall:
            raise job.shortfall
    except Exception as error:  # noqa: BLE001
        job.outcome.stop(remedies.exact(job, explain(error)))
    if real:
        reserve.set_aside("checkpoint", job.store.path, 0)
        with suppress(OSError):
            job.outcome.bytes_after = db.bytes_on_disk(job.store.path)
            disk_change.after(job, used)
    if job.outcome.changed:
        job.request.circumstances.busy = True  # from here on max_duration can turn stores away


def _catch_up(job: Job, real: bool) -> Counts:
    """Deal with what earlier runs left. Returns the rows that this would bring into the store, in a preview."""
    if real:
        journal.settle(job)
    _look_around(job)
    settings = job.settings
    if not COMMANDS[job.request.command].writes or settings.database or settings.propose or settings.create_only:
        return Counts()
    records = unfinished_work.listed(job)
    if records:
        from ..pipeline import executor
        from ..steps.rows import finish_slices

        executor.execute(job, executor.Course(finish_slices.plan(job, records)))
    # Other commands go on, since they may be what makes the room. These two could not keep their word.
    if isinstance(job.shortfall, LimitReached) and (job.needs(Need.UNDOING) or job.needs(Need.SCRUBBING)):
        raise job.shortfall
    if real and not job.shortfall:
        files.remove(maintenance.path(job.store, maintenance.SPOOL))
    if job.has_holds and not job.needs(Need.SCRUBBING):
        _keep_the_held(job)
    coming = [each for each in records if each.work is SlicedWork.RESTORE and each.messages and not real]
    return Counts(sum(len(each.ids) for each in coming), sum(each.messages for each in coming))


def _look_around(job: Job) -> None:
    """What a run must notice before it destroys anything."""
    clock_check.check(job)
    for folder in job.places.absent():
        job.warn(f"{folder} holds copies of this store, and is not there. {absence_remedy(folder)}.")
    if job.settings.gone_folders:
        job.warn(
            "gone_folders is set, so copies in a folder that it names are forgotten if that is absent. "
            "Remove it after this run."
        )
    loss_detection.check(job)


def _keep_the_held(job: Job) -> None:
    """The run goes on if this fails, since it may be what makes the room."""
    from ..pipeline import executor
    from ..steps.copies import keep_held

    try:
        executor.execute(job, executor.Course(list(keep_held.plan(job))))
    except Refusal as refusal:
        job.warn(f"the held sessions were not copied into an archive: {refusal}")


def _note_old_runner(job: Job) -> None:
    """The host replaces it after any command that writes."""
    with suppress(EngineError):  # a damaged schedule is no reason to leave the store as it is
        if COMMANDS[job.request.command].writes and installed.stale_runner(installed.schedule(job.store)):
            job.outcome.details.old_runner = job.outcome.changed = True
            job.warn("its schedule had the runner of an earlier release, which is replaced. The policy stays.")


def _require_a_turn(job: Job) -> None:
    settings = job.settings
    is_label = settings.database not in (None, "last") and "/" not in str(settings.database)
    if (settings.src or settings.files or (settings.database and not is_label)) and job.request.circumstances.several:
        raise InputError(
            "src, files and database restore into one store, and several are addressed",
            "Name it with homes and profiles",
        )
    if (
        not (settings.database or job.needs(Need.NO_STORE) or job.request.command in ("uninstall", "show"))
        and not os.stat(job.store.path).st_size
        and not job.outcome.bytes_before
    ):
        raise Deferred(
            "the file is empty",
            "Start Hermes once to create the store, or bring back a backup with hermes_restore and database=last",
        )
    if job.out_of_time and job.request.circumstances.busy:
        raise NoTurn("max_duration ran out before this store's turn", "The next run carries on")
