"""Work out, from archives, what a restore has to bring back."""

from __future__ import annotations

from collections.abc import Iterable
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
    wanted, ids = Wanted(), set(settings.ids)
    if settings.run:
        ids |= _read_run(job, archives, damaged, wanted)
    if settings.match or not (settings.run or settings.ids):
        ids |= _matching(job, archives, damaged)
    if ids:
        _collect(archives, ids, wanted, damaged)
        # The originals of a conversation's other members may be filed under ids that nobody named.
        others = {name for copy in wanted.copies for name in copy.ids} - ids
        if others:
            wanted.originals.clear()
            _collect(archives, ids | others, Wanted(originals=wanted.originals), [])
    if settings.src and damaged and not archives:
        raise damaged[0]
    return wanted, damaged


def _read_run(job: Job, archives: list[Archive], damaged: list[StoreError], wanted: Wanted) -> set[str]:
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
    ids: set[str] = set()
    for archive in own:
        for entry in archive.entries():
            if entry["record"] == "edits":
                wanted.edits += [Edit(item.session, item.after, item.before) for item in archive.items(entry) if isinstance(item, Edit)]
            elif entry["record"] == "created":
                wanted.created.update((each.id, each) for each in Listed(archive, entry).conversation.members)
            elif entry["record"] in (*_WHOLE, "cells"):
                ids.update(entry["ids"])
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


def _collect(archives: list[Archive], ids: set[str], wanted: Wanted, damaged: list[StoreError]) -> None:
    """Take the newest copy of each session, and all originals of its slimmed cells."""
    found: set[str] = set()
    for archive in archives:
        copies, parents, originals = [], {}, []
        try:
            for entry in archive.entries(naming=ids):
                read = partial(archive.items, {"place": entry["place"]})
                parents.update(entry.get("children", {}))
                if entry["record"] == "cells" and not ids.isdisjoint(entry["ids"]):
                    originals += [(name, read) for name in entry["ids"]]
                elif entry["record"] in _WHOLE and ids.intersection(entry["ids"]) - found:
                    states, names = states_of(Listed(archive, entry).conversation.members), tuple(each[0] for each in entry["files"])
                    copies.append(Copy(states, read, entry["children"], names, orphan=entry["record"] == "orphans"))
        except StoreError as problem:
            damaged.append(problem)
            continue
        wanted.copies += copies
        wanted.parents = {**parents, **wanted.parents}
        for name, read in originals:
            wanted.originals.setdefault(name, []).append(read)
        found.update(name for copy in copies if not copy.orphan for name in copy.ids)
