"""Work out, from archives, what a restore has to bring back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from ...model.enums import WHOLE_RECORDS, RecordKind
from ...model.errors import StoreError
from ...rules.retention import matching
from ...runtime.catalog import Listed
from ...runtime.job import Job
from ...steps.restore.wanted import Copy, Wanted, states_of
from ...store.archive import shelf
from ...store.archive.container import Archive
from . import undo


class Archives(NamedTuple):
    paths: Sequence[str] | None = None  # by default the store's own

    def find(self, job: Job, resources: ExitStack) -> Wanted:  # noqa: ARG002 - the signature of a source
        settings, wanted = job.settings, Wanted()
        archives, unreadable = job.places.archives() if self.paths is None else shelf.open_all(self.paths)
        wanted.damaged += unreadable
        ids: dict[str, float | None] = dict.fromkeys(settings.ids)
        if settings.run:
            ids |= undo.read_runs(job, archives, wanted)
        if settings.match or not (settings.run or settings.ids):
            ids |= dict.fromkeys(_matching(job, archives, wanted.damaged))
        if ids:
            _collect(archives, ids, wanted)
            add_originals(archives, {*ids, *(name for copy in wanted.copies for name in copy.ids)}, wanted)
        if settings.src and wanted.damaged and not archives:
            raise wanted.damaged[0]
        return wanted


def _matching(job: Job, archives: list[Archive], damaged: list[StoreError]) -> set[str]:
    match, ids = job.settings.match, set()
    for archive in archives:
        try:
            for listed in (
                Listed(archive, entry)
                for entry in archive.entries()
                if entry["record"] in (*WHOLE_RECORDS, RecordKind.CELLS)
            ):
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
                if entry["record"] == RecordKind.CELLS and not ids.isdisjoint(entry["ids"]):
                    read = partial(archive.items, {"place": entry["place"]})
                    for name in entry["ids"]:
                        wanted.originals.setdefault(name, []).append(read)


def _copies_in(archive: Archive, ids: Mapping[str, float | None]) -> tuple[list[tuple[float, Copy]], dict[str, str]]:
    """Each with its last activity, and the parent links that the archive records."""
    found, parents = [], {}
    for entry in archive.entries(naming=ids):
        parents.update(entry.get("children", {}))
        if entry["record"] not in WHOLE_RECORDS or ids.keys().isdisjoint(entry["ids"]):
            continue
        conversation = Listed(archive, entry).conversation
        if all(ids.get(each.id) in (None, each.started_at) for each in conversation.members):
            read, names = partial(archive.items, {"place": entry["place"]}), tuple(each[0] for each in entry["files"])
            orphan, profile = entry["record"] == RecordKind.ORPHANS, archive.header.get("profile")
            found.append(
                (
                    conversation.last_active,
                    Copy(states_of(conversation.members), read, entry["children"], names, orphan, profile),
                )
            )
    return found, parents


def _collect(archives: list[Archive], ids: Mapping[str, float | None], wanted: Wanted) -> None:
    """Take the newest copy of each session: the one with the latest activity, else the one written last.

    `ids` gives when each session began, where that matters: Hermes can use an id again for another session.
    """
    best: dict[tuple[str, bool], tuple[float, Copy]] = {}
    for archive in archives:
        try:
            found, parents = _copies_in(archive, ids)
        except StoreError as problem:
            wanted.damaged.append(problem)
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
