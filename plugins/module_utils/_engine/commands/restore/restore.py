"""The hermes_restore command: bring conversations back, reverse a run, or replace the database."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack

from ...model.enums import Action
from ...model.errors import Diverged, StoreError, window
from ...model.reasons import Reason
from ...model.units import some
from ...pipeline import executor
from ...rules.space import strategy
from ...runtime.health import soundness
from ...runtime.job import Job, OpenedJob
from ...steps.restore import complete, deletion_markers, insert, recount, reverse, unmerge, unslim, untrim
from ...steps.restore.wanted import Copy, Wanted
from ...steps.step import Step
from ...store.db import connection as db
from ...store.db import schema as schemas
from ...store.db.schema import Schema
from ...store.system import hazards
from ...store.tables import rows, sessions
from . import sources

_OUT_OF_TIME = "max_duration ran out before everything was back. Run the restore again to carry on."


def restore(job: OpenedJob) -> None:
    if job.settings.database:
        from .database import restore_database

        restore_database(job)
        return
    if job.settings.files:
        from .agent_files import restore_files

        restore_files(job)
        return
    job.progress("find")
    with ExitStack() as resources:
        wanted = sources.find(job, resources)
        # In a preview, those that an unfinished restore brings back are not in the store yet.
        back = set(job.outcome.ids.get(Action.RESTORED, ()))
        wanted.copies = [each for each in wanted.copies if back.isdisjoint(each.ids)]
        try:
            executor.execute(job, _course(job, wanted))
        except db.IntegrityError as error:
            source = job.settings.src or "the archives"
            raise StoreError(
                f"rows from {source} do not fit this store ({error})", "Restore the others by ids"
            ) from None
    _require_all_back(job, wanted)


def _course(job: OpenedJob, wanted: Wanted) -> executor.Course:
    """Every record is read and checked here, before the first write, so a damaged one leaves the store unchanged."""
    schema, job.outcome.counts = job.read(
        lambda connection: (schemas.inspect(connection), rows.visible_counts(connection))
    )
    named = {name for copy in wanted.copies for name in copy.ids} | wanted.originals.keys()
    present = job.read(lambda connection: sessions.read_some(connection, schema, named))
    gaps, diverged = job.read(
        lambda connection: complete.compare(connection, schema, wanted, present, wanted.untouched)
    )
    missing = insert.missing(job, schema, wanted, present, {each.session for each in gaps if not each.has_row})
    gaps = [each for each in gaps if each.messages]
    missing = insert.within_max_lock(job, schema, wanted, missing)
    coming = {name: each.copy.path for each in missing for name in each.copy.ids if name not in present}
    coming.update((each.session, each.copy.path) for each in gaps)
    _account(job, wanted, coming, diverged)
    if already := (present.keys() - coming.keys()) & {name for copy in wanted.copies for name in copy.ids}:
        job.outcome.spared[Reason.PRESENT] = len(already)
    slimmed = job.read(lambda connection: unslim.applicable(job, connection, schema, wanted, present))
    edits = job.read(lambda connection: reverse.applicable(connection, schema, wanted, [each.copy for each in missing]))
    unmerged = job.read(lambda connection: unmerge.removable(job, connection, schema, wanted))
    trimmed, misfits = job.read(lambda connection: untrim.applicable(connection, wanted))
    wanted.failures += [untrim.no_place(misfits)] if misfits else []
    if not (missing or gaps or edits or slimmed or trimmed or unmerged):
        _rule_out_damage(job)
        return executor.Course([])
    text = sum(each.shape.size for each in missing) + sum(each.size for each in slimmed)
    text += sum(each.size for each in trimmed) + sum(each.size for each in gaps)
    size = recount.stored_size(text, schema)
    _require_safe(job, schema, size)
    if unplaced := sorted({name for each in missing for name in each.shape.unplaced}):
        job.warn(f"this store has no place for {some(unplaced)}; those cells stay in the source only.")
    steps = [
        *deletion_markers.plan(job, schema, [name for each in missing for name in each.copy.ids]),
        *([unmerge.Unmerge(wanted, unmerged)] if unmerged else []),  # first: it often has the title of an original
        insert.Insert(job, missing, wanted, frozenset(each.title for each in unmerged)),
        untrim.Untrim(trimmed, wanted),  # before the cells, since these rows may have been slimmed too
        unslim.Unslim(slimmed),
        complete.Complete(gaps, wanted, job.settings.id_limit),
        reverse.Reverse(edits),
        recount.Recount(job.outcome.bytes_before + size),
        *_files_from_the_remote(job, coming),
    ]
    return executor.Course(steps, out_of_time=_OUT_OF_TIME, growth=text * strategy.DISK_PER_BYTE)


def _rule_out_damage(job: Job) -> None:
    """A damaged store can list a session whose messages are unreadable, so that nothing seems to be missing."""
    if job.settings.missing or set(job.settings.ids).difference(job.outcome.details.not_found):
        soundness.require(job)


def _files_from_the_remote(job: OpenedJob, coming: dict[str, str]) -> Iterator[Step]:
    if job.settings.remote and any(path.startswith(f"{job.settings.remote.name}#") for path in coming.values()):
        from ...runtime.off_host import remote
        from ...steps.restore.remote_files import BringFiles

        for snapshot in remote.searched(job):
            if ids := {name for name, path in coming.items() if path == snapshot.name}:
                yield BringFiles(snapshot, ids)


def _account(job: Job, wanted: Wanted, coming: dict[str, str], diverged: dict[str, Copy]) -> None:
    wanted.coming = coming.keys() & {name for copy in wanted.copies if not copy.orphan for name in copy.ids}
    if coming:
        job.outcome.details.restored_from = dict(sorted(coming.items())[: job.settings.id_limit])
    if diverged:
        job.outcome.details.diverged = sorted(diverged)[: job.settings.id_limit]
        wanted.failures.append(Diverged(sorted(diverged), some(sorted({copy.path for copy in diverged.values()}))))


def _require_all_back(job: Job, wanted: Wanted) -> None:
    """What can come back has come back by now."""
    skipped = sorted(wanted.coming.difference(job.outcome.ids[Action.RESTORED]))
    if skipped and job.outcome.details.complete is not False:
        seconds = job.outcome.overrun.seconds if job.outcome.overrun else 0.0
        wanted.failures.append(StoreError(f"{some(skipped)} did not come back", window(seconds)))
    elif job.outcome.overrun:
        wanted.failures.append(
            StoreError("some messages or slimmed cells did not come back", job.outcome.overrun.remedy)
        )
    if wanted.failures:
        job.warn(*map(str, filter(None, [*wanted.failures[1:], job.outcome.shortfall])))
        raise wanted.failures[0]


def _require_safe(job: Job, schema: Schema, size: int) -> None:
    around = hazards.around(job.store, job.holders, job.settings.allow_shared_mount) + hazards.replication(
        job.store, schema
    )
    for hazard in around or job.read(lambda connection: hazards.in_index(connection, job.store, schema)):
        raise hazard
    strategy.require_room({"store": size}, job.places.disks())
