"""Send a snapshot of the store to its remote."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from ...copies import log_files
from ...model.effects import Effects
from ...model.plain import Json
from ...model.results import Details, Sent
from ...model.units import DAY, MIB
from ...rules.space import strategy
from ...runtime.job import OpenedJob
from ...runtime.off_host import remote, remote_record
from ...runtime.writing.write_context import WriteContext
from ...store.agent.inventory import Inventory
from ...store.archive import shelf
from ...store.backup import folder, snapshot
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.remote import contents, dump
from ...store.remote.repository import RemoteSnapshot
from ...store.system import files
from ...store.tables import rows
from ..copies import backup
from ..step import Stage, Step
from . import agent_files

_MOST_ABANDONED = 100
WAL_GROWTH = 8 * MIB  # that our read may cause


class _InTheWay(Exception):
    """Reading the store at the upload's pace would keep Hermes waiting, or its WAL growing."""


def state_of(job: OpenedJob, agent: Inventory | None) -> str:
    """Changes with anything that a snapshot holds, except the history, which every run adds to."""
    paths = shelf.paths(job.places.all_archives)
    for top in contents.folders_of(job.store).values():
        paths += (os.path.join(place, name) for place, _folders, names in os.walk(top) for name in names)
    marks = {
        json.dumps([rule.name, mark, rule.match], sort_keys=True)
        for rule in job.settings.retention
        for mark in ("hold", "sensitive")
        if getattr(rule, mark)
    }
    parts = [
        snapshot.source_signature(job.store),
        [(path, files.signature(path)) for path in sorted(paths)],
        sorted(marks),
        [sorted(job.erasures.times), sorted(job.erasures.by_request)],
        *([agent.state, job.outcome.details.backup_scope] if agent else []),
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def source_of(job: OpenedJob) -> str:
    """Snapshots with the same source share their rows. It changes weekly, since operators forget halves by age."""
    parts = [snapshot.source_signature(job.store), job.copy_time // (7 * DAY)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CreateRepository(Step):
    stage = Stage.BEFORE
    name: str

    def effects(self) -> Effects:
        return Effects(changed=True, details=Details(remote=Sent(self.name, created=True)))

    def apply(self, site: WriteContext) -> None:
        site.job.remote.create()
        site.did(self.effects())


class CheckRepository(Step):
    stage = Stage.AFTER
    progress = "remote"

    def effects(self) -> Effects:
        return Effects()

    def apply(self, site: WriteContext) -> None:
        site.job.remote.repository.check()
        remote_record.update(site.job, checked=site.job.now)


@dataclass(frozen=True)
class Send(Step):
    stage = Stage.AFTER
    progress = "remote"
    stated: Sent
    state: str  # when the step was planned
    agent: Inventory | None
    label: str | None
    same_rows: RemoteSnapshot | None  # an earlier snapshot of the store as it still is

    @property
    def rests_on_the_store(self) -> bool:
        return not self.same_rows

    def effects(self) -> Effects:
        return Effects(changed=True, details=Details(remote=self.stated))

    def apply(self, site: WriteContext) -> None:
        job, there = site.job, site.job.remote
        earlier, signature = remote.own(job), snapshot.source_signature(job.store)
        about: Json = {"store": job.identity.id, "home": job.store.home, "profile": job.store.profile}
        state = state_of(job, self.agent) if job.has_holds else self.state  # held records may have been saved since
        attempt, abandoned = os.urandom(4).hex(), remote_record.current(job).abandoned
        remote_record.abandon(job, [*abandoned, attempt][-_MOST_ABANDONED:])
        source, same = source_of(job), self.same_rows
        if same and same.source == source:
            about.update(rows=there.listing.lasting_id(same.rows), sessions=same.sessions, schema=same.schema)
        else:
            about.update(_send_rows(job, {**about, "attempt": attempt}))
        tags = {
            **about,
            "sequence": job.places.stamp(max((each.sequence for each in earlier), default=0))["sequence"],
            "state": state,
            "after_loss": int(bool(job.account.loss)),
            "scope": job.outcome.details.backup_scope,
            "label": self.label,
            "of": "-".join(job.identity.inherited) or None,
            "cloned_from": "-".join(sorted(job.noted.cloned_from)) or None,
            "source": source,
        }
        archives, damaged = job.places.archives()
        repository, parent = there.repository, next(iter(earlier), None)
        with agent_files.ready(job, self.agent) as (part, paths, excluded):
            paths = [
                *paths,
                *contents.write_manifest(job.store, [each.path for each in archives], log_files.CARRIED, part),
            ]
            made = repository.unlocked(partial(repository.send_files, tags, job.copy_time, paths, parent, excluded))
        unread = [line for line in repository.restic.said.splitlines() if line.startswith(("error", "scan:", "{"))]
        job.warn(*(f"the snapshot lacks a file (restic: {line[:300]})." for line in unread[:3]))
        job.warn(*(f"the snapshot lacks an archive: {each}" for each in damaged))
        remote_record.update(
            job,
            snapshots={**remote_record.current(job).snapshots, made: job.copy_time},
            sequences={**remote_record.current(job).sequences, made: tags["sequence"]},
            source=signature,
            abandoned=abandoned,
        )
        site.did(Effects(changed=True, details=Details(remote=self.stated._replace(snapshot=made))))


def _send_rows(job: OpenedJob, about: Json) -> Json:
    """Returns the tags that describe them."""
    repository, wal = job.remote.repository, os.path.realpath(job.store.path) + "-wal"
    wal_mode = snapshot.is_in_wal_mode(job.store.path)

    def stream(source: db.Connection, live: bool) -> Json:
        most = files.size_of(wal) + WAL_GROWTH

        def watch() -> None:
            if live and files.size_of(wal) > most:
                raise _InTheWay

        if live and snapshot.keeps_writers_out(source):
            raise _InTheWay
        with db.rolled_back(source):
            told = {"sessions": rows.counts(source).sessions, "schema": schemas.inspect(source).version}
            with closing(dump.pieces(source, wal_mode)) as pieces:
                return {"rows": repository.send_rows(about, job.copy_time, pieces, watch), **told}

    if wal_mode or not job.holders.held:
        with suppress(_InTheWay):
            return repository.unlocked(partial(job.read, partial(stream, live=True)))
    with _local_copy(job) as path, db.frozen(path) as copy:
        return repository.unlocked(partial(stream, copy, live=False))


@contextmanager
def _local_copy(job: OpenedJob) -> Iterator[str]:
    """A backup that is as the store is now. If there is none, one that goes again afterwards."""
    place, intended = job.places.backup, backup.intend(job, job.read(db.pages), covering=math.inf)
    if intended.reused:
        # pylint: disable-next=contextmanager-generator-missing-cleanup
        with snapshot.unpacked(intended.reused.path, job.places.temp) as path:
            yield path
        return
    job.places.require_present(job.settings.backup_dir)
    strategy.require_room({"backup": max(intended.size, intended.room)}, job.places.disks())
    with files.partial(place.path) as draft:
        folder.verified_copy(job.store, draft, intended.has_index, backup.watch(job))
        job.progress("remote")
        yield draft
