"""Every session that a run set out to remove or change, recorded before its first write and with no limit on their
number.

So a killed run can be undone, an undo knows what it owes, and a restore can tell what was lost from what we removed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ...config.needs import Need
from ...model.effects import Effects
from ...model.enums import REVERSIBLE, Action, RecordKind
from ...model.plain import Json
from ...store.db import connection as db
from ...store.db import sessions
from ...store.notes import erasures, maintenance
from ..job import Job

_LEAVING = (Action.PRUNED, Action.MERGED)
_EDITING = (Action.CLOSED, Action.HIDDEN, Action.UNHIDDEN, Action.SLIMMED, Action.TRIMMED, Action.RETITLED)
_RETURNING = (Action.RESTORED, Action.REOPENED, Action.UNSLIMMED, Action.UNTRIMMED)
_UNLISTED = ""  # among an entry's expired ids: there were more
_LISTS = ("left", "unarchived", "edited", "expired", "erased", "restored")


@dataclass
class Entry:
    run: str
    continues: str | None = None  # the killed run whose work this one took up
    left: set[str] = field(default_factory=set)
    unarchived: set[str] = field(default_factory=set)  # of those
    edited: set[str] = field(default_factory=set)  # with a record that reverses it
    expired: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    restored: set[str] = field(default_factory=set)
    complete: bool = True  # false where release 1.0.0 recorded only some of the ids


class Departed(NamedTuple):
    ids: set[str]
    complete: bool


def _marked(effects: Effects, *actions: Action) -> set[str]:
    return {name for mark in effects.marks if mark.action in actions for name in mark.ids}


def _append(job: Job, content: Json) -> None:
    lists = {key: sorted(value) if isinstance(value, set) else value for key, value in content.items() if value}
    maintenance.append(job.store, maintenance.JOURNAL, {"run": job.request.run, **lists}, durable=True)


def begin(job: Job, stated: Iterable[Effects]) -> None:
    """An erase has its own record, and a restore is not a run to undo."""
    if job.needs(Need.SCRUBBING) or job.needs(Need.UNDOING):
        return
    entry, reversible = Entry(job.request.run), False
    for effects in stated:
        entry.left |= _marked(effects, *_LEAVING)
        entry.unarchived |= _marked(effects, *_LEAVING) - _marked(effects, Action.ARCHIVED)
        entry.expired |= _marked(effects, Action.EXPIRED)
        if job.settings.archive and not (effects.removal and effects.removal.unarchived):
            entry.edited |= _marked(effects, *_EDITING)
        reversible = reversible or bool(_marked(effects, *REVERSIBLE) or effects.removal)
    killed = job.memory.running
    if reversible and killed and killed["command"] == job.request.command:
        entry.continues = killed["run"]
    if reversible or entry.expired:
        _append(job, {key: getattr(entry, key) for key in ("continues", *_LISTS)})
        job.intended = entry.left | entry.edited
    if reversible:
        with job.remembering() as memory:
            memory.running = {"run": entry.run, "command": job.request.command, "before": memory.last_change}
            memory.last_change = entry.run


def end(job: Job) -> None:
    outcome, memory = job.outcome, job.memory

    def done(*actions: Action) -> set[str]:
        return {name for action in actions for name in outcome.ids.get(action, ())}

    restored = done(*_RETURNING, *_EDITING) if job.needs(Need.UNDOING) else set()
    content = {
        "undone": job.intended - done(*_LEAVING, *_EDITING),
        "not_left": job.intended & done(*_EDITING) - done(*_LEAVING),
    }
    if content["undone"] or (content["not_left"] and outcome.spared) or restored or done(Action.ERASED):
        _append(job, {"amends": bool(job.intended), **content, "restored": restored, "erased": done(Action.ERASED)})
    changed_rows = any(map(outcome.count, REVERSIBLE)) or outcome.details.orphans_removed
    running = memory.running
    if running and running["run"] == job.request.run and not changed_rows:
        memory.last_change = running["before"]
    if running and (
        running["run"] == job.request.run
        or restored
        or (running["command"] == job.request.command and not outcome.error)
    ):
        memory.running = None


def _as_written(job: Job) -> list[Entry]:
    if job.is_clone:
        return []
    found = list(_of_older_releases(job))
    for line in maintenance.lines(maintenance.path(job.store, maintenance.JOURNAL)):
        if line.get("cloned"):  # all before is its source's
            found.clear()
        elif line.get("amends") and found:
            found[-1].left -= {*line.get("undone", ()), *line.get("not_left", ())}
            found[-1].unarchived &= found[-1].left
            found[-1].edited -= set(line.get("undone", ()))
        else:
            lists: Json = {key: set(line.get(key, ())) for key in _LISTS}
            found.append(Entry(str(line.get("run")), line.get("continues"), **lists))
    return found


def entries(job: Job) -> list[Entry]:
    """Oldest first."""
    found = _as_written(job)
    if killed := _killed(job, found):
        killed.left -= _not_removed(job, killed)
        killed.unarchived &= killed.left
    return found


def _killed(job: Job, found: list[Entry]) -> Entry | None:
    """The entry of a run that never ended, until a later one has noted how far it got."""
    running = job.memory.running
    unsettled = running and not running.get("settled") and not job.intended
    return found[-1] if running and unsettled and found and found[-1].run == running["run"] else None


def _not_removed(job: Job, killed: Entry) -> set[str]:
    """Nothing is deleted before it is archived, so what is in no archive of the run did not go by it."""
    present: set[str] = set()
    with suppress(db.Error, OSError):
        present = job.read(lambda connection: sessions.existing(connection, killed.left))
    return present | (killed.left - killed.unarchived - _archived_by(job, killed.run))


def settle(job: Job) -> None:
    """Note what a killed run did not get to, before anything else can happen to those sessions."""
    if killed := _killed(job, _as_written(job) if job.memory.running else []):
        _append(job, {"run": killed.run, "amends": True, "not_left": _not_removed(job, killed)})
        with job.remembering() as memory:
            memory.running = {**(memory.running or {}), "settled": True}


def _of_older_releases(job: Job) -> Iterator[Entry]:
    """Their history has at most id_limit ids for an action. The rest are in the run's archives, while those last."""
    for line in maintenance.lines(maintenance.path(job.store, maintenance.HISTORY)):
        if line.get("journaled"):
            continue
        ids, entry = line.get("ids", {}), Entry(str(line.get("run")))
        entry.expired, entry.erased, entry.restored = (
            set(ids.get(key, ())) for key in ("expired", "erased", "restored")
        )
        removed = 0 if line.get("command") == "restore" else sum(line.get(action, 0) for action in _LEAVING)
        entry.left = {name for action in _LEAVING for name in ids.get(action, ())} if removed else set()
        if len(entry.left) < removed:
            entry.left |= _archived_by(job, entry.run)
        elif line.get("archived", 0) == len(ids.get("archived", ())):
            entry.unarchived = entry.left - set(ids.get("archived", ()))
        entry.complete = len(entry.left) >= removed and len(entry.erased) >= line.get("erased", 0)
        if len(entry.expired) < line.get("expired", 0):
            entry.expired.add(_UNLISTED)
        yield entry


def _archived_by(job: Job, run: str) -> set[str]:
    from .catalog import Catalog

    catalog = Catalog(job)
    catalog.archives = [each for each in catalog.archives if each.run == run]
    return {name for each in catalog if each.entry["record"] == RecordKind.CONVERSATION for name in each.entry["ids"]}


def departed(job: Job) -> Departed:
    """The sessions that we pruned, merged or erased, and have not restored since."""
    ids: set[str] = set()
    found = entries(job)
    for entry in found:
        ids |= entry.left | entry.erased
        ids -= entry.restored
    return Departed(ids | erasures.read(job.store).times.keys(), all(each.complete for each in found))


def only_in_archives(job: Job) -> set[str]:
    """The sessions that archives should still hold, since we took them out of the store."""
    ids: set[str] = set()
    for entry in entries(job):
        ids = (
            set()
            if _UNLISTED in entry.expired
            else ids - entry.expired - entry.erased - entry.restored - entry.unarchived
        )
        ids |= entry.left - entry.unarchived
    return ids - erasures.read(job.store).times.keys()
