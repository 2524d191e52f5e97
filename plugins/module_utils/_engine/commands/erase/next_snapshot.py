"""An erase with a remote ends by sending a snapshot. That takes along the text that the erase could only name."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ...model.storage import Store
from ...runtime.job import OpenedJob
from ...runtime.off_host import agent
from ...store.agent.inventory import Inventory
from ...store.archive import shelf
from ...store.remote import contents
from ...store.remote.faults import RemoteError
from .places import Trace


def traces(job: OpenedJob, found: Iterable[Trace]) -> list[Trace]:
    """Under the names that a search of the snapshot would give them."""
    here = [each for each in found if os.path.isabs(each.path) and not each.cause and not os.path.isdir(each.path)]
    if not (job.settings.remote and here):
        return []
    try:
        inventory = agent.listed(job, agent.scope(job))
    except RemoteError:  # so none is sent
        return []
    archives = set(map(os.path.realpath, shelf.paths(job.places.all_archives)))
    return [
        Trace(job.settings.remote.name, f"{name}/{each.inside}" if each.inside else name, each.table)
        for each in here
        if (name := _name_inside(job.store, each, archives, inventory))
    ]


def _name_inside(store: Store, trace: Trace, archives: set[str], inventory: Inventory | None) -> str | None:
    """None for what is not sent."""
    path = os.path.realpath(trace.path)
    if path == os.path.realpath(store.path):
        return "state.db" if trace.table else None  # only rows are sent
    if path in archives:
        return shelf.same_place_in("session-archive", path)
    for name, folder in contents.folders_of(store).items():
        if path.startswith(folder + os.sep):
            return name + path[len(folder) :]
    if inventory and inventory.has(name := os.path.relpath(path, inventory.root)):
        return name
    return None
