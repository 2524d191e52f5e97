"""Recall, the index of the archives that it shares with find, and uninstalling."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial

from ..model.errors import EngineError, Refusal
from ..model.results import Staying
from ..pipeline import executor
from ..runtime.job import Job
from ..store.archive import records, shelf
from ..store.db import connection as db
from ..store.hermes import plugin
from ..store.index import archive_index
from ..store.notes import maintenance
from ..store.system import files
from .schedule import install

_CACHES = (archive_index.NAME, "measured.json", "engine.cache", "told.json", "undelivered.json")


def _switch(job: Job, on: bool) -> None:
    """Hermes's own command enables only a plugin that is there, so the files come even if the settings cannot."""
    from ..steps import recall

    try:
        steps, refusal = recall.plan(job, on, with_settings=True), None
    except Refusal as error:
        steps, refusal = recall.plan(job, on, with_settings=False), error
    executor.execute(job, executor.Course(steps))
    if refusal and on:
        raise refusal


def set_recall(job: Job) -> None:
    """Turn recall on or off, if the option is given."""
    if job.settings.recall is not None:
        _switch(job, job.settings.recall)


def update_index(job: Job) -> None:
    """For a run that has the lock. Without the index a search is only slower, so nothing here fails the run."""
    with suppress(db.Error, EngineError, OSError):
        erased = job.erasures  # an archive that is not ours to change may still have them
        archive_index.bring_up_to_date(
            job.store,
            shelf.paths(job.places.all_archives),
            lambda entry: erased.keeps_out(records.conversation_of(entry)),
            partial(job.progress, "index"),
        )


def index_for_a_search(job: Job) -> None:
    """Takes the lock only if there is something to add, and does without if a run has it."""
    with suppress(db.Error, EngineError, OSError):
        with archive_index.reading(job.store, shelf.paths(job.places.all_archives)) as index:
            is_behind = bool(index.lacking)
        if is_behind:
            with maintenance.lock(job.store):
                update_index(job)


def uninstall(job: Job) -> None:
    """Remove the plugin and the caches, and list what stays. The schedule and the runner go in host/schedule."""
    store, places = job.store, job.places
    _switch(job, on=False)
    caches = [path for path in (maintenance.path(store, name) for name in _CACHES) if os.path.exists(path)]
    job.outcome.changed |= bool(caches)
    executor.perform(job.request, (partial(files.remove, path) for path in caches))
    going = {*_CACHES, *install.FILES, plugin.ENGINE, "progress.json"}
    kinds = {
        "backups": [each.path for each in places.backups()],
        "archives": shelf.paths(places.all_archives),
        "exports": files.below(places.exports),
        "notes": [path for path in files.below(maintenance.path(store)) if os.path.basename(path) not in going],
    }
    job.outcome.details.staying = [
        *(
            Staying(kind, os.path.commonpath(map(os.path.dirname, paths)), len(paths), sum(map(files.size_of, paths)))
            for kind, paths in kinds.items()
            if paths
        ),
        *(Staying("snapshots", name, len(noted["snapshots"]), None) for name, noted in job.memory.remotes.items()),
    ]
