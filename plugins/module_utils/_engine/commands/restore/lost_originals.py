"""Search other copies for slimmed text whose own record is lost or has expired."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from functools import partial
from typing import Any, NamedTuple

from ...model.plain import Json
from ...model.units import some
from ...rules.retention import slimming
from ...runtime.copies import catalog
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...steps.restore import unslim
from ...steps.restore.wanted import Wanted
from ...store.archive.records import Slimmed
from ...store.copies import databases
from ...store.copies.kept import Contents, Kept
from ...store.tables.rows import Row


class _Marker(NamedTuple):
    """A slimmed cell. Its message is known by role and time, since ids differ between copies."""

    session: str
    column: str
    text: str
    role: str
    time: Any


def _markers(message: Json, cells: Json) -> Iterator[_Marker]:
    for column, text in cells.items():
        yield _Marker(message["session_id"], column, text, message["role"], message.get("timestamp"))


def _messages(rows: Iterable[Row]) -> Iterator[Json]:
    """The messages that have an id. Those from a transcript have none."""
    return (cells for row in rows if row.table == "messages" and (cells := row.as_dict()).get("id"))


def add(job: OpenedJob, wanted: Wanted) -> None:
    """Add to `wanted` the text behind each marker that the restore would otherwise leave in place."""
    slimmed, has_holds = job.account.ever_slimmed, job.has_holds
    waiting: dict[_Marker, set[int]] = {}  # the ids of the messages that have it

    def note(rows: Iterable[Row]) -> None:
        for message in _messages(rows):
            for marker in _markers(message, slimming.marked(message)):
                waiting.setdefault(marker, set()).add(message["id"])

    ids = [name for name in job.settings.ids if has_holds or name in slimmed]
    job.read(lambda connection: note(unslim.overlaid(databases.rows_only(connection).read(ids), ids, wanted)))
    for copy in (each for each in wanted.copies if has_holds or not slimmed.isdisjoint(each.ids)):
        note(unslim.rows_of(copy, wanted))
    found = _search(job, waiting.keys()) if waiting else {}
    # A restore pairs equal markers with originals in order, so each of them needs its own.
    unsure = {marker[:3] for marker in waiting if len(found.get(marker, ())) != 1}
    if unsure and (lost := Archived(job).lacking_parts().intersection(session for session, *_cell in unsure)):
        job.warn(f"the archive with the slimmed text of {some(sorted(lost))} is missing, so markers stay in its place.")
    by_session: dict[str, list[Slimmed]] = {}
    for marker in (each for each in waiting if each[:3] not in unsure):
        before, after = {marker.column: min(found[marker])}, {marker.column: marker.text}
        originals = (Slimmed(marker.session, message, before, after) for message in waiting[marker])
        by_session.setdefault(marker.session, []).extend(originals)
    for name, listed in by_session.items():
        wanted.originals.setdefault(name, []).append(listed.__iter__)


def _search(job: OpenedJob, markers: Set[_Marker]) -> dict[_Marker, set[str]]:
    """The texts that would be slimmed to each marker, in the first copy that has any.

    Once the text has expired, and while there is no hold, only an archive with a later date may give it.
    """
    found: dict[_Marker, set[str]] = {}

    def originals(lacking: Set[_Marker], contents: Contents) -> list[tuple[_Marker, str]]:
        return [
            (marker, message[marker.column])
            for message in _messages(contents.read(sorted({each.session for each in lacking} & {*contents.sessions})))
            for marker in _markers(message, slimming.replacements(message, 0))
            if marker in lacking
        ]

    def search(copies: Iterable[Kept], wanted: Set[_Marker]) -> None:
        for kept in copies:
            lacking = wanted - found.keys()
            for marker, text in catalog.look_into(job, kept, partial(originals, lacking)) if lacking else ():
                found.setdefault(marker, set()).add(text)

    search((catalog.of_archive(job.places, each) for each in job.places.archives()[0]), markers)
    unexpired = job.account.slimmed_and_unexpired()
    if owed := {each for each in markers - found.keys() if job.has_holds or each.session in unexpired}:
        search(catalog.besides_archives(job), owed)
    return found
