"""Put another host's store here. The database comes last, so a run that is killed can simply be repeated."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...copies import log_files
from ...copies.noted import Noted
from ...model.effects import Effects
from ...model.plain import Json
from ...model.sessions import Conversation
from ...model.storage import Store
from ...runtime.copies.archived import Archived
from ...runtime.job import OpenedJob
from ...runtime.writing.write_context import WriteContext
from ...store.archive import records, shelf
from ...store.backup import snapshot
from ...store.hermes import routes
from ...store.remote.contents import SnapshotContents
from ...store.system import files
from ..copies import remove_archive_records
from ..step import Stage, Step
from . import database, remote_files
from .database import Incoming

_TAKEN_OVER = (
    "restored",
    "hidden",
    "imported",
    "placeholders",
    "watched",
    "last_change",
    "running",
    "apart",
    "cloned_from",
    "sources",
    "handed_down",
    "sequence",
)


class Legacy(NamedTuple):
    """What belongs to the store besides its rows."""

    owner: str | None
    owners: tuple[str, ...]  # with the stores that it was itself rebuilt from
    source: str  # the copy that gives the rows
    notes: Sequence[Store]  # copies of its maintenance folder, oldest first
    noted: Noted  # in the newest of those
    archives: Sequence[str]  # in a shared folder
    newest: SnapshotContents | None  # for the other archives
    files: SnapshotContents | None  # for transcripts and spilled output


@dataclass(frozen=True)
class Rebuild(Step):
    stage = Stage.BEFORE
    progress = "restore"
    incoming: Incoming
    legacy: Legacy
    stated: Effects

    def effects(self) -> Effects:
        return self.stated

    def apply(self, site: WriteContext) -> None:
        job, legacy = site.job, self.legacy
        signature = snapshot.source_signature(job.store)
        for old in legacy.notes:
            log_files.add_history(old, job.store)
        self._inherit(job)
        self._bring_archives(site)
        with database.made_whole(job, self.incoming) as plain:
            if legacy.files:
                remote_files.bring(legacy.files, job.store, plain, self.incoming.sessions.keys(), routes=True)
                routes.drop_from_file(job.store, self.incoming.erased)
            self._note(job, done=False)
            database.put_over_nothing(job, plain, signature)
        self._note(job, done=True)
        site.did(self.stated)

    def _note(self, job: OpenedJob, done: bool) -> None:
        witness = [name for name, each in self.incoming.sessions.items() if each.messages][-1:]
        job.opened.note(
            rebuilt={"owner": self.legacy.owner, "source": self.legacy.source, "witness": witness, "done": done}
        )

    def _inherit(self, job: OpenedJob) -> None:
        """The old host may still be alive, even under this name and path, so this is always a new store."""
        legacy, here, old = self.legacy, job.identity, self.legacy.noted
        remotes = {
            name: {"in_use": False, "inherited": {**noted.get("inherited", {}), **noted.get("snapshots", {})}}
            for name, noted in old.remotes.items()
        }
        taken_over = job.noted._replace(
            **{name: getattr(old, name) for name in _TAKEN_OVER},
            roster=frozenset(),
            roster_of=0,
            remotes=remotes,
        )
        earlier = job.noted.rebuilt
        was_mistaken = earlier and earlier.get("owner") not in legacy.owners  # what came of that is not its past
        inherited = tuple(dict.fromkeys((*legacy.owners, *(() if was_mistaken else (here.id, *here.inherited)))))
        job.opened.begin_anew(inherited, taken_over, time=job.now, source=legacy.source)
        job.opened.note_later(source_folders=frozenset(filter(os.path.isdir, job.places.folders_of_sources())))

    def _bring_archives(self, site: WriteContext) -> None:
        """Into the profile, where a store that it was rebuilt from has no say."""
        job, legacy, root = site.job, self.legacy, site.job.store.file("session-archive")
        have, saved = {os.path.basename(each.path) for each in job.places.archives()[0]}, []
        for path in (each for each in legacy.archives if os.path.basename(each) not in have):
            with files.reading(path) as source:
                saved.append(files.save(source, shelf.same_place_in(root, path)))
        if legacy.newest:
            have.update(map(os.path.basename, saved))
            wanted = {path for path in legacy.newest.manifest.archives if os.path.basename(path) not in have}
            saved += legacy.newest.copy_archives(wanted, root)
        if any(each.path.startswith(job.places.archive + "/") for each in job.places.archives()[0]):
            # Under its old name and path, they are already in its own folder.
            job.opened.note(archive_folders=job.noted.archive_folders | {job.places.archive})
        _strike_erased(job)
        site.did(Effects(archive_bytes=sum(map(files.size_of, saved))))


def _strike_erased(job: OpenedJob) -> None:
    """A shared folder may know of an erasure that came after the last snapshot."""
    erased, shelved = job.erasures, Archived(job)

    def going(entry: Json) -> bool:
        return erased.keeps_out(Conversation(tuple(map(records.from_summary, entry["sessions"]))))

    for cut in remove_archive_records.cuts_in(
        shelved.damaged.append, shelved.own if erased.times or erased.exact else (), going
    ):
        remove_archive_records.rewrite(cut, going)
    job.warn(*map(str, shelved.damaged))
