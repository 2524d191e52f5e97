"""Replace the snapshots that hold erased conversations with ones that do not, and have restic remove the old data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ...copies import log, log_files
from ...model.effects import Effects
from ...model.errors import EngineError
from ...model.plain import Json
from ...model.results import Details
from ...model.storage import Store
from ...runtime.job import Job, OpenedJob
from ...runtime.off_host import remote_record
from ...runtime.writing.write_context import WriteContext
from ...store.agent.tree import Tree
from ...store.archive import shelf
from ...store.backup import rewrite, snapshot
from ...store.db import connection as db
from ...store.hermes import repeats
from ...store.hermes.repeats import Erased, WithText
from ...store.notes import maintenance
from ...store.remote import contents, dump
from ...store.remote.contents import SnapshotContents
from ...store.system.failures import explain
from ...store.tables import rows
from ..copies import remove_archive_records
from ..remote import forget
from ..step import Stage, Step


@contextmanager
def without(job: Job, old: SnapshotContents, erased: Erased | None, with_text: WithText) -> Iterator[tuple[Tree, bool]]:
    """A scratch profile with what the snapshot holds, less the erased sessions, and whether it had any of them."""
    with old.unpacked(job.places.temp, log_files.CARRIED) as tree:
        yield tree, erased is not None and _clean(Store(tree.folder, "default"), erased, job.store, with_text)


def _clean(profile: Store, erased: Erased, store: Store, with_text: WithText) -> bool:
    def going(entry: Json) -> bool:
        return not erased.ids.isdisjoint(entry["ids"])

    archives, damaged = shelf.open_all(shelf.paths([profile.file("session-archive")]))
    cuts = remove_archive_records.cuts_in(damaged.append, archives, going)
    for cut in cuts:
        remove_archive_records.rewrite(cut, going)
    had_files = repeats.clean_profile(profile, erased, profile.path, with_text)
    had_rows = db.read(profile.path, partial(rewrite.holds, erased))
    if had_rows:
        rewrite.scrub(profile.path, erased, store)
    return bool(cuts) or had_files or had_rows


@dataclass(frozen=True)
class ReplaceSnapshots(Step):
    """The new snapshot names the one that it replaces, so from the moment that it is whole, only it counts."""

    stage = Stage.AFTER
    progress = "remote"
    holding: Sequence[SnapshotContents]
    erased: Erased
    with_text: WithText
    on_failure: Callable[[str], None]

    def effects(self) -> Effects:
        return Effects(
            changed=bool(self.holding), details=Details(snapshots_replaced=[each.snapshot.id for each in self.holding])
        )

    def apply(self, site: WriteContext) -> None:
        job, there = site.job, site.job.remote
        try:
            for old in self.holding:
                with without(job, old, self.erased, self.with_text) as (tree, _changed):
                    _send_in_place_of(job, old, tree)
                site.did(replace(self, holding=[old]).effects())
            there.list_again()
            remote_record.update(job, pruned=0.0)
            if leftovers := forget.leftovers(job):
                forget.Forget([], leftovers, prune=False).apply(site)
            if remote_record.current(job).append_only:
                self.on_failure("the repository is append-only")
            else:
                there.repository.prune()  # also for what earlier runs forgot
                remote_record.update(job, pruned=job.now)
        except (db.Error, EngineError, OSError) as error:
            self.on_failure(explain(error).cause)
        there.list_again()


def _send_in_place_of(job: OpenedJob, old: SnapshotContents, tree: Tree) -> None:
    profile, agent = Store(tree.folder, "default"), old.manifest.agent
    was, repository = old.snapshot, job.remote.repository.as_host(old.snapshot.host)
    attempt = os.urandom(4).hex()
    remote_record.abandon(job, [*remote_record.current(job).abandoned, attempt])
    job.opened.log.save(maintenance.path(profile, log.NAME))  # so that a rebuild from it knows of the erase
    about: Json = {"store": was.store, "home": was.home, "profile": was.profile}
    wal_mode = snapshot.is_in_wal_mode(profile.path)
    with db.frozen(profile.path) as source:

        def send_rows() -> str:
            with closing(dump.pieces(source, wal_mode)) as pieces:
                return repository.send_rows({**about, "attempt": attempt}, was.taken, pieces, lambda: None)

        about.update(rows=repository.unlocked(send_rows), sessions=rows.counts(source).sessions)
    about.update(sequence=was.sequence, state=was.state, after_loss=was.after_loss)
    about.update(replaces=job.remote.listing.lasting_id(was.id))
    about.update(scope=was.scope, label=was.label, schema=was.schema, of=was.of)
    archives, tops = shelf.paths([profile.file("session-archive")]), tree.become_real()
    agent = agent._replace(root=os.path.realpath(tree.folder), staged=[]) if agent and tops else None
    paths = contents.write_manifest(profile, archives, log_files.CARRIED, agent)
    paths += (os.path.join(os.path.realpath(tree.folder), os.path.basename(each)) for each in tops)
    repository.unlocked(partial(repository.send_files, about, was.taken, paths, None))
