"""A store's exports: where they are now, and which conversations they hold."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...model.sessions import Session
from ...model.storage import Store
from ...store.archive import records
from ...store.notes import export_files
from ...store.notes.export_files import ExportIndex
from ..job import OpenedJob

Documents = Mapping[str, tuple[Session, ...]]
"""The sessions of each document, by its digest."""


class ExportFile(NamedTuple):
    path: str
    described: Documents  # what `match` can be tried on
    ids: Mapping[str, frozenset[str]]  # by digest, also where no more than the ids is known
    unplaced: frozenset[str]  # listed for the file, but a document's own ids were redacted or cannot be read

    def documents_of(self, ids: set[str]) -> set[str]:
        return {digest for digest, named in self.ids.items() if not named.isdisjoint(ids)}


def listing(job: OpenedJob) -> ExportIndex:
    """Under today's paths, without files that were removed. One whose folder is absent may only be unmounted."""
    listed = export_files.read_listing(job.store)
    paths = {path: _place_now(job, path) for path in listed.ids}
    kept = {path: now for path, now in paths.items() if os.path.exists(now) or _is_out_of_reach(job.store, now)}
    return ExportIndex(
        {now: listed.ids[path] for path, now in kept.items()},
        {now: listed.documents.get(path, {}) for path, now in kept.items()},
        {now: listed.owners.get(path, _presumed_owner(job, path)) for path, now in kept.items()},
    )


def _presumed_owner(job: OpenedJob, path: str) -> str:
    """Release 1.0.0 noted none, and a clone inherits the list. A folder under `dest` is named after its store."""
    named_after_it = os.path.dirname(path).endswith(os.path.join(os.sep, job.request.subfolder, job.store.profile))
    return job.identity.id if named_after_it or job.identity.former else ""


def _is_own(job: OpenedJob, path: str, listed: ExportIndex) -> bool:
    return path.startswith(job.store.folder + os.sep) or listed.owners[path] == job.identity.id


def of_strangers(job: OpenedJob) -> list[str]:
    """Those on the list that another store wrote, such as the one that this is a clone of."""
    listed = listing(job)
    return [path for path in listed.ids if not _is_own(job, path, listed) and os.path.exists(path)]


def _place_now(job: OpenedJob, path: str) -> str:
    """What was written inside the profile has moved with it, or was copied with it."""
    folder, name = os.path.split(path)
    inside = os.path.basename(folder) == export_files.DEFAULT_FOLDER
    return job.store.file(export_files.DEFAULT_FOLDER, name) if inside else job.identity.relocated(path)


def _is_out_of_reach(store: Store, path: str) -> bool:
    """Whether even the host's folder under `dest` is absent."""
    return not path.startswith(store.folder + os.sep) and not os.path.isdir(os.path.dirname(os.path.dirname(path)))


def note(job: OpenedJob, written: Mapping[str, Documents]) -> None:
    """List what the files hold now, in place of what they held."""
    listed = listing(job)
    before = export_files.read_listing(job.store)
    for path, contents in written.items():
        if contents:
            listed.owners[path] = job.identity.id
            listed.ids[path] = [member.id for members in contents.values() for member in members]
            listed.documents[path] = {digest: export_files.summaries(members) for digest, members in contents.items()}
    if listed != before:
        export_files.write_listing(job.store, listed)
    if written and job.store.profile != "default" and job.settings.dest:
        export_files.signpost(job.store, job.places.exports)


def forget(job: OpenedJob, path: str, digests: Iterable[str], ids: set[str]) -> None:
    listed = listing(job)
    if path in listed.ids:
        listed.ids[path] = [name for name in listed.ids[path] if name not in ids]
        for digest in digests:
            listed.documents[path].pop(digest, None)
    export_files.write_listing(job.store, listed)


def describe(job: OpenedJob, found: Mapping[str, Documents]) -> None:
    """Add to the list whose these documents are."""
    listed = listing(job)
    for path, contents in found.items():
        for digest, members in contents.items():
            listed.documents.setdefault(path, {})[digest] = export_files.summaries(members)
    export_files.write_listing(job.store, listed)


def read_all(job: OpenedJob) -> tuple[list[ExportFile], list[str]]:
    """The exports, listed or not, and the paths of those that cannot be read."""
    listed = listing(job)
    found, unread = [], []
    own = (path for path in listed.ids if _is_own(job, path, listed))
    for path in sorted({*own, *export_files.in_folder(job.store.file(export_files.DEFAULT_FOLDER))}):
        try:
            found.append(read(path, listed))
        except OSError:
            unread.append(path)
    return found, unread


def read(path: str, listed: ExportIndex) -> ExportFile:
    named, noted = frozenset(listed.ids.get(path, ())), listed.documents.get(path, {})
    described, ids = {}, {}
    for digest, own, title in export_files.documents(path):
        members = tuple(records.from_summary(each)._replace(title=title) for each in noted.get(digest, ())) or own
        ids[digest] = frozenset(member.id for member in members)
        if members:
            described[digest] = members
        if named and not path.endswith(".jsonl"):
            ids[digest] = named
    clear = all(each and each <= named for each in ids.values())
    return ExportFile(path, described, ids, frozenset() if clear else named.difference(*ids.values()))
