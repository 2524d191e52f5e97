"""Replace the whole database with a backup, after saving what is there."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ...model.effects import Effects
from ...model.enums import RecordKind
from ...model.errors import Overrun, Refusal
from ...model.plain import ABSENT
from ...model.plans import Fate
from ...model.results import Counts, Details
from ...model.sessions import Session
from ...model.storage import Store
from ...model.units import stamp
from ...runtime.copies import archiver, journal
from ...runtime.job import Job, OpenedJob
from ...runtime.writing.write_context import WriteContext
from ...store.backup import rewrite, snapshot, unindexed
from ...store.db import connection as db
from ...store.db import replacing
from ...store.db import schema as schemas
from ...store.db.connection import Connection
from ...store.db.write_limits import LockClock
from ...store.hermes.gateway import epochs
from ...store.hermes.repeats import Erased
from ...store.system import files, hazards, holders
from ...store.system.files import Access
from ...store.tables import relocation
from ..step import Stage, Step
from .wanted import grant_grace


def require_alone(job: Job) -> None:
    present = holders.find(job.store.path)
    if present.forbid_replacing(job.settings.allow_shared_mount):
        raise Refusal(
            f"it is held by {present.describe()}", present.remedy or "Stop those processes, then restore again"
        )
    for hazard in hazards.around(job.store, present, job.settings.allow_shared_mount):
        raise hazard


class Incoming(NamedTuple):
    source: str
    plain: str  # the source, unpacked
    sessions: Mapping[str, Session]  # without the erased
    erased: Set[str]
    counts: Counts
    has_index: bool
    size: int  # expected, once it has its index
    access: Access | None  # of the store that it was made from
    schema: int | None
    moved_from: Store | None  # that store, if rows name it and it is not this one


class Displaced(NamedTuple):
    """The store, as it compares with the backup."""

    present: Set[str] = frozenset()
    same: Set[str] = frozenset()  # sessions to which the backup brings nothing back
    lost: Set[str] = frozenset()  # sessions that the backup lacks, or lacks messages of
    fates: Sequence[Fate] = ()  # of their conversations, where those are archived
    orphans: Sequence[Fate] = ()
    stated: Effects = Effects()  # of archiving


@dataclass(frozen=True)
class ReplaceDatabase(Step):
    stage = Stage.BEFORE
    progress = "restore"
    incoming: Incoming
    displaced: Displaced
    readable: str  # the store, or what could be read of it
    signature: list[list[int] | None]  # of the store, when it was compared
    sound: bool  # the store is, so it is backed up; else it is moved aside
    store_bytes: int
    stated: Effects  # on sessions

    def effects(self) -> Effects:
        return self.stated._replace(
            marks=[*self.stated.marks, *self.displaced.stated.marks],
            bytes_after=self.incoming.size,
            backup_bytes=self.store_bytes * self.sound,
            archive_bytes=self.displaced.stated.archive_bytes,
        )

    def apply(self, site: WriteContext) -> None:
        job = site.job
        with made_whole(job, self.incoming) as plain:
            if self.displaced.lost:
                db.read(self.readable, partial(self._archive, job))
            self._record_intent(job)
            (self._overwrite if self.sound else self._replace)(site, plain)
        site.did(self.stated)
        job.opened.note_later(restored_after=job.noted.sequence)
        job.opened.note(database_restored=[self.incoming.source, snapshot.source_signature(job.store)])
        job.opened.owe(pending_files=None)

    def _archive(self, job: OpenedJob, connection: Connection) -> None:
        schema = schemas.inspect(connection)
        archiver.write_conversations(job, connection, schema, self.displaced.fates, {})
        archiver.write_conversations(job, connection, schema, self.displaced.orphans, {}, RecordKind.ORPHANS)

    def _record_intent(self, job: OpenedJob) -> None:
        """Before the store changes, since a rerun after a kill could no longer tell what came back."""
        back = self.incoming.sessions.keys() - (self.displaced.same if self.sound else set())
        job.opened.note_later(
            restored_from=self.incoming.source, last_change=job.request.run if job.outcome.archives else None
        )
        job.opened.note_later(roster=job.noted.roster.intersection(self.incoming.sessions))  # the others are no loss
        if not self.sound:  # what could not be read was not archived, so the newest backup must say what is gone
            job.opened.note_later(roster_of=None)
        grant_grace(job, back)
        journal.displace(job, {name for fate in self.displaced.fates for name in fate.conversation.ids})

    def _overwrite(self, site: WriteContext, plain: str) -> None:
        job = site.job
        about = {"run": job.request.run, "taken": job.copy_time, "before_restore": True}
        saved = job.places.for_a_new_backup().make(
            job.store, about, False, lambda done, _blocking: job.progress("backup", done)
        )
        site.did(Effects(backup=saved.path, backup_bytes=saved.size))
        _overwrite(job, plain, self.signature)

    def _replace(self, site: WriteContext, plain: str) -> None:
        put_in_place(site, plain, self.signature, self.incoming.access)


@contextmanager
def made_whole(job: Job, incoming: Incoming) -> Iterator[str]:
    """The path of the database with its index, fitted to this store, and without what was erased."""
    epoch = epochs.above(incoming.plain, job.store.path)
    edited = bool(incoming.erased or incoming.moved_from or epoch) or not incoming.has_index
    # pylint: disable-next=contextmanager-generator-missing-cleanup
    with snapshot.unpacked(incoming.plain, job.places.temp, always_copy=edited) as plain:
        if incoming.erased:
            rewrite.scrub(plain, Erased(incoming.erased), job.store)
        if incoming.moved_from:
            with db.scratch(plain) as copy:
                relocation.of_database(copy, incoming.moved_from, job.store)
        if not incoming.has_index:
            unindexed.build_index(plain)
        if epoch:
            with db.scratch(plain) as copy:
                epochs.raise_to(copy, epoch)
        yield plain


def put_over_nothing(job: Job, plain: str, signature: object) -> None:
    """For a store that is absent or has no message, unless it has changed since it had that signature."""
    path = os.path.realpath(job.store.path)
    if files.size_of(path):
        _overwrite(job, plain, signature)
        return
    with files.partial(os.path.dirname(path)) as draft:
        files.copy(plain, draft)
        _require_as_compared(job, signature)
        if any(files.size_of(path + suffix) for suffix in ("-wal", "-journal")):
            raise Refusal("state.db is gone, and its WAL or journal is still there", "Move that to another folder")
        files.publish(draft, path, Access.of(path))


def _overwrite(job: Job, plain: str, signature: object) -> None:
    """Gives way to a Hermes that starts meanwhile."""
    _require_as_compared(job, signature)
    clock = LockClock(job.settings.max_lock, lambda: holders.find(job.store.path).held)

    def give_way() -> None:
        if clock.left(0.7) < 0:
            raise Overrun(job.settings.max_lock, what="replacing the database")

    snapshot.overwrite(plain, job.store.path, give_way)


def _require_as_compared(job: Job, signature: object) -> None:
    require_alone(job)
    if snapshot.source_signature(job.store) != signature:
        raise Refusal(f"it was written to during the {job.request.command}", "Stop whatever uses it, then run again")


def put_in_place(site: WriteContext, plain: str, signature: object, access: Access | None = None) -> None:
    """Replace a damaged store, which is kept aside, unless it has changed since it had that signature."""
    path = os.path.realpath(site.job.store.path)
    with files.partial(os.path.dirname(path)) as draft:
        files.copy(plain, draft)
        files.sync(draft)
        _require_as_compared(site.job, signature)
        aside = replacing.replace(path, draft, stamp(site.job.now), Access.of(path) or access)
    site.did(Effects(details=Details(moved_aside=aside or ABSENT)))
