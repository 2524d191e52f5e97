"""Read the notes of releases 1.0.0 and 1.1.0 as events. The same notes always give the same events."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator

from ..config import values
from ..model.enums import RecordKind
from ..model.errors import EngineError, Refusal
from ..model.plain import Json
from ..model.storage import Store
from ..store.notes import maintenance, owed_work
from ..store.system import files
from . import log, noted
from .account import UNLISTED, Loss
from .log import EARLIER_RELEASE, Event, Happened
from .noted import Noted

_HOLDS, _ERASURES, _REQUESTS, _JOURNAL = "holds.json", "erasures.json", "erase-requests.json", "journal.jsonl"
NAMES = (_HOLDS, _ERASURES, _REQUESTS, _JOURNAL)
# The keys of state.json that are now in the log or in a cache.
MOVED = (
    *Noted._fields,
    "loss",
    "held",
    "compacted",
    "last_run",
    "last_maintain",
    "last_success",
    "sizes",
    "wal_pending",
)
# Both releases read holds.json before anything else, and refuse a format that they do not know.
_SEAL = files.document(2, {"moved_to": log.NAME})


def are_present(store: Store) -> bool:
    """Whether there may be notes to read. `hermes import` can also bring them back."""
    is_sealed = files.content(maintenance.path(store, _HOLDS)) == _SEAL
    return not is_sealed or any(os.path.exists(maintenance.path(store, name)) for name in NAMES[1:])


def seal(store: Store) -> None:
    """Once the log has their events: remove the notes, and keep earlier releases out of the store."""
    with files.writing(maintenance.path(store, _HOLDS), note=True) as file:
        file.write(_SEAL)
    for name in NAMES[1:]:
        files.remove(maintenance.path(store, name))


def events(store: Store, is_first: bool) -> list[Event]:
    """`is_first` says that the store has no log yet, so that these notes are all there is."""
    runs: list[Event] = []
    history, journal = [*_history(store)], [*_runs_of_1_1_0(store)]
    of_1_0_0 = _runs_in(store, (each for each in history if not each.get("journaled")))
    cut_off = _runs_in(store, _after_the_end_of(journal, history) if is_first else ())
    for kind, facts in (*of_1_0_0, *journal, *cut_off):
        runs.append(log.event(EARLIER_RELEASE, kind, [each.id for each in runs[-1:]], facts))
    state = owed_work.document(store) if is_first else {}
    found = [*runs, *_marks(store, state.get("held") or {}, is_first), *_erasures(store)]
    if loss := state.get("loss"):
        facts = {name: loss.get(name, []) for name in Loss._fields[1:]}
        found.append(log.event(EARLIER_RELEASE, Happened.LOSS, [each.id for each in runs[-1:]], facts))
    return found


def noted_in(store: Store, state: Json) -> Noted:
    """From the content of state.json, where earlier releases kept it, and from their history."""
    history = [*_history(store)]
    return noted.of(
        {
            **_shared_folders(history),  # in case state.json is lost
            **state,
            "clock": state.get("clock") or state.get("last_success"),
            "watched": [name for ids in (state.get("held") or {}).values() for name in ids],
            "placeholders": [name for each in history for name in each.get("placeholders", ())],
            "cloned_from": [_name_of_origin(each) for each in history[:1]],
            "roster_of": None if state.get("roster") is None else state.get("roster_of", 0),
        }
    )


def _name_of_origin(first_run: Json) -> str:
    """A name that a store shares with its clones. Earlier releases did not note whose clone a store was."""
    return hashlib.sha256(json.dumps(first_run, sort_keys=True).encode()).hexdigest()[:16]


def _shared_folders(history: list[Json]) -> Json:
    """The folders outside the profile that earlier releases wrote copies to, if they are still there."""
    days = (os.path.dirname(path) for each in history for path in each.get("archives", ()))
    used = {
        "backup_folders": (os.path.dirname(each["backup"]) for each in history if each.get("backup")),
        "archive_folders": map(os.path.dirname, days),
    }
    own = ("backups", "session-archive")
    return {
        name: [each for each in set(folders) if os.path.basename(each) not in own and os.path.isdir(each)]
        for name, folders in used.items()
    }


def _document(store: Store, name: str) -> Json:
    return files.read_document(maintenance.path(store, name), 1)


def _marks(store: Store, held: Json, is_first: bool) -> Iterator[Event]:
    path = maintenance.path(store, _HOLDS)
    try:
        marks = [] if files.content(path) == _SEAL else _document(store, _HOLDS).get("marks", [])
    except EngineError as error:
        if is_first or isinstance(error, Refusal):
            raise
        return  # it was only the seal
    for mark in marks:
        placed = log.event(EARLIER_RELEASE, Happened.MARKED, (), mark if "since" in mark else {**mark, "since": None})
        yield placed
        if mark["mark"] == "hold" and held.get(mark["name"]):
            yield log.event(
                EARLIER_RELEASE, Happened.COVERED, [placed.id], {"of": placed.id, "sessions": held[mark["name"]]}
            )


def _history(store: Store) -> Iterator[Json]:
    return maintenance.lines(maintenance.path(store, maintenance.HISTORY))


def _erasures(store: Store) -> Iterator[Event]:
    """Release 1.0.0 noted them only in the history, also after a later release had been there."""
    old = (each for each in _history(store) if not each.get("journaled"))
    times = {name: values.moment(each["time"]) for each in old for name in each.get("ids", {}).get("erased", ())}
    for name, moment in _document(store, _ERASURES).get("sessions", {}).items():
        times[name] = max(moment, times.get(name, moment))
    requests = {request: ids for request, ids in _document(store, _REQUESTS).get("requests", {}).items() if ids}
    if times:
        yield log.event(EARLIER_RELEASE, Happened.ERASED, (), {"sessions": times, "requests": requests})


def _runs_of_1_1_0(store: Store) -> Iterator[tuple[Happened, Json]]:
    for line in maintenance.lines(maintenance.path(store, _JOURNAL)):
        facts = {name: value for name, value in line.items() if name not in ("format", "amends")}
        if line.get("cloned"):
            yield Happened.BEGAN, {"as": "cloned"}
        else:
            yield Happened.AMENDED if line.get("amends") else Happened.RUN, {"run": str(line.get("run")), **facts}


def _after_the_end_of(journal: list[tuple[Happened, Json]], history: list[Json]) -> list[Json]:
    """The runs of release 1.1.0 after the last that its journal has. The journal may be lost, or cut short."""
    known, lines = {facts.get("run") for _kind, facts in journal}, [each for each in history if each.get("journaled")]
    return lines[max((at for at, each in enumerate(lines, 1) if each.get("run") in known), default=0) :]


def _runs_in(store: Store, history: Iterable[Json]) -> Iterator[tuple[Happened, Json]]:
    """The runs in these lines of the history. Release 1.0.0 kept no other record of them.

    The history has at most id_limit ids for an action. The rest are in the run's archives, while those last.
    """
    leaving = ("pruned", "merged")
    for line in history:
        run, ids = str(line.get("run")), line.get("ids", {})
        removed = 0 if line.get("command") == "restore" else sum(line.get(action, 0) for action in leaving)
        left = {name for action in leaving for name in ids.get(action, ())} if removed else set()
        unarchived: set[str] = set()
        if len(left) < removed:
            left |= _archived_in(line.get("archives", ()), store)
        elif line.get("archived", 0) == len(ids.get("archived", ())):
            unarchived = left - set(ids.get("archived", ()))
        expired, erased = ids.get("expired", []), ids.get("erased", [])
        facts = {
            "left": sorted(left),
            "unarchived": sorted(unarchived),
            "expired": [*expired, UNLISTED] if len(expired) < line.get("expired", 0) else expired,
            "erased": erased,
            "slimmed": [*ids.get("slimmed", ()), *ids.get("trimmed", ())],
            "restored": ids.get("restored", []),
            "partly": len(left) < removed or len(erased) < line.get("erased", 0),
        }
        if any(facts.values()):
            yield Happened.RUN, {"run": run, **{name: value for name, value in facts.items() if value}}


def _archived_in(paths: list[str], store: Store) -> set[str]:
    from ..store.archive import shelf

    here = (
        path if os.path.exists(path) else shelf.same_place_in(store.file("session-archive"), path) for path in paths
    )
    entries = (entry for archive in shelf.open_all(here)[0] for entry in archive.entries())
    return {name for entry in entries if entry["record"] == RecordKind.CONVERSATION for name in entry["ids"]}
