"""Work out, from archives, what a restore has to bring back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ...copies.erasures import Erasures
from ...model.enums import WHOLE_RECORDS, RecordKind
from ...model.errors import StoreError
from ...rules.retention import matching
from ...runtime.copies.archived import Listed
from ...runtime.job import Job, OpenedJob
from ...runtime.places import Places
from ...steps.restore.wanted import Copy, Wanted, states_of
from ...store.archive import shelf
from ...store.archive.container import Archive, Record
from ...store.db import schema as schemas
from ...store.tables import sessions
from . import undo

_NO_CHILDREN: dict[str, str] = {}  # one for all; a copy is never changed


class Archives(NamedTuple):
    paths: Sequence[str] | None = None  # by default the store's own

    def find(self, job: OpenedJob, resources: ExitStack) -> Wanted:  # noqa: ARG002 - the signature of a source
        settings, wanted = job.settings, Wanted()
        archives, unreadable = job.places.archives() if self.paths is None else shelf.open_all(self.paths)
        wanted.damaged += unreadable
        ids: dict[str, float | None] = dict.fromkeys(settings.ids)
        if settings.run:
            ids |= undo.read_runs(job, archives, wanted)
        if settings.match or not (settings.run or settings.ids):
            ids |= dict.fromkeys(_matching(job, archives, wanted.damaged))
        if ids:
            _collect(job, archives, ids, wanted)
            add_originals(archives, {name for copy in wanted.copies for name in copy.ids} - ids.keys(), wanted)
        if settings.run:  # undoing a slimming asks for the cells, not for the messages of some older copy
            wanted.untouched = job.read(lambda connection: sessions.existing(connection, wanted.slimmed_since))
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


def add_own_records(places: Places, wanted: Wanted) -> None:
    """For copies from elsewhere: what we slimmed or detached is in the store's own archives."""
    own, _unreadable = places.archives()
    add_originals(own, {name for copy in wanted.copies for name in copy.ids} - wanted.originals.keys(), wanted)


def add_originals(archives: list[Archive], ids: Set[str], wanted: Wanted) -> None:
    """A damaged archive has been reported already."""
    whole: set[str] = set()
    for archive in archives if ids else ():
        with suppress(StoreError):
            for entry in archive.entries(naming=ids):
                _note_originals(Listed(archive, entry), ids, whole, wanted)


def _note_originals(listed: Listed, ids: Set[str], whole: set[str], wanted: Wanted) -> None:
    """Note parent links, and where the originals of these sessions' slimmed cells are.

    Call it for the newest records first. `whole` gains the sessions that have had a whole one.
    """
    archive, entry = listed
    links = {each["id"]: each["parent"] for each in entry["sessions"] if each.get("parent")}
    for child, parent in {**links, **entry.get("children", {})}.items():
        wanted.parents.setdefault(child, parent)
    whole.update(entry["ids"] if entry["record"] in (RecordKind.CONVERSATION, RecordKind.ORPHANS) else ())
    if entry["record"] == RecordKind.CELLS and (named := [name for name in entry["ids"] if name in ids]):
        wanted.slimmed_since.update(set(entry["ids"]) - whole)
        for name in named:
            wanted.originals.setdefault(name, []).append(Record(archive, entry["place"]))


def _copy_of(listed: Listed, ids: Mapping[str, float | None], erased: Erasures) -> Copy | None:
    archive, entry = listed
    if entry["record"] not in WHOLE_RECORDS or ids.keys().isdisjoint(entry["ids"]):
        return None
    conversation = listed.conversation
    if any(ids.get(each.id) not in (None, each.started_at) for each in conversation.members):
        return None
    return Copy(
        states_of(conversation.members),
        Record(archive, entry["place"]),
        entry["children"] or _NO_CHILDREN,
        files=tuple(each[0] for each in entry["files"]),
        orphan=entry["record"] == RecordKind.ORPHANS,
        profile=archive.header.get("profile"),
        path=archive.path,
        sequence=archive.sequence,
        last_active=conversation.last_active,
        messages=conversation.total("messages"),
        is_erased=erased.keeps_out(conversation),
        is_of_a_hold=entry["record"] == RecordKind.HELD,
    )


def _held_first(job: Job, found: list[Copy]) -> list[Copy]:
    """A hold's record counts only if it has later activity than the other records and the store.

    It can come from an old backup, and the store can have gone back to one.
    """
    held, others = ([each for each in found if each.is_of_a_hold is wanted] for wanted in (True, False))
    if not held or job.settings.run:
        return others
    ids = set() if job.settings.src else {name for each in held for name in each.ids}
    stored = job.read(lambda connection: sessions.read_some(connection, schemas.inspect(connection), ids))
    in_store = {name: each.last_active or 0.0 for name, each in stored.items() if each.messages}
    archived = {name: copy.last_active for copy in reversed(others) for name in copy.ids}

    def is_later(copy: Copy) -> bool:
        rivals = [in_store[name] for name in copy.ids] if in_store.keys() >= set(copy.ids) else []
        return copy.last_active > max([archived.get(copy.ids[0], -1), *rivals])

    return [*sorted(filter(is_later, held), key=lambda each: (each.last_active, each.messages), reverse=True), *others]


def _collect(job: OpenedJob, archives: list[Archive], ids: Mapping[str, float | None], wanted: Wanted) -> None:
    """Take the copy of each session that was written last, an empty one only if there is no other.

    The archives come newest first.
    `ids` gives when each session began, where that matters: Hermes can use an id again for another session.
    """
    found, whole, erased = list[Copy](), set[str](), job.erasures
    for archive in archives:
        before = len(found)
        try:
            for listed in (Listed(archive, entry) for entry in archive.entries(naming=ids)):
                _note_originals(listed, ids.keys(), whole, wanted)
                found += filter(None, [_copy_of(listed, ids, erased)])
        except StoreError as problem:
            del found[before:]
            wanted.damaged.append(problem)
    found = _held_first(job, found)
    taken: dict[str, Copy] = {}
    for copy in sorted(found, key=lambda each: (each.orphan, not each.messages)):
        if not taken.keys() >= set(copy.ids):
            wanted.copies.append(copy)
            taken.update((name, copy) for name in copy.ids if name not in taken)
        elif not (copy.orphan or job.settings.missing) and copy.last_active > taken[copy.ids[0]].last_active:
            job.warn(
                f"an older archive has later messages of {copy.ids[0]}. To add them, restore with src={copy.path}."
            )
    # Oldest first: the search index takes rising ids fastest.
    wanted.copies.sort(key=lambda each: (not each.orphan, each.last_active))
