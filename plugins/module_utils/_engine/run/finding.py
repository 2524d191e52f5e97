"""Work out, from the archives, what a restore has to bring back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ..errors import InputError, StoreError
from ..model import Edit, Json
from ..store import shelf
from ..store.archive import Archive
from ..store.records import Item
from .job import Job


class State(NamedTuple):
    """The columns of an archived session that an edit can concern."""

    id: str
    started_at: float | None = None
    ended_at: Any = None
    end_reason: str | None = None
    archived: bool = False


class Copy(NamedTuple):
    """One conversation, wherever it is kept."""

    states: tuple[State, ...]
    read: Callable[[], Iterator[Item]]
    children: dict[str, str]  # sessions outside it that had their parent in it
    has_files: bool = False

    @property
    def ids(self) -> list[str]:
        return [state.id for state in self.states]


@dataclass
class Wanted:
    copies: list[Copy] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # already reversed
    parents: dict[str, str] = field(default_factory=dict)  # links that earlier prunes cleared


def states_of(summaries: list[Json]) -> tuple[State, ...]:
    return tuple(State(**{name: each[name] for name in State._fields if name in each}) for each in summaries)


def find(job: Job) -> Wanted:
    settings = job.settings
    archives, damaged = shelf.open_all(_archive_paths(job))
    wanted, ids = Wanted(), set(settings.ids)
    run = (job.ledger.get("last_change") or next((each.run for each in archives), None)) if settings.run == "last" else settings.run
    if settings.run:
        for problem in damaged:
            if f"hermes-sessions-{run}." in problem.cause or settings.src:
                raise problem
        ids |= _read_run(job, [each for each in archives if each.run == run], wanted)
        job.outcome.details["reversed_run"] = run if any(each.run == run for each in archives) else None
        if settings.run == "last" and run and not job.outcome.details["reversed_run"]:
            job.warn(f"the last run that changed rows, {run}, has no archive. Only a backup can bring its rows back.")
    found = _collect(archives, ids, wanted, damaged) if ids else set()
    _account_for_ids(job, found, damaged)
    return wanted


def _archive_paths(job: Job) -> list[str]:
    source = job.settings.src and os.path.expanduser(job.settings.src)
    if not source:
        return shelf.paths(job.archive_folders)
    if not os.path.exists(source):
        raise InputError(f"src: {source} does not exist, or the store's owner cannot reach it")
    return shelf.paths([source]) if os.path.isdir(source) else [source]


def _read_run(job: Job, archives: list[Archive], wanted: Wanted) -> set[str]:  # noqa: ARG001
    """Note the run's edits, the latest first, and return the sessions that it archived."""
    ids: set[str] = set()
    for archive in archives:
        for entry in archive.entries():
            if entry["record"] == "conversation":
                ids.update(entry["ids"])
            elif entry["record"] == "edits":
                wanted.edits += [Edit(item.session, item.after, item.before) for item in archive.items(entry) if isinstance(item, Edit)]
    return ids


def _collect(archives: list[Archive], ids: set[str], wanted: Wanted, damaged: list[StoreError]) -> set[str]:
    """Take the newest copy of each session. Returns the sessions found."""
    found: set[str] = set()
    for archive in archives:
        copies, parents = [], {}
        try:
            for entry in archive.entries(naming=ids):
                if entry["record"] != "conversation":
                    continue
                parents.update(entry["children"])
                if ids.intersection(entry["ids"]) - found:
                    read = partial(archive.items, {"place": entry["place"]})
                    copies.append(Copy(states_of(entry["sessions"]), read, entry["children"], bool(entry["files"])))
        except StoreError as problem:
            damaged.append(problem)
            continue
        wanted.copies += copies
        wanted.parents = {**parents, **wanted.parents}
        found.update(name for copy in copies for name in copy.ids)
    return found


def _account_for_ids(job: Job, found: set[str], damaged: list[StoreError]) -> None:
    """An id that this store never had is no error here: it may belong to another profile."""
    from ..store import connection as db

    absent = set(job.settings.ids) - found
    absent -= job.read(lambda connection: {row[0] for row in db.select_in(connection, "SELECT id FROM sessions WHERE id IN (?)", absent)})
    job.outcome.details["not_found"] = sorted(absent)
    if absent and damaged:
        raise damaged[0]
    job.warn(*map(str, damaged))
