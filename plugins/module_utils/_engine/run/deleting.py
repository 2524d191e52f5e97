"""Archive conversations, then delete them, by rebuilding the search index or in batches."""

from __future__ import annotations

import sqlite3
from contextlib import nullcontext, suppress

from ..errors import StoreError
from ..model import Fate, Snapshot, Store
from ..rules.strategy import Strategy
from ..store import guards, holders, rows, search, transcripts
from ..store.gateway import markers
from ..store.transcripts import Transcript
from ..store.writer import DiskFull, Overrun
from . import archiving, reclaiming, spilled
from .job import Job
from .worksite import Worksite, portions


def apply(site: Worksite, fates: list[Fate], strategy: Strategy) -> None:
    if not fates:
        return
    deleter = Deleter(site, len(fates))
    reclaiming.note_pending(site)
    _expire_markers(site)
    try:
        if strategy.delete == "rebuild":
            deleter.archive(fates)
            if not deleter.rebuild(fates):
                site.job.outcome.details["strategy"]["delete"] = "batches"
                deleter.batches(fates)
            return
        for position, portion in enumerate(portions(fates, deleter.weigh, strategy.slice_bytes)):
            if position:
                site.job.check_time()
            deleter.archive(portion)
            deleter.batches(portion)
            if strategy.tight:
                reclaiming.release_pages(site)
                reclaiming.make_room(site)
    finally:
        for fate in fates:
            if fate.conversation.id not in deleter.gone:
                site.job.outcome.spare(fate.conversation, deleter.skipped.get(fate.conversation.id, "not_reached"))


def _expire_markers(site: Worksite) -> None:
    """Only Hermes's own prune would, and it is off by default. A gateway that began before a marker may still have the route."""
    job = site.job
    if not site.writer.schema.runtime.known:
        return
    gateways = (holders.find(path) for path in {job.store.path, Store(job.store.home, "default").path})
    before = min(job.now - markers.LIFETIME, *map(holders.earliest_start, gateways))
    with suppress(ValueError, OSError, Overrun, DiskFull):  # they can wait for the next run
        routed = guards.named_in_route_files(job.store.home)
        with site.writer.transaction() as connection:
            markers.expire(connection, before, routed)


def finish_interrupted(job: Job, snapshot: Snapshot) -> None:
    """Remove the archived files of sessions that a killed run had deleted."""
    noted = job.ledger.get("pending_files") or {}
    left = [Transcript(*each) for session, listed in noted.items() if session not in snapshot.sessions for each in listed]
    left = [each for each in left if not each.spilled and transcripts.describe(job.store, each.name) == each]
    job.outcome.changed |= bool(left)
    job.outcome.removed_bytes += sum(each.size for each in left)
    if not job.request.check:
        transcripts.remove_unchanged(job.store, left)
        job.ledger.update(pending_files=None)


class Deleter:
    def __init__(self, site: Worksite, total: int, action: str = "pruned") -> None:
        self.site, self.job, self.total, self.action = site, site.job, total, action
        self.gone: set[str] = set()
        self.skipped: dict[str, str] = {}
        self.fingerprints: dict[str, int] = {}

    def weigh(self, fate: Fate) -> int:
        return self.site.snapshot.size_of(fate.conversation)

    def archive(self, fates: list[Fate]) -> None:
        site = self.site
        wanted = [fate for fate in fates if fate.archive]
        self.fingerprints = archiving.write_conversations(self.job, site.writer.connection, site.writer.schema, wanted, site.files)
        spilled.note_archived(self.job, (each for fate in fates for each in archiving.files_of(fate.conversation, site.files)))
        self.job.ledger.update(
            pending_files={name: site.files[name] for fate in fates for name in fate.conversation.ids if name in site.files} or None
        )

    def rebuild(self, fates: list[Fate]) -> bool:
        """False if it had to give way; nothing has changed then."""
        writer = self.site.writer
        self.job.progress("prune")
        self.job.ledger.update(needs_rewrite=True)
        deleted = None
        with writer.leaving_remains(True), search.rebuild_admission(self.job.store, writer.schema) as admitted, suppress(Overrun, DiskFull):
            if admitted:
                with writer.transaction() as connection:
                    if not search.can_rebuild(connection, writer.schema):
                        raise Overrun
                    attempt = self._delete(connection, fates, rebuild=True)
                deleted = attempt
        if deleted is not None:
            self.committed(fates, deleted)
            # A new index has nothing to merge away, but the old one's pages were not zeroed.
            self.job.ledger.update(pending_files=None, pending=["vacuum"])
        writer.rest()
        return deleted is not None

    def batches(self, fates: list[Fate]) -> None:
        self.job.progress("prune", len(self.gone) / self.total)
        for batch, deleted in self.site.in_batches(fates, self.weigh, self._delete):
            self.committed(batch, deleted)
        self.job.ledger.update(pending_files=None)

    def _delete(self, connection: sqlite3.Connection, fates: list[Fate], rebuild: bool = False) -> set[str]:
        going = self.removable(connection, fates)
        self.remove(connection, [fate for fate in fates if fate.conversation.id in going], rebuild)
        return going

    def removable(self, connection: sqlite3.Connection, fates: list[Fate]) -> set[str]:
        fit = self.site.unchanged(connection, [fate.conversation for fate in fates])
        going: set[str] = set()
        staying: set[str] = set()
        for fate in fates:
            conversation = fate.conversation
            owner_stays = conversation.owner in staying or conversation.owner in self.skipped
            (going if conversation.id in fit and not owner_stays and self._matches_archive(connection, fate) else staying).add(
                conversation.id
            )
        return going

    def remove(self, connection: sqlite3.Connection, fates: list[Fate], rebuild: bool = False) -> None:
        schema = self.site.writer.schema
        members = [member for fate in fates for member in fate.conversation.members]
        with search.rebuilt_afterwards(connection, schema) if rebuild else nullcontext():
            counts = rows.delete(connection, schema, [member.id for member in members])
        if schema.runtime.known:
            markers.retire(connection, (member.id for member in members), self.job.request.started)
        if counts != (len(members), sum(member.messages for member in members)):
            raise StoreError(
                "a delete touched other rows than planned, and was rolled back", "Look for triggers that were added to the store"
            )

    def _matches_archive(self, connection: sqlite3.Connection, fate: Fate) -> bool:
        conversation = fate.conversation
        if any(
            transcripts.describe(self.job.store, each.name) not in (each, None)
            for each in archiving.files_of(conversation, self.site.files)
        ):
            return False
        return (
            not fate.archive
            or self.fingerprints[conversation.id]
            == rows.Fingerprint(rows.read(connection, self.site.writer.schema, conversation.ids)).value
        )

    def committed(self, fates: list[Fate], deleted: set[str] | None) -> None:
        outcome = self.job.outcome
        for fate in fates:
            conversation = fate.conversation
            if deleted is None or conversation.id not in deleted:
                self.skipped[conversation.id] = "max_lock" if deleted is None else "changed"
                continue
            self.gone.add(conversation.id)
            outcome.note(self.action, conversation.ids, fate.rule)
            self.site.removed["sessions"] += len(conversation.members)
            self.site.removed["messages"] += conversation.total("messages")
        going = [
            each for fate in fates if fate.conversation.id in self.gone for each in archiving.files_of(fate.conversation, self.site.files)
        ]
        outcome.removed_bytes += transcripts.remove_unchanged(self.job.store, going)
        self.job.progress("prune", len(self.gone) / self.total)
