"""Build the database that takes a damaged one's place: its own rows, and from copies those that it lost."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from ...model.effects import Effects
from ...model.enums import WHOLE_RECORDS
from ...model.errors import EngineError, StoreError
from ...model.health import Harm, Mend, Repair
from ...model.results import Counts, Details
from ...model.storage import Store
from ...model.units import some
from ...rules.retention import conversations
from ...runtime.copies import catalog, journal
from ...runtime.copies.archived import Archived, Listed
from ...runtime.health.examination import Examined
from ...runtime.health.remedies import repair_command
from ...runtime.job import OpenedJob
from ...steps.restore import unslim
from ...steps.restore.wanted import Wanted
from ...store.backup import snapshot
from ...store.copies.kept import Contents, Kept
from ...store.db import connection as db
from ...store.db import search
from ...store.health import diagnosis, image, mending, templates
from ...store.health.definitions import Entry
from ...store.health.rebuilding import Salvager
from ...store.tables import rows
from ...store.tables.rows import Row
from ..restore import from_archives


class Built(NamedTuple):
    path: str
    counts: Counts
    restored: list[str]  # placeholders, which get the grace of a restore
    stated: Effects
    lost: dict[str, int | None]


def build(job: OpenedJob, examined: Examined) -> Built:
    job.progress("salvage")
    path, faults = examined.copy + ".new", examined.found.faults
    with image.opened(examined.copy) as (file, header), db.scratch(path) as target:
        rebuild = Salvager(file, header, target, partial(_template, job, os.path.dirname(path)))
        rebuild.take_rows()
        loses = bool(rebuild.hurt or +rebuild.unplaced) or any(each.harm.loses_rows for each in faults)
        if loses and not job.settings.salvage:
            raise StoreError(
                "a new file would not have every row, so nothing was changed",
                f"Salvage the rest with: {repair_command(job, salvage=True)}",
            )
        stated, lost = (
            _fill(job, rebuild) if loses else (Effects(details=Details(repairs=[Repair(Mend.REWRITE, "state.db")])), {})
        )
        search.load_tokenizer(target, job.store, also=[each.sql or "" for each in rebuild.listed])
        rebuild.finish({each.name for each in faults if each.harm is Harm.TRIGGER})
        counts = rows.counts(target)
    _require_sound(job.store, path)
    return Built(
        path, counts, (stated.details and stated.details.placeholders) or [], stated._replace(changed=True), lost
    )


def _require_sound(store: Store, path: str) -> None:
    faults = diagnosis.of(path, store).faults
    broken = [Repair(Mend.TRIGGER, each.name) for each in faults if each.harm is Harm.TRIGGER]
    if faults and not (broken and mending.rehearsed(path, broken, store)):
        raise StoreError(
            f"the new file is not sound either ({faults[0].name}: {faults[0].detail}), so nothing was changed",
            "Please report this",
        )


def _template(job: OpenedJob, folder: str) -> list[Entry]:
    for backup in job.places.backups():
        with suppress(EngineError, db.Error, OSError), snapshot.unpacked(backup.path, folder) as plain:
            return templates.of_database(plain)
    for path in (each.path for each in catalog.besides_archives(job) if each.kind == "snapshot"):
        with suppress(EngineError, db.Error, OSError):
            return templates.of_database(path)
    return templates.from_hermes(folder)


@contextmanager
def _opened(record: Listed) -> Iterator[Contents]:
    def read(ids: list[str]) -> Iterator[Row]:
        whole = set(ids) == set(record.entry["ids"])  # or some of it was erased
        return record.archive.rows(record.entry) if whole else iter(())

    yield Contents({each.id: each for each in record.conversation.members}, read)


def _batches(contents: Contents, ids: list[str], slimmed: Wanted) -> Iterator[Iterable[Row]]:
    """A copy's rows of these sessions, with the slimmed text put back from the archives.

    The store may have had that text again by the time it was damaged.
    """
    waiting = dict.fromkeys(ids)
    for each in conversations.group(contents.sessions) if slimmed.originals else ():
        members = [name for name in each.ids if name in waiting]
        if not slimmed.originals.keys().isdisjoint(members):
            with suppress(StoreError):  # a damaged archive must not cost the rows themselves
                yield list(unslim.overlaid(contents.read(members), members, slimmed))
                for name in members:
                    del waiting[name]
    rest = [*waiting]
    yield from (contents.read(rest[at : at + 200]) for at in range(0, len(rest), 200))


def _removed(job: OpenedJob, rebuild: Salvager) -> set[str]:
    """The sessions that we removed, unless the file shows them in use again. The log may not know of that yet."""
    began = {name: moment if isinstance(moment, (int, float)) else None for name, moment in rebuild.in_use.items()}
    return {name for name in journal.departed(job).ids if name not in began or job.erasures.covers(name, began[name])}


def _fill(job: OpenedJob, rebuild: Salvager) -> tuple[Effects, dict[str, int | None]]:
    removed, erased, slimmed = _removed(job, rebuild), job.erasures, Wanted()
    from_archives.add_originals(job.places.archives()[0], job.account.ever_slimmed, slimmed)

    def take(contents: Contents) -> list[Counter[str]]:
        out = erased.kept_out_of(contents.sessions)
        wanted = [
            name for name in contents.sessions if name not in out and (name not in removed or name in erased.times)
        ]
        return [rebuild.offer(each) for each in _batches(contents, wanted, slimmed)]

    def is_lacking() -> bool:
        return any(rebuild.lacking(table) != 0 for table in rebuild.hurt)

    filled = {}
    for kept in catalog.besides_archives(job):
        if is_lacking() and (taken := sum(catalog.look_into(job, kept, take), Counter())):
            filled[kept.path] = dict(taken)
    for record in Archived(job) if is_lacking() else ():  # of conversations that came back, or that are held
        if record.entry["record"] in WHOLE_RECORDS and removed.isdisjoint(record.entry["ids"]):
            kept = Kept("archive", record.archive.path, partial(_opened, record))
            if taken := sum(catalog.look_into(job, kept, take), Counter()):
                filled[kept.path] = dict(taken + Counter(filled.get(kept.path)))
    lost: dict[str, int | None] = {
        "sessions": 0,
        "messages": 0,
        **{table.entry.name: rebuild.lacking(table) for table in rebuild.hurt},
    }
    placeholders = rebuild.tie_loose_ends(removed, "cli" if "session_admissions" in rebuild.tables else "recovered")
    for name, count in (+rebuild.unplaced).items():
        lost[name] = (lost.get(name) or 0) + count
    gone = [
        f"{'an unknown number' if count is None else count} of {name}" for name, count in lost.items() if count != 0
    ]
    warnings = [f"these rows are lost, and no copy has them: {', '.join(gone)}."] * bool(gone)
    warnings += [f"the sessions {some(placeholders)} have their messages, but lost their title and settings."] * bool(
        placeholders
    )
    details = Details(repairs=[Repair(Mend.SALVAGE, "state.db")], filled_from=filled, placeholders=placeholders)
    return Effects(details=details, warnings=warnings), lost
