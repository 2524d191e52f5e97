"""The hermes_restore command for sessions: bring conversations back, and reverse a run's edits."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

from ..errors import StoreError
from ..model import Edit, Store
from ..rules import strategy
from ..store import connection as db
from ..store import files, hazards, insertion, rows, sessions, transcripts
from ..store import schema as schemas
from ..store.gateway import markers
from ..store.insertion import Outline, Placement
from ..store.rows import Row
from ..store.schema import Schema
from ..store.transcripts import Chunk
from ..store.writer import Writer
from . import reclaiming, soundness, sources, unmerging, unslimming
from .advice import some
from .job import Job, OutOfTime
from .wanted import Copy, Wanted
from .worksite import Worksite

_STORED_PER_BYTE = {"inline": 5, "external": 3, "none": 1}  # disk taken by a byte of text, with its indexes
_UNDOING = {"ended_at": "reopened", "title": "retitled"}


def restore(job: Job) -> None:
    if job.settings.database:
        from .database import restore_database

        restore_database(job)
        return
    job.progress("find")
    with ExitStack() as resources:
        wanted = sources.find(job, resources)
        try:
            bring_back(job, wanted)
        except sqlite3.IntegrityError as error:
            raise StoreError(
                f"rows from {job.settings.src or 'the archives'} do not fit this store ({error})", "Restore the others by ids"
            ) from None


def bring_back(job: Job, wanted: Wanted) -> None:
    """Every record is read and checked before the first write, so a damaged one leaves the store unchanged."""
    schema, counts = job.read(lambda connection: (schemas.inspect(connection), rows.counts(connection)))
    job.outcome.sessions, job.outcome.messages = counts["sessions"], counts["messages"]
    present = job.read(
        lambda connection: sessions.read_some(
            connection, schema, {name for copy in wanted.copies for name in copy.ids} | wanted.originals.keys()
        )
    )
    _note_present(job, wanted, present)
    missing = [(copy, insertion.outline(_rows(copy, wanted), schema)) for copy in wanted.copies if _is_missing(job, copy, present)]
    slimmed = job.read(lambda connection: unslimming.applicable(connection, wanted, present))
    unslimmed = {name for names, _size in slimmed.values() for name in names}
    edits = job.read(lambda connection: _applicable(connection, schema, wanted, [copy for copy, _shape in missing]))
    unmerged = job.read(lambda connection: unmerging.removable(job, connection, schema, wanted))
    if not (missing or edits or slimmed or unmerged):
        return
    size = (sum(shape.size for _copy, shape in missing) + sum(each[1] for each in slimmed.values())) * _STORED_PER_BYTE[schema.layout]
    _require_safe(job, schema, size)
    unplaced = sorted({name for _copy, shape in missing for name in shape.unplaced})
    if unplaced:
        job.warn(f"this store has no place for {some(unplaced)}; those cells stay in the source only.")
    job.outcome.changed = any(copy.files for copy, _shape in missing)
    if job.request.check:
        _forecast(job, missing, edits, size, {each.title for each in unmerged})
        job.outcome.note("unslimmed", unslimmed)
        unmerging.forecast(job, unmerged)
        return
    # Marked first: a crash must not leave restored sessions for the next run to prune.
    touched = [name for copy, _shape in missing for name in copy.ids] + [edit.session for edit in edits] + list(unslimmed)
    job.ledger.update(restored={**job.ledger.get("restored", {}), **dict.fromkeys(touched, job.now)})
    _lift_fences(job, schema, touched)
    with job.writing() as writer:
        site = Worksite(job, writer)
        try:
            if unmerged:  # first, since a merged session often has the title of an original
                unmerging.apply(site, wanted)
            _insert(site, missing, wanted)
            unslimming.apply(site, slimmed)
            _reverse(site, edits)
        except OutOfTime:
            job.outcome.details["complete"] = False
            job.warn("max_duration ran out before everything was back. Run the restore again to carry on.")
        reclaiming.make_room(site)
        counts = rows.counts(writer.connection)
    job.outcome.sessions, job.outcome.messages = counts["sessions"], counts["messages"]


def _lift_fences(job: Job, schema: Schema, ids: list[str]) -> None:
    """Hermes fences a named profile's deleted sessions in the home's own store too."""
    root, profile = Store(job.store.home, "default"), job.store.profile
    if root == job.store or not schema.runtime.present or not files.size_of(root.path):
        return
    if db.read(root.path, lambda connection: schemas.inspect(connection).runtime.present and markers.fences(connection, profile, ids)):
        with closing(Writer(root, job.settings.max_lock, job.temp_folder)) as writer, writer.transaction() as connection:
            markers.lift_fences(connection, profile, ids)


def _rows(copy: Copy, wanted: Wanted) -> Iterator[Row]:
    return unslimming.overlaid((item for item in copy.read() if isinstance(item, Row)), copy.ids, wanted)


def _is_missing(job: Job, copy: Copy, present: dict[str, Any]) -> bool:
    if present.keys() >= set(copy.ids):
        return False
    if not copy.orphan:
        return True
    lacks_files = any(not transcripts.describe(job.store, name) for name in copy.files)
    owned = [row for row in copy.read() if isinstance(row, Row) and row.table in schemas.OWNED][:1]
    query = f"SELECT 1 FROM {owned[0].table} WHERE {schemas.OWNED[owned[0].table]} = ?" if owned else None
    return not job.read(lambda connection: db.scalar(connection, query, copy.ids[0])) if query else lacks_files


def _note_present(job: Job, wanted: Wanted, present: dict[str, Any]) -> None:
    already = present.keys() & {name for copy in wanted.copies for name in copy.ids}
    if already:
        job.outcome.spared["present"] = len(already)
    reused = [
        member.id
        for copy in wanted.copies
        for member in copy.states
        if member.id in present and present[member.id].started_at != member.started_at
    ]
    if reused:
        job.warn(
            f"Hermes has since used the ids {some(reused)} for new sessions, which are left alone. Restore the old ones into another profile with src."
        )


def _applicable(connection: sqlite3.Connection, schema: Schema, wanted: Wanted, coming: list[Copy]) -> list[Edit]:
    """The reversing edits whose session is, or is about to be, as the run left it."""
    edited = {edit.session for edit in wanted.edits}
    states: dict[str, Any] = {state.id: state for copy in coming for state in copy.states if state.id in edited}
    states.update(sessions.read_some(connection, schema, edited))
    return [
        edit
        for edit in wanted.edits
        if edit.session in states and all(getattr(states[edit.session], name, value) == value for name, value in edit.before.items())
    ]


def _require_safe(job: Job, schema: Schema, size: int) -> None:
    around = hazards.around(job.store, job.holders, job.settings.allow_shared_mount) + hazards.replication(job.store, schema)
    for hazard in around or job.read(lambda connection: hazards.in_index(connection, job.store, schema)):
        raise hazard
    soundness.require(job)
    strategy.require_room({"store": size}, {"store": strategy.Disk(*files.free_space(job.store.path))})


def _action(edit: Edit) -> str:
    if "archived" in edit.after:
        return "hidden" if edit.after["archived"] else "unhidden"
    return next(action for column, action in _UNDOING.items() if column in edit.after)


def _note_placed(job: Job, placement: Placement) -> None:
    job.outcome.note("restored", placement.sessions)
    for key, ids in (("renamed", list(placement.titles)), ("renumbered", placement.sessions if placement.renumber else [])):
        if ids:
            job.outcome.details.setdefault(key, []).extend(ids)


def _explain_placement(job: Job) -> None:
    details = job.outcome.details
    if "renamed" in details:
        job.warn(f"the titles of {some(details['renamed'])} were taken, so each has the suffix (restored).")
    if "renumbered" in details:
        job.warn(f"the messages of {some(details['renumbered'])} have new ids, in the same order, because theirs were taken.")
    for key in details.keys() & {"renamed", "renumbered"}:
        del details[key][job.settings.id_limit :]


def _forecast(job: Job, missing: list[tuple[Copy, Outline]], edits: list[Edit], size: int, freed_titles: set[str | None]) -> None:
    def place_all(connection: sqlite3.Connection) -> list[Placement]:
        claimed: set[Any] = set()
        return [insertion.place(connection, shape, claimed, freed_titles) for _copy, shape in missing]

    outcome = job.outcome
    for (_copy, shape), placement in zip(missing, job.read(place_all)):
        _note_placed(job, placement)
        outcome.sessions = (outcome.sessions or 0) + len(placement.sessions) * bool(shape.titles)
        outcome.messages = (outcome.messages or 0) + sum(len(shape.messages.get(name, ())) for name in placement.sessions)
    _explain_placement(job)
    for edit in edits:
        outcome.note(_action(edit), [edit.session])
    outcome.bytes_after = db.bytes_on_disk(job.store.path) + size


def _insert(site: Worksite, missing: list[tuple[Copy, Outline]], wanted: Wanted) -> None:
    job, writer = site.job, site.writer

    def work(connection: sqlite3.Connection, batch: list[tuple[Copy, Outline]]) -> list[Placement]:
        placements = []
        for copy, shape in batch:
            placements.append(insertion.place(connection, shape, set()))
            insertion.insert(connection, writer.schema, _rows(copy, wanted), placements[-1])
            names = set(placements[-1].sessions)
            insertion.relink(connection, {**copy.children, **{name: wanted.parents[name] for name in names if name in wanted.parents}})
        return placements

    # Files first: they are never overwritten, and a crash then cannot leave a session without them.
    for copy, _shape in missing:
        if copy.files:
            transcripts.write_missing(job.store, (item for item in copy.read() if isinstance(item, Chunk)))
    unslimming.put_back_files(site, (read for copy, _shape in missing for name in copy.ids for read in wanted.originals.get(name, ())))
    # Those that keep their message ids go first, so that a renumbered one cannot take them.
    ordered = sorted(missing, key=lambda each: insertion.place(writer.connection, each[1], set()).renumber)
    done = 0
    for batch, placements in site.in_batches(ordered, lambda each: each[1].size, work):
        done += len(batch)
        job.progress("restore", done / len(missing))
        for placement in placements or ():
            _note_placed(job, placement)
    _explain_placement(job)


def _reverse(site: Worksite, edits: list[Edit]) -> None:
    def work(connection: sqlite3.Connection, batch: list[Edit]) -> list[Edit]:
        done = []
        for edit in batch:
            title = edit.after.get("title")
            free = {} if title is None else {"title": insertion.free_title(connection, title, set(), "restored")}
            if rows.edit(connection, edit._replace(after={**edit.after, **free})):
                done.append(edit)
        return done

    for _batch, done in site.in_batches(edits, lambda _edit: 4000, work):
        for edit in done or ():
            site.job.outcome.note(_action(edit), [edit.session])
    site.job.ledger.discard("hidden", *site.job.outcome.ids["unhidden"])
