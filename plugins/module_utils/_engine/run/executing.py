"""Fit a plan to the store's disk and holders, then report it (check mode) or carry it out."""

from __future__ import annotations

import sqlite3
from collections import ChainMap
from typing import NamedTuple

from ..model import Json, Plan, WalState
from ..rules import strategy
from ..rules.strategy import Disk, Load, Reclaim, Strategy
from ..store import connection as db
from ..store import files, hazards, search, transcripts, wal
from ..store.transcripts import Transcript
from ..store.writer import Overrun
from . import archiving, backing_up, deleting, editing, merging, orphans, proving, reclaiming, slimming, soundness, spilled
from .backing_up import BackupPlan
from .job import Job, OutOfTime
from .survey import Survey
from .worksite import Worksite


class Course(NamedTuple):
    """A plan with the way to carry it out."""

    plan: Plan
    load: Load
    backup: BackupPlan
    delete: Strategy
    reclaim: Reclaim
    merge: bool
    shrink_wal: bool
    files: dict[str, list[Transcript]]

    @property
    def rewrites(self) -> bool:
        return self.plan.changes_rows or self.merge or self.reclaim.method in ("full", "incremental")


def execute(job: Job, found: Survey, plan: Plan) -> None:
    wal_before = wal.inspect(job.store.path)
    terms = proving.find_terms(job, found.schema) if job.settings.verify_terms else {}
    owned = dict(ChainMap(*transcripts.by_session(job.store, found.snapshot.sessions))) if plan.removing or plan.copy else {}
    if plan.removing or plan.copy or plan.slim:
        spilled.add_to(job, found.schema, owned)
    if plan.copy:
        plan.copy = archiving.not_yet_copied(job, found, plan.copy, owned)
    course = job.read(lambda connection: _chart(job, connection, found, plan, owned, reclaiming.wal_is_worth_shrinking(job, wal_before)))
    job.outcome.details["strategy"] = _describe(course)
    job.warn(*filter(None, [course.reclaim.why_not]))
    soundness.require_routes(job, plan)
    if not job.request.check:
        backing_up.apply(job, course.backup)  # first, since the check of a new backup serves for the store too
    if course.rewrites or course.shrink_wal or plan.copy or job.ledger.get("pending_files"):
        soundness.require(job)
    deleting.finish_interrupted(job, found.snapshot)
    if job.request.check:
        _forecast(job, found, course)
    else:
        _carry_out(job, found, course, wal_before)
    spilled.remove(job, found.schema)
    proving.note_unarchived(job, plan)
    if terms:
        proving.prove_terms(job, found, terms)


def _export(job: Job, found: Survey, plan: Plan) -> None:
    wanted = [fate for fate in plan.delete if fate.export]
    if wanted and job.request.check:
        job.outcome.note("exported", (name for fate in wanted for name in fate.conversation.ids))
    elif wanted:
        from . import exporting

        job.read(lambda connection: exporting.write(job, connection, found.schema, wanted))


def _carry_out(job: Job, found: Survey, course: Course, wal_before: WalState) -> None:
    plan, owned = course.plan, course.files
    _export(job, found, plan)
    if course.rewrites or course.shrink_wal:
        with job.writing() as writer:
            _apply(Worksite(job, writer, found.snapshot, course.files), course)
        reclaiming.report_wal(job, wal_before)
    if plan.copy:
        job.read(lambda connection: archiving.write_copies(job, connection, found, plan.copy, owned))
    if job.settings.backup:
        backing_up.rotate(job)


def _chart(
    job: Job, connection: sqlite3.Connection, found: Survey, plan: Plan, owned: dict[str, list[Transcript]], shrink_wal: bool
) -> Course:
    snapshot, schema, settings = found.snapshot, found.schema, job.settings
    going = sum(snapshot.size_of(fate.conversation) for fate in plan.removing) + sum(
        snapshot.bulky.get(name, 0) for fate in plan.slim for name in fate.conversation.ids
    )
    pending = job.ledger.get("pending", [])
    load = Load(
        found.pages,
        job.holders.held,
        share=going / sum(snapshot.sizes.values()) if going else 0.0,
        root_pages=db.root_pages(connection),
        deletes=bool(plan.delete),
        table_bytes=min(
            going, found.pages.size * sum(fate.conversation.total("messages") + len(fate.conversation.members) for fate in plan.delete)
        ),
        can_rebuild=search.can_rebuild(connection, schema),
        unreclaimed=bool(plan.removing or plan.slim or pending),
        fragmented=settings.vacuum == "always" and not search.is_merged(connection, schema),
        archive_bytes=archiving.expected_bytes(plan, snapshot, owned),
        has_remains=job.ledger.get("needs_rewrite", False) or job.request.command == "erase",
        slowness=job.ledger.get("slowness", 1.0),
    )
    disks = disks_of(job)
    reclaim = strategy.choose_reclaim(load, disks, settings)
    merge = settings.vacuum != "never" and bool(plan.removing or plan.slim or set(pending) - {"vacuum"} or reclaim.method == "full")
    course = Course(plan, load, backing_up.plan(job, found.pages, wanted=False), Strategy(), reclaim, merge, shrink_wal, owned)
    if course.rewrites or shrink_wal:
        for hazard in hazards.around(job.store, job.holders, settings.allow_shared_mount) + hazards.replication(job.store, schema):
            raise hazard
    if course.rewrites:
        for hazard in hazards.in_index(connection, job.store, schema):
            raise hazard
        unarchived = max((fate.conversation.last_active for fate in plan.delete + plan.slim if not fate.archive), default=0.0)
        backup = backing_up.plan(job, found.pages, settings.backup, covering=unarchived)
        load = load._replace(backup_bytes=backup.room)
        course = course._replace(load=load, backup=backup, reclaim=strategy.choose_reclaim(load, disks, settings))
    if course.rewrites or plan.copy:
        course = course._replace(delete=strategy.choose_delete(load, disks, settings))
    return course


def disks_of(job: Job) -> dict[str, Disk]:
    places = {"store": job.store.path, "backup": job.backup_folder, "archive": job.archive_folder, "temp": job.temp_folder}
    return {place: Disk(*files.free_space(path)) for place, path in places.items()}


def _describe(course: Course) -> Json:
    return {
        "delete": course.delete.delete,
        "vacuum": course.reclaim.method,
        "held": course.load.held,
        "expected_lock": round(max(course.delete.lock_seconds, course.reclaim.lock_seconds), 2),
    }


def _forecast(job: Job, found: Survey, course: Course) -> None:
    plan, outcome = course.plan, job.outcome
    if job.settings.backup:
        backing_up.forecast(job, course.backup)
    for action, rule, changes in editing.groups(plan):
        outcome.note(action, (edit.session for _conversation, edits in changes for edit in edits), rule)
    for fate in plan.copy + plan.delete:
        outcome.note("archived", fate.conversation.ids if fate.archive else ())
    for fate in plan.delete:
        outcome.note("pruned", fate.conversation.ids, fate.rule)
        outcome.removed_bytes += sum(each.size for name in fate.conversation.ids for each in course.files.get(name, ()) if not each.spilled)
    outcome.removed_bytes += spilled.expected_bytes(plan, course.files)
    for fate in plan.slim:
        outcome.note("slimmed", (name for name in fate.conversation.ids if name in found.snapshot.bulky), fate.rule)
    if plan.orphans:
        orphans.note(job, plan.orphans, course.files)
    _export(job, found, plan)
    outcome.archive_bytes = course.load.archive_bytes
    outcome.sessions = len(found.snapshot.sessions) - len(outcome.ids["pruned"])
    outcome.messages = found.messages - sum(fate.conversation.total("messages") for fate in plan.delete + plan.orphans)
    if plan.merge:
        merging.forecast(job, found.schema, plan.merge)
    outcome.changed |= course.rewrites or course.shrink_wal
    if course.reclaim.method in ("full", "incremental"):
        outcome.bytes_after = course.load.kept_bytes
    elif course.shrink_wal:
        outcome.bytes_after = found.pages.total_bytes


def _apply(site: Worksite, course: Course) -> None:
    job, writer = site.job, site.writer
    baseline, version = proving.count(writer.connection)
    if course.reclaim.method == "full":
        job.ledger.update(needs_rewrite=True)  # should this run die first, the next must not settle for less
    try:
        editing.apply(site, course.plan, ("closed",))
        # Beside a holder a VACUUM may yet be interrupted, so freed pages are zeroed all the same.
        with writer.leaving_remains(course.reclaim.method == "full" and not writer.held):
            if course.plan.orphans:
                orphans.apply(site, course.plan.orphans)
            deleting.apply(site, course.plan.delete, course.delete)
            if course.plan.merge:
                merging.apply(site, course.plan.merge)
            slimming.apply(site, course.plan.slim)
            editing.apply(site, course.plan, ("hidden", "unhidden", "retitled"))
            if course.merge:
                reclaiming.merge_indexes(site, course.load.share)
        if course.reclaim.method != "none":
            if files.free_space(job.store.path)[1] < 3 * course.load.pages.total_bytes or writer.held:
                reclaiming.make_room(site)
            load = course.load._replace(held=writer.held, backup_bytes=0, archive_bytes=0)
            reclaiming.vacuum(site, load, course.reclaim, disks_of(job))
    except Overrun:
        job.outcome.details["complete"] = False
        job.warn("even the smallest step of merging the search index overran max_lock. Raise max_lock, or run with Hermes stopped.")
    except OutOfTime:
        job.outcome.details["complete"] = False
        job.warn("max_duration ran out before the work was done. The next run carries on.")
    reclaiming.shrink_wal(site)
    job.progress("count")
    proving.prove_counts(site, baseline, version)
