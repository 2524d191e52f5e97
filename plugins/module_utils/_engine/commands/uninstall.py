"""The hermes_uninstall command. The schedule and the runner go in host/schedule."""

from __future__ import annotations

import os
from functools import partial

from ..model.results import Staying
from ..pipeline import executor
from ..runtime.job import OpenedJob
from ..runtime.off_host import remote_record
from ..store.archive import shelf
from ..store.notes import caches, maintenance
from ..store.system import files
from . import recall
from .schedule import install

_LEFTOVERS = (*caches.NAMES, "told.json", "undelivered.json")


def uninstall(job: OpenedJob) -> None:
    """Remove the plugin and the caches, and list what stays."""
    store, places = job.store, job.places
    recall.switch(job, on=False)
    present = [path for path in (maintenance.path(store, name) for name in _LEFTOVERS) if os.path.exists(path)]
    job.outcome.changed |= bool(present)
    executor.perform(job.request, (partial(files.remove, path) for path in present))
    going = {*_LEFTOVERS, *install.FILES, maintenance.RECALL, "progress.json"}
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
        *(Staying("snapshots", name, len(each.snapshots), None) for name, each in remote_record.records(job).items()),
    ]
