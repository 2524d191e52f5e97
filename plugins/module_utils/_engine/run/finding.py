"""Work out, from archives, what a restore has to bring back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from ..errors import StoreError
from ..model import Edit
from ..rules import matching
from ..store import shelf
from ..store.archive import Archive
from .catalog import Listed
from .job import Job
from .wanted import Copy, Wanted, states_of

_WHOLE = ("conversation", "orphans")


def in_archives(job: Job, paths: Iterable[str]) -> tuple[Wanted, list[StoreError]]:
    """What the options ask for, and the archives that could not be read."""
    settings = job.settings
    archives, damaged = shelf.open_all(paths)
    wanted = Wanted()
    ids: dict[str, float | None] = dict.fromkeys(settings.ids)
    if settings.run:
        ids |= _read_run(job, archives, damaged, wanted)
    if settings.match or not (settings.run or settings.ids):
        ids |= dict.fromkeys(_matching(job, archives, damaged))
    if ids:
        _collect(archives, ids, wanted, damaged)
        add_originals(archives, {*ids, *(name for copy in wanted.copies for name in copy.ids)}, wanted)
    if settings.src and damaged and not archives:
        raise damaged[0]
    return wanted, damaged


def _read_run(job: Job, archives: list[Archive], damaged: list[StoreError], wanted: Wanted) -> dict[str, float | None]:
    """Note the run's edits, the latest first, and return the sessions whose rows it archived."""
    run = job.settings.run
    if str(run).lower() == "last":
        run = (None if job.settings.src else job.ledger.get("last_change")) or next((each.run for each in archives), None)
    for problem in damaged:
        if f"hermes-sessions-{run}." in problem.cause:
            raise problem
    own = [each for each in archives if each.run == run]
    job.outcome.details["reversed_run"] = run if own else None
    if run and run != job.settings.run and not own:
        job.warn(f"the last run that changed rows, {run}, has no archive. Only a backup can bring its rows back.")
    ids = {}
    for archive in own:
        for entry in archive.entries():
            if entry["record"] == "edits":
                wanted.edits += [Edit(item.session, item.after, item.before) for item in archive.items(entry) if isinstance(item, Edit)]
            elif entry["record"] == "created":
                wanted.created.update((each.id, each) for each in Listed(archive, entry).conversation.members)
            elif entry["record"] in (*_WHOLE, "cells"):
                ids.update({each["id"]: each.get("started_at") for each in entry["sessions"]})
    return ids


def _matching(job: Job, archives: list[Archive], damaged: list[StoreError]) -> set[str]:
    match, ids = job.settings.match, set()
    for archive in archives:
        try:
            for listed in (Listed(archive, entry) for entry in archive.entries() if entry["record"] in (*_WHOLE, "cells")):
                if not match or matching.selects(match, listed.conversation, job.store.profile, listed.missing):
                    ids.update(listed.entry["ids"])
        except StoreError as problem:
            damaged.append(problem)
    return ids


def add_originals(archives: list[Archive], ids: set[str], wanted: Wanted) -> None:
    """Note where the originals of these sessions' slimmed cells are. A damaged archive has been reported already."""
    for archive in archives if ids else ():
        with suppress(StoreError):
            for entry in archive.entries(naming=ids):
                if entry["record"] == "cells" and not ids.isdisjoint(entry["ids"]):
                    read = partial(archive.items, {"place": entry["place"]})
                    for name in entry["ids"]:
                        wanted.originals.setdefault(name, []).append(read)


def _collect(archives: list[Archive], ids: Mapping[str, float | None], wanted: Wanted, damaged: list[StoreError]) -> None:
    """Take the newest copy of each session: the one with the latest activity, else the one written last.

    `ids` gives when each session began, where that matters: Hermes can use an id again for another session.
    """
    best: dict[tuple[str, bool], tuple[float, Copy]] = {}
    for archive in archives:
        found, parents = [], {}
        try:
            for entry in archive.entries(naming=ids):
                parents.update(entry.get("children", {}))
                if entry["record"] in _WHOLE and not ids.keys().isdisjoint(entry["ids"]):
                    conversation = Listed(archive, entry).conversation
                    if all(ids.get(each.id) in (None, each.started_at) for each in conversation.members):
                        read, names = partial(archive.items, {"place": entry["place"]}), tuple(each[0] for each in entry["files"])
                        found.append(
                            (
                                conversation.last_active,
                                Copy(
                                    states_of(conversation.members),
                                    read,
                                    entry["children"],
                                    names,
                                    entry["record"] == "orphans",
                                    archive.header.get("profile"),
                                ),
                            )
                        )
        except StoreError as problem:
            damaged.append(problem)
            continue
        wanted.parents = {**parents, **wanted.parents}
        for active, copy in found:
            key = copy.ids[0], copy.orphan
            if key not in best or active > best[key][0]:
                best[key] = active, copy
    taken: set[str] = set()
    for _active, copy in sorted(best.values(), key=lambda each: (each[1].orphan, -each[0])):
        if not taken.issuperset(copy.ids):
            wanted.copies.append(copy)
            taken.update(copy.ids)
    wanted.copies.reverse()  # oldest first: the search index takes rising ids fastest
