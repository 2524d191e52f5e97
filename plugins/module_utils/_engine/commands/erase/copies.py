"""What the store's backups and exports hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...model.errors import EngineError
from ...model.sessions import Conversation
from ...model.storage import Backup
from ...rules.retention import conversations
from ...runtime.copies import exports
from ...runtime.copies.exports import ExportFile
from ...runtime.job import Job
from ...store.backup import snapshot
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.hermes.gateway import markers
from ...store.tables import sessions


class Sighting(NamedTuple):
    conversation: Conversation
    missing: frozenset[str] = frozenset()  # fields that it cannot be filtered by


class BackupContents(NamedTuple):
    backup: Backup
    sightings: list[Sighting]
    ids: set[str]  # with the missing sessions that have left rows


class Copies:
    def __init__(self, job: Job) -> None:
        self.backups: list[BackupContents] = []
        self.unread_backups: list[str] = []
        for backup in filter(job.places.owns, job.places.backups()):
            if contents := read_backup(job, backup):
                self.backups.append(contents)
            else:
                self.unread_backups.append(backup.path)
        self.exports, self.unread_exports = exports.read_all(job)
        self.strangers_exports = exports.of_strangers(job)

    def __iter__(self) -> Iterator[Sighting]:
        """The newest backup first, and exports last."""
        for contents in self.backups:
            yield from contents.sightings
        yield from in_exports(self.exports)

    @property
    def ids(self) -> set[str]:
        exported = (named for each in self.exports for named in each.ids.values())
        return set().union(*(each.ids for each in self.backups), *exported)


def in_exports(files: list[ExportFile]) -> Iterator[Sighting]:
    """Taken together, since a delegate and its owner may be in different files."""
    members = {member.id: member for file in files for each in file.described.values() for member in each}
    return map(Sighting, conversations.group(members))


def read_backup(job: Job, backup: Backup) -> BackupContents | None:
    try:
        with snapshot.unpacked(backup.path, job.places.temp) as plain, db.frozen(plain) as copy:
            schema = schemas.inspect(copy)
            reading = sessions.read_all(copy, schema)
            tombstones = markers.with_tombstones(copy) if schema.runtime.known else set()
    except (db.Error, EngineError, OSError):
        return None
    missing = sessions.missing_fields(schema)
    sightings = [Sighting(each, missing) for each in conversations.group(reading.sessions)]
    return BackupContents(backup, sightings, {*reading.sessions, *reading.orphans, *tombstones})
