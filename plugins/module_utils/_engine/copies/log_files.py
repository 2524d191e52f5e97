"""Open a store's log with all that its copies know, and keep those copies up to date."""

from __future__ import annotations

import filecmp
import json
import os
import time
from collections.abc import Sequence

from ..model.errors import StoreError
from ..model.storage import Store
from ..store.notes import identity, maintenance, owed_work
from ..store.system import files
from . import earlier_notes, log, noted
from .log import Happened, Log
from .noted import Noted

# The notes that go with a store to a new host.
CARRIED = (log.NAME, *earlier_notes.NAMES, maintenance.HISTORY, owed_work.NAME, identity.NAME)


def carried_in(folder: str) -> list[str]:
    return [name for name in CARRIED if os.path.isfile(os.path.join(folder, name))]


def beside_backups(backup_folder: str, store_id: str) -> Store:
    """The copy of the notes in a shared folder. It is laid out like a profile, so that the same readers serve."""
    return Store(os.path.join(backup_folder, f"notes-{store_id}"), "default")


def spare_copy(store: Store) -> str:
    """The copy of the log in the home. It outlives the profile's folder, and `hermes import` leaves it alone."""
    return os.path.join(store.home, "backups", f".hermes-sessions-log-{store.profile}.jsonl")


def own_file(store: Store) -> log.LogFile:
    return log.read(maintenance.path(store, log.NAME))


def read(store: Store, copies: Sequence[str] = ()) -> Log:
    """The store's own log and earlier notes. `copies` of the log serve only to mend a damaged one."""
    return _whole(store, own_file(store), copies)


def writers(found: Log) -> list[str]:
    """The identities in a log and those that they came from, latest first. A clone's source does not count."""
    names: dict[str, None] = {}
    for each in reversed(found.ordered()):
        names[each.store] = None
        if each.begins_a_known_clone:
            break
        names.update(dict.fromkeys(each.facts.get("of", ()) if each.kind == Happened.BEGAN else ()))
    return [name for name in names if name != log.EARLIER_RELEASE]


def heirs(store: Store, reading: log.LogFile, store_id: str) -> list[str]:
    """The identities that came after that one, latest first. The spare copy of the log is read too."""
    spare, events = spare_copy(store), reading.events
    if files.size_of(spare) != files.size_of(maintenance.path(store, log.NAME)):
        events = [*events, *log.read(spare).events]
    began = (each for each in reversed(events) if store_id in each.facts.get("of", ()) and each.kind == Happened.BEGAN)
    return [*dict.fromkeys(each.store for each in began if not each.begins_a_known_clone)]


def is_of_a_clone(found: Log, source: str, folder: str) -> bool:
    """Whether the log is that of a clone of `source` that looked like a move. `folder` is where `source` last was.

    After a real move, `source` could not have gone on in a folder that the moved store does not know.
    """
    began = (each.facts for each in found.ordered() if each.kind == Happened.BEGAN)
    first = next((each for each in began if source in each.get("of", ())), {})
    return folder not in first.get("was_in", [folder])


def noted_by(found: Log, *store_ids: str) -> Noted | None:
    """The notes of the first of these stores that has any."""
    for name in store_ids:
        if patches := [each.facts["noted"] for each in found.ordered() if each.store == name and "noted" in each.facts]:
            return noted.after(patches)
    return None


def noted_of(store: Store, found: Log | None = None) -> Noted:
    """For a store that is not opened, or a copy of its notes. `found` is its log, if that has been read."""
    known = identity.recorded(store.folder)
    logged = known and noted_by(found or Log(own_file(store).events), known.id)
    return logged or earlier_notes.noted_in(store, owed_work.document(store))


def _whole(store: Store, reading: log.LogFile, copies: Sequence[str]) -> Log:
    path = maintenance.path(store, log.NAME)
    found = Log(reading.events)
    new = []
    for path_of_copy in copies:
        if reading.damaged_bytes or found.has_gaps:
            new += found.merge(log.read(path_of_copy).events)
    if found.has_gaps or not reading.is_mended_by(new):
        raise StoreError(
            f"{path} is damaged, so holds and erasures may be missing from it",
            "Put back a good copy, or remove it if you can do without what it recorded",
        )
    if earlier_notes.are_present(store):
        is_first = not any(each.store for each in found.events.values())
        found.merge(earlier_notes.events(store, is_first))
    return found


def open_for(store: Store, reading: log.LogFile, who: identity.Recognised, backup_folder: str, writing: bool) -> Log:
    """The store's log, merged with its copies. A new identity gets its `began` event."""
    path, store_id = maintenance.path(store, log.NAME), who.identity.id
    used = {name for each in reading.events for name in each.facts.get("noted", {}).get("backup_folders", ())}
    shared = (beside_backups(each, store_id) for each in sorted({backup_folder, *used}))
    copies = [spare_copy(store), *(maintenance.path(each, log.NAME) for each in shared)]
    found = _whole(store, reading, copies)
    others = [each for name in copies if files.size_of(name) != files.size_of(path) for each in log.read(name).events]
    origin = "new" if not found.events else "cloned" if who.is_clone else "moved"
    if others and not Log([*found.events.values(), *others]).has_gaps:
        found.merge(others)
    if not any(each.store == store_id for each in found.events.values()):
        doubt: dict[str, object] = {"was_in": who.was_in} if who.was_in else {}
        doubt.update({"may_have_moved": True} if who.is_clone and who.identity.inherited else {})
        found.add(store_id, Happened.BEGAN, {"as": origin, "of": who.earlier, "time": time.time(), **doubt})
    if writing:
        if sum(len(each.line) for each in found.events.values()) != files.size_of(path) or not reading.is_tidy:
            found.save(path)
        found.path = path
        if earlier_notes.are_present(store):
            earlier_notes.seal(store)
    return found


def copy_file(path: str, target: str) -> None:
    if not (os.path.exists(target) and filecmp.cmp(path, target, shallow=False)):
        with files.reading(path) as source, files.writing(target, note=True) as output:
            files.pour(source, output)


def copy_notes(store: Store, target: Store) -> None:
    files.clear_partials(maintenance.path(target))
    for name in carried_in(maintenance.path(store)):
        copy_file(maintenance.path(store, name), maintenance.path(target, name))


def add_history(old: Store, store: Store) -> None:
    """Put another store's history in front of this one's. Doing it twice changes nothing."""
    earlier = [json.dumps(entry) for entry in maintenance.lines(maintenance.path(old, maintenance.HISTORY))]
    known = set(earlier)
    own = (json.dumps(entry) for entry in maintenance.lines(maintenance.path(store, maintenance.HISTORY)))
    lines = [*earlier, *(line for line in own if line not in known)]
    with files.writing(maintenance.path(store, maintenance.HISTORY), note=True) as output:
        output.writelines(line.encode() + b"\n" for line in lines)
