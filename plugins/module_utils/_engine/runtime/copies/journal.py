"""Every session that a run set out to remove or change, recorded before its first write and with no limit on their
number.

So a killed run can be undone, an undo knows what it owes, and a restore can tell what was lost from what we removed.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from ...config.needs import Need
from ...config.policy import INHERIT
from ...copies.account import RUN_LISTS, Run
from ...copies.log import Happened
from ...model.effects import Effects
from ...model.enums import REVERSIBLE, Action, RecordKind
from ...model.errors import StoreError
from ...model.plain import Json
from ...store.db import connection as db
from ...store.tables import messages, sessions, turns
from ..job import OpenedJob
from ..places import Places

_LEAVING = (Action.PRUNED, Action.MERGED)
_EDITING = (Action.CLOSED, Action.HIDDEN, Action.UNHIDDEN, Action.SLIMMED, Action.TRIMMED, Action.RETITLED)
_RETURNING = (Action.RESTORED, Action.REOPENED, Action.UNSLIMMED, Action.UNTRIMMED)


class Departed(NamedTuple):
    ids: set[str]
    complete: bool


def _marked(effects: Effects, *actions: Action) -> set[str]:
    return {name for mark in effects.marks if mark.action in actions for name in mark.ids}


def _record(job: OpenedJob, kind: Happened, **lists: Any) -> None:
    lists["anew"] = job.account.erased_ids & {*(lists.get("left") or ()), *(lists.get("restored") or ())}
    listed = {key: sorted(value) if isinstance(value, set) else value for key, value in lists.items() if value}
    job.opened.record(kind, run=job.request.run, time=job.now, by=job.request.circumstances.started_by, **listed)


def begin(job: OpenedJob, stated: Iterable[Effects]) -> None:
    """An erase has its own record, and a restore is not a run to undo."""
    if job.needs(Need.SCRUBBING) or job.needs(Need.UNDOING):
        return
    entry, reversible = Run(job.request.run), False
    for effects in stated:
        entry.left |= _marked(effects, *_LEAVING)
        entry.unarchived |= _marked(effects, *_LEAVING) - _marked(effects, Action.ARCHIVED)
        if job.settings.archive and not (effects.removal and effects.removal.unarchived):
            entry.edited |= _marked(effects, *_EDITING)
            entry.slimmed |= _marked(effects, Action.SLIMMED, Action.TRIMMED)
        reversible = reversible or bool(_marked(effects, *REVERSIBLE) or effects.removal)
    killed = job.noted.running
    if reversible and killed and killed["command"] == job.request.command:
        entry.continues = killed["run"]
    if reversible:
        running: Json = {"run": entry.run, "command": job.request.command, "before": job.noted.last_change}
        running["last_message"] = job.read(messages.last_id) if entry.left else None
        job.opened.note_later(running=running, last_change=entry.run)
        _record(
            job,
            Happened.RUN,
            **{key: getattr(entry, key) for key in ("continues", *RUN_LISTS)},
            **_about_its_archives(job),
        )
        job.outcome.intended = entry.left | entry.edited


def displace(job: OpenedJob, ids: set[str]) -> None:
    """Record the sessions that a database restore has archived, before the backup takes their place."""
    if ids:
        _record(job, Happened.RETURNED, displaced=ids, **_about_its_archives(job))


def _about_its_archives(job: OpenedJob) -> Json:
    """The number of the last copy before the run's archives, and the time by which they all expire."""
    of_classes = (each.archive_keep for each in job.settings.retention if each.archive_keep != INHERIT)
    longest = max(math.inf if each is None else each for each in (job.settings.archive_keep, *of_classes))
    return {"newest_copy": job.noted.sequence, "keep_until": job.copy_time + longest if longest < math.inf else None}


def end(job: OpenedJob) -> None:
    outcome, running = job.outcome, job.noted.running

    def done(*actions: Action) -> set[str]:
        return {name for action in actions for name in outcome.ids.get(action, ())}

    restored = done(*_RETURNING, *_EDITING) if job.needs(Need.UNDOING) else set()
    content = {
        "undone": outcome.intended - done(*_LEAVING, *_EDITING),
        "not_left": outcome.intended & done(*_EDITING) - done(*_LEAVING),
    }
    if content["undone"] or (content["not_left"] and outcome.spared):
        _record(job, Happened.AMENDED, **content)
    if restored:
        # A database restore gives no sequence: it may bring an older state, so the archives are still needed.
        _record(
            job, Happened.RETURNED, restored=restored, sequence=None if job.settings.database else job.noted.sequence
        )
    _note_returns(job)
    if not running:
        return
    is_this_run = running["run"] == job.request.run
    if is_this_run and not (any(map(outcome.count, REVERSIBLE)) or outcome.details.orphans_removed):
        job.opened.note_later(last_change=running.get("before"))
    if is_this_run or restored or (running["command"] == job.request.command and not outcome.error):
        job.opened.note_later(running=None)


def _note_returns(job: OpenedJob) -> None:
    """Record the sessions that we removed and that are there again, however they came. Their loss would not be ours."""
    with suppress(db.Error, OSError):
        left = departed(job).ids
        if left and (
            back := job.read(lambda connection: turns.having_messages(connection, sessions.among(connection, left)))
        ):
            _record(job, Happened.RETURNED, restored=back)


def entries(job: OpenedJob) -> list[Run]:
    """Oldest first."""
    found = job.account.runs()
    if killed := _killed(job, found):
        killed.amend(_how_far(job, killed))
    return found


def _killed(job: OpenedJob, found: list[Run]) -> Run | None:
    """The entry of a run that never ended, until a later one has noted how far it got."""
    running = job.noted.running
    unsettled = running and not running.get("settled") and not job.outcome.intended
    return found[-1] if running and unsettled and found and found[-1].run == running["run"] else None


def _how_far(job: OpenedJob, killed: Run) -> Json:
    """The sessions that a killed run meant to remove and did not, even if Hermes has deleted them since.

    One that is gone and in none of its archives may also have been in an archive that is lost. It is `displaced`.
    """
    present: set[str] = set()
    with suppress(db.Error, OSError):
        if job.read(messages.last_id) < ((job.noted.running or {}).get("last_message") or 0):
            return {"not_left": set(killed.left)}  # a wiped or replaced store does not show how far the run got
        present = job.read(lambda connection: sessions.existing(connection, killed.left))
    archived = _archived_by(job.places, killed.run)
    # A run deletes in the order of its archives. Take it to have stopped where that best fits what is gone.
    fits = [0, *accumulate(1 if present.isdisjoint(ids) else -1 for ids in archived)]
    reached = archived[: fits.index(max(fits))]
    to_archive = killed.left - killed.unarchived
    return {
        "not_left": present | to_archive.difference(*reached),
        "displaced": to_archive.difference(present, *archived),
    }


def settle(job: OpenedJob) -> None:
    """Note what a killed run did not get to, before anything else can happen to those sessions."""
    if killed := _killed(job, job.account.runs() if job.noted.running else []):
        job.opened.note_later(running={**(job.noted.running or {}), "settled": True})
        _record(job, Happened.AMENDED, **_how_far(job, killed))


def _archived_by(places: Places, run: str) -> list[list[str]]:
    """The ids of each conversation that the run archived, in the order of writing."""
    found: list[list[str]] = []
    for archive in (each for each in reversed(places.archives()[0]) if each.run == run):
        with suppress(StoreError):  # whoever reads the archive next says that it is damaged
            found += (entry["ids"] for entry in archive.entries() if entry["record"] == RecordKind.CONVERSATION)
    return found


def departed(job: OpenedJob) -> Departed:
    """The sessions that we pruned, merged or erased, and have not restored since."""
    ids: set[str] = set()
    found = entries(job)
    for entry in found:
        ids |= entry.left | entry.erased
        ids -= entry.restored
    return Departed(ids | job.account.erased_ids, all(each.complete for each in found))


def only_in_archives(job: OpenedJob) -> set[str]:
    """The sessions that archives should still hold, since we took them out of the store."""
    return job.account.only_in_archives(entries(job))


def slimmed_into_archives(job: OpenedJob) -> set[str]:
    """The sessions of which archives should still hold a part, since we slimmed or trimmed them."""
    return job.account.slimmed_into_archives(entries(job))
