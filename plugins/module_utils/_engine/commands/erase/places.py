"""Name the places that still have erased text, each with what the operator can do about it."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from ...model.enums import PlaceKind
from ...model.plain import ABSENT, Json, plain
from ...model.results import Holding, Place, StillHeld
from ...model.storage import Store
from ...runtime.copies import other_copies
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote_record
from ...store.hermes import clutter, repeats
from ...store.system import files
from .copies import Copies
from .search import Hit, Search
from .selection import Selection

_SET_COPIES = "Erase again with copies: erase"
_WHEN_FREE = "Erase again once the protected sessions can go"
_CHANGED = "it has changed since an earlier erase found the text there, and none is left to search for"


class Trace(NamedTuple):
    """What the log keeps of a place. It is for later runs, which have no text left to search for."""

    path: str
    inside: str | None = None
    table: str | None = None
    cause: str | None = None  # why it could not be read
    signature: object = None


def traces(search: Search, copies: Copies, hits: Iterable[Hit]) -> list[Trace]:
    found = {(hit.path, hit.inside, hit.table): None for hit in hits}
    with_tables = {(path, inside) for path, inside, table in found if table}
    read = [each for each in found if each[2] or each[:2] not in with_tables]  # the rows explain the bytes
    named = {each[:2] for each in read}
    unread = [*search.unread, *((path, None, cause) for path, cause in copies.unread.items())]
    return [
        *(
            Trace(clutter.without_sent_name(path), inside, table, None, _signature(path))
            for path, inside, table in read
        ),
        *(
            Trace(path, inside, None, cause, _signature(path))
            for path, inside, cause in unread
            if (path, inside) not in named
        ),
    ]


def _signature(path: str) -> object:
    return plain([files.signature(each) for each in (path, path + "-wal")]) if os.access(path, os.F_OK) else None


def carried_over(earlier: Json, snapshots: Mapping[str, Set[float]]) -> Iterator[Trace]:
    """Those of an earlier search's places that are still there. `snapshots` are the times of each remote's."""
    for each in (Trace(*noted) for noted in earlier["places"]):
        if each.path in snapshots:
            yield from [each] if any(taken <= earlier["time"] for taken in snapshots[each.path]) else ()
        elif each.path.endswith("*"):
            yield from [each] if glob.glob(glob.escape(each.path[:-1]) + "*") else ()
        elif os.path.lexists(each.path):
            has_changed = earlier["final"] and each.signature != _signature(each.path)
            yield each._replace(cause=_CHANGED) if has_changed else each


def listing_the_sessions(
    copies: Copies, selection: Selection, going: Set[str], rewritten: Set[str], was_searched: bool
) -> Iterator[Trace]:
    """Copies that list the sessions count whatever the search found, since the text may have had no fragment."""
    chosen = selection.chosen

    def left_in(path: str) -> set[str]:
        return chosen - going if path in rewritten else chosen

    for kept in (each.kept for each in copies.holders if each.ids & left_in(each.kept.path)):
        yield Trace(kept.path.rpartition("#")[0] if kept.kind == "remote" else kept.path)
    for file in (*copies.exports, *copies.foreign.exports):
        unknown = (ids for digest, ids in file.ids.items() if digest not in file.described)
        if file.documents_of(left_in(file.path)):
            yield Trace(file.path)
        elif not was_searched and (
            file.unplaced & chosen or any(ids.isdisjoint({*chosen, *selection.known}) for ids in unknown)
        ):
            yield Trace(file.path, cause="it does not show whose conversations it has")


def dates_of_remotes(job: OpenedJob, selection: Selection) -> list[Holding]:
    """A session is in every snapshot from its start to its erasure: as rows, or in an archive."""
    erased, known, chosen = job.erasures.times, selection.known, selection.chosen
    began = ((known[name].started_at or 0.0) if name in known else 0.0 for name in chosen)
    ended = (max(job.now, erased.get(name, 0.0)) if name in known else erased.get(name, job.now) for name in chosen)
    return remote_record.holdings(job, min(began), max(ended)) if chosen else []


def still_held(
    job: OpenedJob, copies: Copies, found: list[Trace], remotes: Mapping[str, str | None], has_matched: bool
) -> StillHeld:
    """`remotes` say until when each repository keeps its present snapshots."""
    named = _described(job, copies, found, remotes)
    until, backups = {each.path: each.until for each in named}, [each.path for each in copies.own_backups]
    exports = sorted({each.path for each in named if each.kind is PlaceKind.EXPORT})
    holding = [name for name in remotes if name in until and has_matched]
    return StillHeld(
        [Holding(path, until[path]) for path in backups if path in until],
        exports,
        sorted(until.keys() - {*backups, *exports, *holding}),
        [Holding(name, until[name]) for name in holding] or ABSENT,
        named,
    )


def _described(
    job: OpenedJob, copies: Copies, found: Iterable[Trace], remotes: Mapping[str, str | None]
) -> list[Place]:
    backups = dict(other_copies.holdings(job, {each.path for each in copies.own_backups}))
    exports = {each.path for each in copies.exports}
    ours = {*backups, *exports, *(each.path for each in copies.set_aside)}
    exports.update(each.path for each in copies.foreign.left_exports)
    may_rewrite = job.settings.copies == "report"
    places: dict[object, Place] = {}
    for path, inside, table, cause, _signature in found:
        kind = PlaceKind.BACKUP if path in backups else PlaceKind.EXPORT if path in exports else PlaceKind.OTHER
        kind = PlaceKind.UNREAD if cause else PlaceKind.REMOTE if path in remotes else kind
        if path in remotes:
            remedy = f"{_SET_COPIES} and this remote" if may_rewrite or cause else "Forget those snapshots with restic"
        else:
            again = _SET_COPIES if may_rewrite else _WHEN_FREE if job.outcome.details.protected else None
            remedy = again if again and path in ours and not cause else _remedy(job.store, path, table)
        until = {**backups, **remotes}.get(path)
        places.setdefault(
            (path, inside, table), Place(kind, path, inside, table, until, f"{cause}. {remedy}" if cause else remedy)
        )
    detailed = {each.path for each in places.values() if each.inside or each.table}
    listed = (
        each
        for each in places.values()
        if each.inside or each.table or each.path not in detailed or each.kind is PlaceKind.UNREAD
    )
    return sorted(listed, key=lambda each: (each.path, each.inside or "", each.table or ""))


def _remedy(store: Store, path: str, table: str | None) -> str:
    name = os.path.basename(path)
    if name == "state.db" and os.path.isdir(os.path.join(os.path.dirname(path), "sessions")) or path == store.path:
        if table in ("messages", "sessions", "system_prompts"):
            return "Another conversation quotes it. Find that with find.yml, and erase it too"
        return "Delete those rows, then run hermes_vacuum" if table else "Run hermes_vacuum with vacuum: always"
    if name in repeats.DATABASES and os.path.dirname(path) == store.folder and not table:
        return "Erase again with Hermes stopped"
    return "Delete the file. Taking the text out of it counts only before the erase"
