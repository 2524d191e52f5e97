"""What all of a store's archives hold."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator
from typing import NamedTuple

from ...model.enums import BOOKKEEPING, PARTIAL_RECORDS, RecordKind
from ...model.errors import StoreError
from ...model.plain import Json
from ...model.sessions import Conversation, Session
from ...rules.retention.lineage import Lineage
from ...store.archive import records
from ...store.archive.container import Archive
from ..job import OpenedJob
from . import journal


class Listed(NamedTuple):
    archive: Archive
    entry: Json

    @property
    def conversation(self) -> Conversation:
        return records.conversation_of(self.entry)

    @property
    def missing(self) -> frozenset[str]:
        """Fields that the record cannot be filtered by."""
        if self.entry["record"] == RecordKind.ORPHANS:
            return frozenset(Session._fields) - {"id"}
        return frozenset(self.archive.header.get("missing", ())) | (
            {"title"} if self.entry["record"] in BOOKKEEPING else set()
        )


class Archived:
    def __init__(self, job: OpenedJob) -> None:
        self.job = job
        self.archives, damaged = job.places.archives()
        self.damaged: list[StoreError] = [*damaged]

    @property
    def own(self) -> list[Archive]:
        """Those that the store may change."""
        return [*filter(self.job.places.owns, self.archives)]

    def __iter__(self) -> Iterator[Listed]:
        return self.of({each.path for each in self.archives})

    def own_records(self) -> Iterator[Listed]:
        """The records that no other store can expire."""
        return self.of({each.path for each in self.own})

    def of(self, paths: Container[str], naming: Collection[str] = ()) -> Iterator[Listed]:
        """Newest first. An archive that turns out damaged moves to `damaged`.

        With `naming`, the records of other sessions may be left out.
        """
        for archive in [each for each in self.archives if each.path in paths]:
            try:
                for entry in archive.entries(naming):
                    yield Listed(archive, entry)
            except StoreError as problem:
                self.archives.remove(archive)
                self.damaged.append(problem)

    def readable(self) -> list[Archive]:
        """Those whose lists of records can be read."""
        deque(self, maxlen=0)
        return self.archives

    def lacking(self, present: Iterable[str]) -> set[str]:
        """The sessions that were pruned into an archive, have not expired, and are in none that can be read."""
        return self._without(journal.only_in_archives(self.job).difference(present), (RecordKind.CONVERSATION,))

    def lacking_parts(self) -> set[str]:
        """The sessions whose slimmed or trimmed text should be in an archive, and is in none that can be read."""
        return self._without(journal.slimmed_into_archives(self.job), PARTIAL_RECORDS)

    def _without(self, owed: set[str], kinds: Container[str]) -> set[str]:
        for listed in self if owed else ():
            owed.difference_update(listed.entry["ids"] if listed.entry["record"] in kinds else ())
        return owed

    def add_to(self, lineage: Lineage) -> Lineage:
        for listed in self:
            lineage.add(listed.conversation, listed.entry.get("delegates", ()))
        return lineage
