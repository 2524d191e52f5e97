"""Questions and changes that span all of a store's archives: what they hold, what expires, what is struck out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..errors import StoreError
from ..model import Conversation, Json, Session
from ..rules import matching, protection
from ..rules.lineage import Lineage
from ..store import archive as archives
from ..store import files, records, shelf
from ..store.archive import Archive
from . import soundness
from .job import Job
from .survey import Survey

BOOKKEEPING = ("edits", "created")  # records that hold no messages


class Listed(NamedTuple):
    archive: Archive
    entry: Json

    @property
    def conversation(self) -> Conversation:
        return Conversation(tuple(map(records.from_summary, self.entry["sessions"])), self.entry.get("owner"))

    @property
    def missing(self) -> frozenset[str]:
        """Fields that the record cannot be filtered by."""
        if self.entry["record"] == "orphans":
            return frozenset(Session._fields) - {"id"}
        return frozenset(self.archive.header.get("missing", ())) | ({"title"} if self.entry["record"] in BOOKKEEPING else set())


class Catalog:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.archives, self.damaged = shelf.open_all(shelf.paths(job.archive_folders))

    def __iter__(self) -> Iterator[Listed]:
        """Newest first. An archive that turns out damaged moves to `damaged`."""
        for archive in list(self.archives):
            try:
                for entry in archive.entries():
                    yield Listed(archive, entry)
            except StoreError as problem:
                self.archives.remove(archive)
                self.damaged.append(problem)

    def held(self, found: Survey) -> set[str]:
        """The sessions under a hold, in the store or in any archive, with their delegates."""
        holds = [rule.match for rule in self.job.settings.retention if rule.hold]
        if not holds:
            return set()
        standings = protection.standings(found.snapshot, self.job.settings, self.job.now)
        ids = {name for each in standings if each.hold for name in each.conversation.ids}
        for listed in self:
            covered = any(matching.covers(match, listed.conversation, self.job.store.profile, listed.missing) for match in holds)
            if covered and listed.entry["record"] not in BOOKKEEPING:
                ids.update(listed.entry["ids"])
        return self.add_to(Lineage()).with_delegates(ids)

    def add_to(self, lineage: Lineage) -> Lineage:
        for listed in self:
            lineage.add(listed.conversation, listed.entry.get("delegates", ()))
        return lineage

    def strike(self, going: Callable[[Json], bool], within: Callable[[Archive], bool] = lambda _archive: True) -> set[str]:
        """Remove records; in check mode only work out which. Returns the sessions whose text they held."""
        struck: set[str] = set()
        for archive in filter(within, list(self.archives)):
            try:
                struck |= self._strike_from(archive, going)
            except StoreError as problem:
                self.damaged.append(problem)
        return struck

    def _strike_from(self, archive: Archive, going: Callable[[Json], bool]) -> set[str]:
        struck: set[str] = set()
        expiries, freed = [], 0
        for entry in archive.entries():
            if going(entry):
                struck.update(entry["ids"] if entry["record"] not in BOOKKEEPING else ())
                freed += entry["place"].length
            else:
                expiries.append(entry.get("keep_until"))
        if not freed:
            return struck
        before = files.size_of(archive.path)
        if self.job.request.check:
            freed = freed if expiries else before
        else:
            self._rewrite(archive, going, expiries)
            freed = before - files.size_of(archive.path)
        self.job.outcome.removed_bytes += freed
        self.job.outcome.changed = True
        return struck

    def _rewrite(self, archive: Archive, going: Callable[[Json], bool], expiries: list[float | None]) -> None:
        if not expiries:
            shelf.remove(archive.path)
            return
        header = {**archive.header, "first_expiry": min(filter(None, expiries), default=None)}
        with archives.writing(archive.path, header) as output:
            for entry in archive.entries():
                if not going(entry):
                    output.copy(archive, entry)


def expire(job: Job, found: Survey) -> None:
    """Remove the records that have reached their retention date, unless a hold covers them."""

    def is_due(moment: object) -> bool:
        return isinstance(moment, (int, float)) and moment <= job.now

    def has_due(archive: Archive) -> bool:
        return is_due(archive.header.get("first_expiry")) and archive.path not in job.outcome.archives

    catalog = Catalog(job)
    if any(map(has_due, catalog.archives)):
        job.progress("expire")
        held = catalog.held(found)

        def going(entry: Json) -> bool:
            return is_due(entry.get("keep_until")) and held.isdisjoint(entry["ids"])

        if any(rule.hold for rule in job.settings.retention) and any(has_due(each.archive) and going(each.entry) for each in catalog):
            soundness.require(job)
        job.outcome.note("expired", catalog.strike(going, has_due), "archive_keep")
    job.warn(*map(str, catalog.damaged))
