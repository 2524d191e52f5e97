"""Which sessions each copy of the store holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...config.commands import names_profile
from ...model.errors import EngineError
from ...model.sessions import Sighting
from ...model.storage import Backup, Store
from ...model.units import some
from ...rules.retention import conversations
from ...runtime.copies import catalog, exports
from ...runtime.copies.exports import ExportFile
from ...runtime.job import Job, OpenedJob
from ...runtime.off_host import remote
from ...store.backup import snapshot
from ...store.copies import databases
from ...store.copies.kept import Kept
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.hermes import profiles
from ...store.hermes.gateway import markers
from ...store.notes import identity
from ...store.notes.identity import Identity
from ...store.remote.contents import SnapshotContents
from ...store.remote.faults import RemoteError
from ...store.system.failures import explain
from ...store.tables import sessions
from . import foreign


class ReadCopy(NamedTuple):
    kept: Kept
    sightings: list[Sighting]
    ids: set[str]  # in a backup, with the missing sessions that have left rows


class Copies:
    def __init__(self, job: OpenedJob) -> None:
        temp, store = job.places.temp, job.store
        self.unread: dict[str, str] = {}  # the cause, by path
        self.own_backups = [*filter(job.places.owns, job.places.backups())]
        self.backups = {each.path: read for each in self.own_backups if (read := self._backup(each, temp))}
        self.exports, unread = exports.read_all(job)
        self.unread.update(dict.fromkeys(unread, "it cannot be opened"))
        self.foreign = foreign.ForeignCopies(job)
        self.snapshots = _snapshots(job)
        self.set_aside = databases.set_aside(store, temp)
        others = [
            *(catalog.of_snapshot(job, each) for each in self.snapshots or ()),
            *self.set_aside,
            *catalog.by_hermes(job),
        ]
        self.others = [read for each in others if (read := self._read(each, None))]
        self.others += [read for each, profile in self.foreign.copies if (read := self._read(each, profile))]

    def __iter__(self) -> Iterator[Sighting]:
        """The newest backup first, and exports last."""
        for holder in self.holders:
            yield from holder.sightings
        yield from in_exports([*self.exports, *self.foreign.exports])

    @property
    def holders(self) -> list[ReadCopy]:
        return [*self.backups.values(), *self.others]

    @property
    def ids(self) -> set[str]:
        exported = (named for each in self.exports for named in each.ids.values())
        return set().union(*(each.ids for each in self.holders), *exported)

    def _backup(self, backup: Backup, temp_folder: str) -> ReadCopy | None:
        try:
            with snapshot.unpacked(backup.path, temp_folder) as plain, db.frozen(plain) as copy:
                schema = schemas.inspect(copy)
                reading = sessions.read_all(copy, schema)
                tombstones = markers.with_tombstones(copy) if schema.runtime.known else set()
        except (db.Error, EngineError, OSError) as error:
            self.unread[backup.path] = explain(error).cause
            return None
        sightings = [Sighting(each, sessions.missing_fields(schema)) for each in conversations.group(reading.sessions)]
        ids = {*reading.sessions, *reading.orphans, *tombstones}
        return ReadCopy(databases.backup(backup.path, temp_folder), sightings, ids)

    def _read(self, kept: Kept, profile: str | None) -> ReadCopy | None:
        try:
            with kept.opened() as contents:
                found = conversations.group(contents.sessions)
                return ReadCopy(
                    kept, [Sighting(each, contents.missing, profile) for each in found], {*contents.sessions}
                )
        except (db.Error, EngineError, OSError) as error:
            if not kept.only:  # a transcript can still be searched as text
                self.unread[kept.path] = explain(error).cause
            return None


def in_exports(files: list[ExportFile]) -> Iterator[Sighting]:
    """Taken together, since a delegate and its owner may be in different files."""
    members = {member.id: member for file in files for each in file.described.values() for member in each}
    return map(Sighting, conversations.group(members))


def _snapshots(job: OpenedJob) -> list[SnapshotContents] | None:
    """None if no remote is set, or it does not answer."""
    try:
        if not (job.settings.remote and job.remote.exists):
            return None
        readable, of_kin, repository = remote.readable(job), remote.of_kin(job), job.remote.repository
    except RemoteError as error:
        job.warn(f"the remote was not searched: {error}")
        return None
    remote.note_those_of_others(job)
    here = {known.id for each in erased_in_too(job) if (known := _identity_of(each))}
    of_kin = [each for each in of_kin if each.store not in here]
    if hosts := sorted({each.host for each in of_kin}):
        job.warn(
            f"{repository.name} also has snapshots of a store with the same past as this one, on {some(hosts)}. "
            "If that store is still in use, erase there too."
        )
    return [*readable, *(SnapshotContents(repository, each) for each in of_kin)]


def erased_in_too(job: Job) -> list[Store]:
    """The home's other profiles that the erase is for. Each answers for its own copies."""
    only = job.request.only_profiles
    return [
        each
        for each in profiles.stores_in(job.store.home)
        if each != job.store
        and names_profile(job.settings.profiles, each.profile)
        and (not only or each.profile in only)
    ]


def _identity_of(store: Store) -> Identity | None:
    with suppress(EngineError, OSError):  # its snapshots are then searched from here too
        return identity.recorded(store.folder)
    return None
