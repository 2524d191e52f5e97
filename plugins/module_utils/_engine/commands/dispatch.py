"""Run a command on every store of a home. One bad store does not stop the others."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module

from ..config.commands import COMMANDS, names_profile
from ..config.needs import Need
from ..model.enums import SlicedWork, Status, Trouble
from ..model.errors import Deferred, EngineError, InputError, LimitReached, NotPlanned, NoTurn, Refusal
from ..model.plain import ABSENT, Json, plain
from ..model.results import Counts
from ..model.storage import Store
from ..runtime import disk_change, history, unfinished_work
from ..runtime.copies import journal
from ..runtime.health import remedies
from ..runtime.job import Job, OpenedJob
from ..runtime.off_host import remote_record
from ..runtime.opening import loss_detection, preparation
from ..runtime.opening.open_store import open_store
from ..runtime.outcome import Outcome
from ..runtime.progress import Watcher
from ..runtime.request import Request
from ..runtime.upkeep import installed, measured, notification, proof_record
from ..store.db import connection as db
from ..store.hermes import profiles
from ..store.notes import caches, maintenance
from ..store.system import files, reserve
from ..store.system.failures import explain

_HANDLERS = {
    "archive": "maintain.archive",
    "audit": "inspect.audit.audit",
    "recall": "recall.set_recall",
    "show": "inspect.show.show",
    "uninstall": "uninstall.uninstall",
    "backup": "backup.back_up",
    "close": "maintain.close",
    "compact": "compactor.compact.compact",
    "dream": "compactor.dream.dream",
    "erase": "erase.erase.erase",
    "export": "export.export",
    "facts": "inspect.facts.gather",
    "index": "index.bring_up_to_date",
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


def _handler(command: str) -> Callable[[OpenedJob], None]:
    """Imported on demand: a worker compiles its source at every start, and most runs have nothing to do."""
    module, _dot, function = _HANDLERS[command].rpartition(".")
    handler: Callable[[OpenedJob], None] = getattr(import_module(f".{module}", __package__), function)
    return handler


def run_home(request: Request, watcher: Watcher | None = None) -> list[Json]:
    """The result of each store. If the request has a schedule, its result comes last."""
    found = _run_stores(request, watcher) if request.command in COMMANDS else []
    if request.circumstances.schedule:
        from .schedule.install import install

        found.append(install(request._replace(check=request.check or request.command in COMMANDS)))
    return found


def _run_stores(request: Request, watcher: Watcher | None) -> list[Json]:
    needs = COMMANDS[request.command].needs
    settings = request.settings_for(None)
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


def _vanished(request: Request, store: Store) -> Json:
    from . import vanished_stores

    return vanished_stores.report(Job.of(request, store), partial(_result, request, store))


def _result(request: Request, store: Store, outcome: Outcome) -> Json:
    if not COMMANDS[request.command].writes:
        return outcome.heading(store)
    return outcome.result(store, request.run, request.check, request.settings_for(store.profile).id_limit)


def _run_store(request: Request, store: Store, watcher: Watcher | None) -> Json:
    job = Job.of(request, store)
    settings, outcome = job.settings, job.outcome
    real = COMMANDS[request.command].writes and not (request.check or settings.propose or settings.create_only)
    job.progress.watchers += filter(None, [partial(maintenance.write_progress, store) if real else None, watcher])
    try:
        preparation.require_safe_for_root(job)
        _require_planned(job)
        if real:
            with maintenance.lock(store):
                _run_for_real(job)
        elif opened := _attempt(job, real=False):
            _look_off_host(opened)
    except Exception as error:  # noqa: BLE001 - whatever it is, it belongs in this store's result
        outcome.stop(outcome.error or explain(error))
    job.warn(*job.guards.warnings)
    with suppress(EngineError, OSError):
        outcome.details.net_bytes_elsewhere = disk_change.elsewhere(job) or ABSENT
    if settings.planning and not outcome.error:
        outcome.details.planned = outcome.details.planned or outcome.planned()
    if settings.facts or settings.metrics_dir:
        outcome.details.facts = _facts_after(job)
    if real:
        measured.renew(store, outcome.details.facts or {}, request.now, outcome.changed)
    return _result(request, store, outcome)


def _require_planned(job: Job) -> None:
    if (plan := job.request.circumstances.approved) and job.store.profile not in plan["profiles"]:
        from ..config.approval import PREVIEW_AGAIN

        raise NotPlanned("the plan lacks this store, which is new or was not ok in the preview", PREVIEW_AGAIN)


def _run_for_real(asked: Job) -> None:
    """Under the store's lock. A store that cannot be opened still gets its line in the history."""
    index = maintenance.path(asked.store, caches.INDEX)
    had_index = os.path.exists(index)
    if asked.needs(Need.SCRUBBING):  # it may have the words of archives that are long gone
        files.remove(index)
    job = _attempt(asked, real=True)
    if not job:
        history.record(asked)
        return
    is_wanted = had_index or job.request.circumstances.wants_index or _has_recall(job.store)
    if is_wanted and not (job.needs(Need.LEAVING) or job.out_of_time):
        _handler("index")(job)
    journal.end(job)
    loss_detection.save_sample(job)
    history.record(job)
    _look_off_host(job)
    history.conclude(job)


def _has_recall(store: Store) -> bool:
    return os.path.exists(maintenance.path(store, maintenance.RECALL))


def _look_off_host(job: OpenedJob) -> None:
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


def _facts_after(done: Job) -> Json:
    job, error = Job.of(done.request, done.store), done.outcome.error
    if done.settings.facts and error and error.trouble is Trouble.DAMAGE:
        job = replace(job, settings=replace(job.settings, gather_subset=(*job.settings.gather_subset, "health")))
    with suppress(Exception):  # the run's own result already says what is wrong with the store
        preparation.require_safe_for_root(job)
        _handler("facts")(open_store(job))
    return {**plain(job.outcome.details), **plain(job.outcome.report or {})}


def _attempt(asked: Job, real: bool) -> OpenedJob | None:
    """Open the store and run the command. A failure goes into the outcome. Returns None if the store did not open."""
    job, used, outcome = None, None, asked.outcome
    try:
        outcome.bytes_before = db.bytes_on_disk(asked.store.path)
        if real:
            used = disk_change.before(asked.store)
            preparation.clear_up(asked)
        job = open_store(asked, is_locked=real)
        _run_command(job)
    except Exception as error:  # noqa: BLE001
        outcome.stop(remedies.exact(asked, explain(error)))
    if real:
        reserve.set_aside("checkpoint", asked.store.path, 0)
        with suppress(OSError):
            outcome.bytes_after = db.bytes_on_disk(asked.store.path)
            disk_change.after(asked, used)
    asked.request.circumstances.busy |= outcome.changed  # from here on max_duration can turn stores away
    return job


def _run_command(job: OpenedJob) -> None:
    _note_old_runner(job)
    _require_a_turn(job)
    if job.request.circumstances.wants_index and not (COMMANDS[job.request.command].writes or job.request.check):
        _handler("index")(job)
    coming = Counts() if job.needs(Need.NO_ROWS) else _catch_up(job)
    _handler(job.request.command)(job)
    job.outcome.counts = job.outcome.counts and job.outcome.counts.plus(coming)
    if job.needs(Need.UPKEEP) and (job.settings.recall is not None or _has_recall(job.store)):
        _handler("recall")(job)
    if job.outcome.shortfall:
        raise job.outcome.shortfall


def _catch_up(job: OpenedJob) -> Counts:
    """Deal with what earlier runs left. Returns the rows that this would bring into the store, in a preview."""
    settings, real = job.settings, job.opened.is_locked
    if not COMMANDS[job.request.command].writes or settings.database or settings.propose or settings.create_only:
        return Counts()
    records = unfinished_work.listed(job)
    if records:
        from ..pipeline import executor
        from ..steps.rows import finish_slices

        executor.execute(job, executor.Course(finish_slices.plan(job, records)))
    # Other commands go on, since they may be what makes the room. These two could not keep their word.
    if isinstance(job.outcome.shortfall, LimitReached) and (job.needs(Need.UNDOING) or job.needs(Need.SCRUBBING)):
        raise job.outcome.shortfall
    if real and not job.outcome.shortfall:
        files.remove(maintenance.path(job.store, maintenance.SPOOL))
    if job.has_holds and not job.needs(Need.SCRUBBING):
        _keep_the_held(job)
    coming = [each for each in records if each.work is SlicedWork.RESTORE and each.messages and not real]
    return Counts(sum(len(each.ids) for each in coming), sum(each.messages for each in coming))


def _keep_the_held(job: OpenedJob) -> None:
    """The run goes on if this fails, since it may be what makes the room."""
    from ..pipeline import executor
    from ..steps.copies import keep_held, search_for_held

    for plan in (search_for_held.plan, keep_held.plan):  # the store last, so that its record is the newest
        try:
            executor.execute(job, executor.Course(list(plan(job))))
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
        not (settings.database or job.needs(Need.ANY_STORE))
        and not os.stat(job.store.path).st_size
        and not job.outcome.bytes_before
    ):
        raise Deferred(
            "the file is empty",
            "Start Hermes once to create the store, or bring back a backup with hermes_restore and database=last",
        )
    if job.out_of_time and job.request.circumstances.busy:
        raise NoTurn("max_duration ran out before this store's turn", "The next run carries on")
