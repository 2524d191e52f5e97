"""What a restore must leave out: erased sessions always, and with `missing` all that did not go astray."""

from __future__ import annotations

from ...model.errors import StoreError
from ...model.units import some
from ...runtime.copies import journal
from ...runtime.job import Job, OpenedJob
from ...steps.restore.wanted import Wanted


def removed_by_us(job: OpenedJob) -> set[str]:
    departed = journal.departed(job)
    if job.settings.missing and not departed.complete:
        raise StoreError(
            "the history does not name every session that was pruned, so missing could bring those back",
            "Name the sessions with ids instead",
        )
    return departed.ids


def keep_the_missing(wanted: Wanted, filled: set[str], departed: set[str]) -> None:
    """`filled` are the sessions that have messages in the store."""
    wanted.copies = [
        copy
        for copy in wanted.copies
        if not copy.orphan and (lacking := set(copy.ids) - filled) and departed.isdisjoint(lacking)
    ]
    coming = {name for copy in wanted.copies for name in copy.ids} - filled
    wanted.originals = {name: readers for name, readers in wanted.originals.items() if name in coming}
    wanted.untouched = filled


def leave_out_erased(job: Job, wanted: Wanted) -> None:
    kept = []
    out: set[str] = set()
    for copy in wanted.copies:
        if copy.is_erased:
            out.update(copy.ids)
        else:
            kept.append(copy)
    wanted.copies = kept
    out.difference_update(*(copy.ids for copy in kept))
    if not out:
        return
    wanted.originals = {name: readers for name, readers in wanted.originals.items() if name not in out}
    job.outcome.details.left_erased = sorted(out)[: job.settings.id_limit]
    job.warn(f"{some(sorted(out))} were erased, and stay out.")
    if asked := sorted(out.intersection(job.settings.ids)):
        wanted.failures.append(StoreError(f"{some(asked)} were erased, and no restore brings them back"))
