"""The notes that go with a store to a new host: keeping a copy of them, and adding such a copy to a store's own."""

from __future__ import annotations

import filecmp
import json
import os

from ...model.plain import Json
from ...model.storage import Store
from ..system import files
from . import erase_requests, erasures, identity, maintenance

_LOGS = (maintenance.JOURNAL, maintenance.HISTORY)
NAMES = (erasures.NAME, erase_requests.NAME, maintenance.HOLDS, *_LOGS, maintenance.STATE, identity.NAME)


def present(folder: str) -> list[str]:
    return [name for name in NAMES if os.path.isfile(os.path.join(folder, name))]


def beside_backups(backup_folder: str, store_id: str) -> Store:
    """The copy is laid out like a profile, so that the same readers serve."""
    return Store(os.path.join(backup_folder, f"notes-{store_id}"), "default")


def copy(store: Store, target: Store) -> None:
    files.clear_partials(maintenance.path(target))
    for name in present(maintenance.path(store)):
        ours, theirs = maintenance.path(store, name), maintenance.path(target, name)
        if not (os.path.exists(theirs) and filecmp.cmp(ours, theirs, shallow=False)):
            with files.reading(ours) as source:
                files.save(source, theirs)


def add(old: Store, store: Store) -> None:
    """Erasures and holds of both stand. The old history goes first. Doing it twice changes nothing."""
    erasures.record(store, erasures.read(old).times)
    erase_requests.add(old, store)
    if marks := [*_marks(store), *(each for each in _marks(old) if each not in _marks(store))]:
        files.write_document(maintenance.path(store, maintenance.HOLDS), maintenance.FORMAT, {"marks": marks})
    for name in _LOGS:
        earlier = [json.dumps(entry) for entry in maintenance.lines(maintenance.path(old, name))]
        known = set(earlier)
        own = (json.dumps(entry) for entry in maintenance.lines(maintenance.path(store, name)))
        lines = [*earlier, *(line for line in own if line not in known)]
        with files.writing(maintenance.path(store, name), note=True) as output:
            output.writelines(line.encode() + b"\n" for line in lines)


def _marks(store: Store) -> list[Json]:
    marks: list[Json] = files.read_document(maintenance.path(store, maintenance.HOLDS), maintenance.FORMAT).get(
        "marks", []
    )
    return marks
