"""Prove an erase: search for the text before anything goes, log where it will stay, and search again afterwards."""

from __future__ import annotations

import math
import os
from collections.abc import Set
from contextlib import suppress

from ...copies.erasures import request_digest
from ...copies.log import Happened
from ...model.enums import EraseProof
from ...model.errors import EngineError
from ...model.plain import Json
from ...model.results import Verdict
from ...model.storage import Store
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote_record
from ...steps.erase import snapshots
from ...store.backup import rewrite
from ...store.db import connection as db
from ...store.hermes.repeats import Erased
from ...store.notes import maintenance
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ...store.system.failures import explain
from ...store.tables import sessions
from . import next_snapshot, places, text
from .copies import Copies, erased_in_too
from .places import Trace
from .search import Hit, Search
from .selection import Selection


class Prover:
    """Making one runs the first search. It changes nothing."""

    def __init__(self, job: OpenedJob, selection: Selection, erased: Erased, shelved: Archived, copies: Copies) -> None:
        self._job, self._selection, self._erased, self._copies = job, selection, erased, copies
        self._request = request_digest(job.settings.match or {})
        self._earlier = [
            each
            for each in job.account.searches()
            if each["request"] == self._request or not erased.ids.isdisjoint(each["sessions"])
        ]
        self.killed: Json = next((each for each in self._earlier if not _was_reported(job.store, each)), {})
        self._work: Json = {}
        known = (selection.known[name].started_at or 0.0 for name in erased.ids & selection.known.keys())
        self.began = min(known, default=math.inf)
        fragments = text.fragments_of(job, erased.ids, shelved, copies) if erased.ids else {}
        began = self.began if self.began < math.inf else 0.0
        self._search = Search(fragments, erased, began, job.places.temp, job.progress)
        self._roots, self._left_out = self._where()
        self._search.of_files(self._roots, self._left_out)
        self.cleanable = [each.path for each in copies.set_aside if self._can_be_cleaned(each.path)]
        self.replaceable = [each for each in copies.snapshots or () if self._search_snapshot(each)]
        self.remote_failure: str | None = None
        self._removed: Set[str] = set()
        self._staying: list[Hit] = []
        self._to_be_sent: list[Trace] = []

    @property
    def hits(self) -> list[Hit]:
        return self._search.hits

    @property
    def scrubbed_before_a_kill(self) -> set[str]:
        """Of the copies that a killed run meant to rewrite, those that no longer have the sessions."""
        ids, copies = set(self._erased.ids), self._copies
        return set(self.killed.get("scrubbed", ())).difference(
            (each.kept.path for each in copies.holders if each.ids & ids),
            (each.path for each in copies.exports if each.documents_of(ids)),
        )

    @property
    def with_remains(self) -> set[str]:
        """The files where no row explains a hit. In a database, it is in what deleted rows have left."""
        return {hit.path for hit in self.hits if not hit.table} - {hit.path for hit in self.hits if hit.table}

    def with_text(self, paths: list[str]) -> list[str]:
        return self._search.among(paths)

    def _where(self) -> tuple[list[str], list[str]]:
        """The store comes first. A profile that has the same sessions and is erased in too searches its own folder."""
        job, copies, store = self._job, self._copies, self._job.store
        exported = (each.path for each in (*copies.exports, *copies.foreign.exports))
        roots = [store.path, *job.places.all_archives, store.folder, store.home, *job.places.backup_folders]
        left_out: list[str] = []
        for other in erased_in_too(job):
            with suppress(db.Error, OSError):
                if db.read(other.path, lambda it: sessions.existing(it, self._erased.ids)):
                    left_out += (other.file(name) for name in files.names_in(other.folder) if name != "profiles")
        return [*roots, *copies.foreign.folders, *exported], left_out

    def _can_be_cleaned(self, path: str) -> bool:
        """Returns whether it is to be rewritten, which takes rows that can be read."""
        job = self._job
        has_ids = any(each.kept.path == path and each.ids & self._erased.ids for each in self._copies.others)
        if job.settings.copies != "erase" or not (has_ids or path in self.with_remains):
            return False
        with (
            suppress(db.Error, EngineError, OSError),
            rewrite.readable_without(path, self._erased, job.store, job.places.temp),
        ):
            return True
        return False

    def _search_snapshot(self, old: SnapshotContents) -> bool:
        """Returns whether it is to be replaced. What will then be left of it is searched."""
        job, name = self._job, old.name.rpartition("#")[0]
        is_own = old.snapshot.store == job.identity.id and not remote_record.current(job).append_only
        if not self._erased.ids:
            return False
        job.progress("remote")
        for erased in [self._erased, None] if is_own and job.settings.copies == "erase" else [None]:
            try:
                with snapshots.without(job, old, erased, self.with_text) as (profile, changed):
                    self._search.of_copy(
                        name, {os.path.relpath(each, profile.folder): each for each in files.below(profile.folder)}
                    )
                    return changed
            except (db.Error, EngineError, OSError) as error:
                cause = explain(error).cause
        # pylint: disable-next=used-before-assignment
        self._copies.unread[old.name] = cause
        return False

    def log_forecast(self, rewritten: Set[str], removed: Set[str], work: Json) -> None:
        """Call it before anything goes. `work` is what the run will report, for a later one if this is killed."""

        def goes(hit: Hit) -> bool:
            return hit.path in removed or (hit.path in rewritten and (hit.is_theirs or not hit.table))

        self._removed, self._staying = removed, [hit for hit in self.hits if not goes(hit)]
        self._work = {**work, "run": self._job.request.run}
        self._log(self._staying, final=False)

    def conclude(self, rewritten: Set[str], is_done: bool) -> None:
        """`rewritten` are the copies that no longer have rows of the sessions. A preview has only the forecast."""
        job, copies, selection = self._job, self._copies, self._selection
        if job.opened.is_locked:
            self._search.of_files(self._roots, self._left_out)
        found = self._log(self.hits if job.opened.is_locked else self._staying, final=True)
        listing = places.listing_the_sessions(
            copies, selection, self._erased.ids, rewritten, self._search.has_fragments
        )
        found += (each for each in listing if each.path not in self._removed - rewritten)
        dated = dict(places.dates_of_remotes(job, selection))
        for name in dated if selection.chosen else job.noted.remotes:
            cause = self.remote_failure if name == self._searched_remote else "it was not searched"
            found += [Trace(name, cause=cause)] if cause else []
        if self._to_be_sent and (remote := job.settings.remote) and dated.get(remote.name, "") is not None:
            dated[remote.name] = remote_record.end_of_next(job, remote.keep)
        held = places.still_held(
            job, copies, found, {**dict.fromkeys(job.noted.remotes), **dated}, bool(selection.chosen)
        )
        job.outcome.details.still_held_by = held
        job.outcome.details.erasure = Verdict(
            is_done and not held.places and self._kind is not EraseProof.NONE, self._kind
        )

    @property
    def _kind(self) -> EraseProof:
        if self._search.has_fragments:
            return EraseProof.SEARCHED
        existed = self._erased.ids & {*self._selection.known, *self._copies.ids, *self._selection.erased_before}
        settled = [each for each in self._earlier if each["proof"] != EraseProof.NONE]
        if existed - {name for each in settled for name in each["sessions"]}:
            return EraseProof.NONE
        was_searched = any(each["proof"] == EraseProof.SEARCHED for each in settled)
        return EraseProof.SEARCHED if was_searched else EraseProof.NOTHING_MATCHED

    @property
    def _searched_remote(self) -> str | None:
        remote = self._job.settings.remote
        return remote.name if remote and self._copies.snapshots is not None else None

    def _log(self, hits: list[Hit], final: bool) -> list[Trace]:
        """Returns the places, with those of earlier searches. What every erase finds again by id is not logged."""
        job, copies = self._job, self._copies
        records = remote_record.records(job)
        times = {name: {*each.snapshots.values(), *each.inherited.values()} for name, each in records.items()}
        if self._search.has_fragments and self._searched_remote:
            times[self._searched_remote] = set()  # this search has seen all that it has now
        found = {trace[:3]: trace for each in self._earlier for trace in places.carried_over(each, times)}
        found.update((each[:3], each) for each in places.traces(self._search, copies, hits))
        if final:
            self._to_be_sent = next_snapshot.traces(job, found.values())
            found.update((each[:3], each) for each in self._to_be_sent)
        ours = {job.store.path, *copies.backups, *(each.path for each in copies.set_aside), *records}
        by_id = {hit[:3] for hit in hits if hit.is_theirs and hit.path in ours}
        listed = {*copies.unread, *(each.path for each in copies.exports)}
        kept = [[*each] for key, each in found.items() if key not in by_id and each.path not in listed]
        about = {"request": self._request, "time": job.now, "sessions": sorted(self._erased.ids), "proof": self._kind}
        job.opened.record(Happened.SEARCHED, **about, final=final, places=kept, **self._work)
        return [*found.values()]


def _was_reported(store: Store, search: Json) -> bool:
    """A run that is killed after its last search has still told nobody. Its line in the history does that."""
    history = maintenance.lines(maintenance.path(store, maintenance.HISTORY))
    return bool(search["final"]) and any(each.get("run") == search.get("run") for each in history)
