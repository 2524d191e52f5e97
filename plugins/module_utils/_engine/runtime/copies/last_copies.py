"""Find the copies that alone have the text of a lost archive. Those are copies from before it was written."""

from __future__ import annotations

from ...copies.account import Run, first_attempts
from ...model.errors import EngineError
from ...model.units import some
from ...rules.retention import slimming
from ...store.copies.kept import Kept
from ...store.db import connection as db
from ...store.tables.rows import Row
from ..job import OpenedJob
from . import journal


def is_last_copy(job: OpenedJob, copy: Kept, saved: set[str]) -> bool:
    """Whether the copy has unexpired turns that are in no other place. If so, the run warns.

    `saved` are the sessions that go into an archive before the copy is destroyed.
    Of several copies with the same turns, only the first that is asked about counts.
    """
    known = job.findings.is_last_copy
    if copy.path not in known:
        lost = _lost_since(job, copy.sequence or 0) - saved
        try:
            ids, has = _only_in(job, copy, lost) if lost else set(), "has"
        except (db.Error, EngineError, OSError):
            ids, has = lost, "cannot be read, and may have"
        known[copy.path] = bool(ids)
        if ids:
            say_it_stays(job, copy.path, ids, has)
    return known[copy.path]


def say_it_stays(job: OpenedJob, path: str, ids: set[str], has: str) -> None:
    job.warn(
        f"{path} stays: it {has} text of {some(sorted(ids))}, whose archive this host has lost. "
        "Bring them back with hermes_restore and ids, or delete that copy if you can do without them."
    )


def _lost_since(job: OpenedJob, sequence: int) -> set[str]:
    """The sessions that were archived after the copy with that number was made, and whose records are gone."""
    runs = journal.entries(job)
    before = (at for at, each in enumerate(runs) if each.newest_copy is not None and each.newest_copy < sequence)
    since = runs[max(before, default=0) :]  # the last of those may have made the copy, and then its archives
    owed = job.account.archived_by((each for each in since if each.run != job.request.run), job.now)
    return _without_a_record(job, runs, owed)


def archived_again_and_lost(job: OpenedJob) -> set[str]:
    """The sessions that were archived a second time, and have lost that record. The first may have its text."""
    runs, whole, slimmed, again = journal.entries(job), set[str](), set[str](), []
    for each in runs:
        again.append(whole & (each.left | each.slimmed | each.displaced) | slimmed & each.slimmed)
        whole.update(each.left, each.displaced, each.restored)
        slimmed |= each.slimmed  # such a record has none of what a later prune archives
    return _lost_and_not_back(job, runs, again)


def archived_whole_and_lost(job: OpenedJob, ids: set[str]) -> set[str]:
    """Those of these sessions that have lost a record. Any copy may have turns that the store and the archives lack."""
    runs = journal.entries(job) if ids else []
    return _lost_and_not_back(job, runs, [ids & (each.left | each.displaced) for each in runs])


def _lost_and_not_back(job: OpenedJob, runs: list[Run], ids: list[set[str]]) -> set[str]:
    """`ids` are the sessions to look for in the archives of each run, unless a restore has since brought them back."""
    restored = job.account.restored_at
    asked = {
        (each.run, name)
        for each, names in zip(runs, ids)
        for name in names
        if restored.get(name, 0) <= (each.newest_copy or 0)
    }
    among = {name for _run, name in asked}
    return _without_a_record(job, runs, asked and asked & job.account.archived_by(runs, job.now, among))


def _without_a_record(job: OpenedJob, runs: list[Run], owed: set[tuple[str, str]]) -> set[str]:
    """The sessions that no archive has a record of. `owed` gives each with the run that wrote one."""
    if not owed:
        return set()
    from .archived import Archived

    first = first_attempts(runs)
    shelved, wanted = Archived(job), {first[run] for run, _name in owed}
    paths = {each.path for each in shelved.archives if first.get(each.run) in wanted}
    records = shelved.of(paths, naming={name for _run, name in owed})
    here = ((each.archive.run, name) for each in records for name in each.entry["ids"])
    found = {(first.get(run), name) for run, name in (*here, *job.findings.in_kept_snapshots)}
    return {name for run, name in owed if (first[run], name) not in found}


def _only_in(job: OpenedJob, copy: Kept, lost: set[str]) -> set[str]:
    from ...store.copies import databases
    from .held_records import HeldRecords

    records, kept = HeldRecords(job, lost), job.findings.in_last_copies
    with copy.opened() as whole:
        contents = whole._replace(read=lambda ids: filter(_is_original, whole.read(ids)))
        found = job.read(
            lambda connection: {
                hash(frozenset(turns.items())): each.ids
                for each, turns in records.only_in(contents, databases.rows_only(connection))
                if not job.erasures.keeps_out(each)
            }
        )
    new = found.keys() - kept
    kept |= new
    return {name for key in new for name in found[key]}


def _is_original(row: Row) -> bool:
    """False for a message whose content is only the marker for slimmed text."""
    return row.table != "messages" or "content" not in slimming.marked(row.as_dict())
