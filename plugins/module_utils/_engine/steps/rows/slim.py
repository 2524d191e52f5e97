"""Replace bulky cells of kept conversations with markers, after archiving the originals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ...config.options import Settings
from ...model.effects import Effects, Mark, Removal
from ...model.enums import Action, RecordKind
from ...model.errors import LimitReached
from ...model.plain import Json
from ...model.plans import Fate
from ...model.reasons import Reason
from ...rules.retention import slimming
from ...runtime.copies import archiver
from ...runtime.writing.write_context import WriteContext
from ...store.archive.records import Item, Slimmed
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.hermes import spill, transcripts
from ...store.hermes.gateway import holdings
from ...store.hermes.transcripts import Transcript
from ...store.tables import cells, rows
from ..step import Situation, Step


def plan(situation: Situation) -> Iterator[Step]:
    yield Slim(situation.plan.slim, situation.found.snapshot.bulky)


def savings(settings: Settings, connection: Connection, schema: Schema, candidates: Iterable[Fate]) -> Counter[str]:
    """The bytes that slimming would save in each of the candidates' sessions."""
    saved: Counter[str] = Counter()
    for change in (change for fate in candidates for change in _changes(settings, connection, schema, fate)):
        saved[change.session] += sum(map(slimming.size, change.before.values())) - sum(
            map(slimming.size, change.after.values())
        )
    return saved


def _changes(settings: Settings, connection: Connection, schema: Schema, fate: Fate) -> Iterator[Slimmed]:
    threshold, ids = settings.slim_min_size, fate.conversation.ids
    if threshold is None:
        return
    for message in cells.larger_than(connection, schema, ids, slimming.COLUMNS, threshold):
        if after := slimming.replacements(message, threshold):
            yield Slimmed(message["session_id"], message["id"], {name: message[name] for name in after}, after)
    for session, table, key, column, cell in holdings.texts(connection, ids, threshold) if schema.runtime.known else ():
        if slim := slimming.without_copies(cell, threshold):
            yield Slimmed(session, 0, {column: cell}, {column: slim}, table, key)


def _changes_at(site: WriteContext, fate: Fate) -> Iterator[Slimmed]:
    return _changes(site.job.settings, site.writer.connection, site.writer.schema, fate)


@dataclass(frozen=True)
class Slim(Step):
    progress = "slim"
    fates: Sequence[Fate]
    bulky: Mapping[str, int]

    def effects(self) -> Effects:
        def saved(fate: Fate) -> int:
            return sum(self.bulky.get(name, 0) for name in fate.conversation.ids)

        unarchived = max((fate.conversation.last_active for fate in self.fates if not fate.archive), default=0.0)
        return Effects(
            [
                Mark(Action.SLIMMED, [name for name in fate.conversation.ids if name in self.bulky], fate.rule)
                for fate in self.fates
            ],
            removal=Removal(sum(map(saved, self.fates)), unarchived=unarchived),
            archive_bytes=archiver.packed_size(sum(saved(fate) for fate in self.fates if fate.archive)),
        )

    def apply(self, site: WriteContext) -> None:
        fingerprints = _archive(site, [fate for fate in self.fates if fate.archive])
        site.note_spilled(each for fate in self.fates for each in _spilled(site, fate))
        site.owe_space()
        count = 0
        for batch, done in site.in_batches(
            self.fates,
            lambda fate: site.snapshot.size_of(fate.conversation),
            partial(_slim, site, fingerprints),
            partial(_slim_in_slices, site, fingerprints),
        ):
            count += len(batch)
            site.job.progress("slim", count / len(self.fates))
            site.did(Effects(done or (), spared={Reason.MAX_LOCK: len(batch)} if done is None else {}))


def _spilled(site: WriteContext, fate: Fate) -> list[Transcript]:
    """The files that the slimmed cells name. Hermes removes a file that no message names."""
    own = [each for each in archiver.files_of(fate.conversation, site.files) if each.spilled]
    changes = _changes_at(site, fate) if own else ()
    named = {name for change in changes for cell in change.before.values() for name in spill.named_in(cell)}
    return [each for each in own if each.name in named]


def _as_row(change: Slimmed) -> rows.Row:
    return rows.Row("cells", (), (change.message, *change.before.values()))


def _archive(site: WriteContext, fates: list[Fate]) -> dict[str, int]:
    job = site.job
    fingerprints = {fate.conversation.id: rows.Fingerprint() for fate in fates}

    def originals(fate: Fate, files: list[Transcript]) -> Iterator[Item]:
        for change in _changes_at(site, fate):
            fingerprints[fate.conversation.id].add(_as_row(change))
            yield change
        for file in files:
            yield from transcripts.read(job.store, file)

    def describe(fate: Fate, files: list[Transcript]) -> Json:
        return {
            **archiver.entry(job, RecordKind.CELLS, fate.conversation, fate.rule, fate.archive_keep),
            "files": files,
        }

    if fates:
        with archiver.new_archive(job, site.writer.schema, (fate.archive_keep for fate in fates)) as output:
            for fate in fates:
                files = _spilled(site, fate)
                output.add(originals(fate, files), partial(describe, fate, files))
    return {name: each.value for name, each in fingerprints.items()}


def _slim(site: WriteContext, fingerprints: Mapping[str, int], connection: Connection, batch: list[Fate]) -> list[Mark]:
    fit, marks = site.unchanged(connection, [fate.conversation for fate in batch]), []
    for fate in (each for each in batch if each.conversation.id in fit):
        if (
            not fate.archive
            or fingerprints[fate.conversation.id] == rows.Fingerprint(map(_as_row, _changes_at(site, fate))).value
        ):
            # The originals are not kept in memory: the transaction already guarantees that they are unchanged.
            changes = [change._replace(before={}) for change in _changes_at(site, fate)]
            done = {
                change.session
                for change in changes
                if cells.swap(connection, site.writer.schema, change, {}, change.after)
            }
            marks.append(Mark(Action.SLIMMED, sorted(done), fate.rule))
    return marks


def _slim_in_slices(site: WriteContext, fingerprints: Mapping[str, int], batch: list[Fate]) -> list[Mark]:
    """Each cell stands alone, so a conversation that wakes is simply left as far as it got."""
    (fate,), whole, pending = batch, rows.Fingerprint(), []
    for change in _changes_at(site, fate):
        whole.add(_as_row(change))
        pending.append(
            (
                change._replace(before={}),
                rows.Fingerprint([_as_row(change)]).value,
                sum(map(slimming.size, change.before.values())),
            )
        )
    if fate.archive and whole.value != fingerprints[fate.conversation.id]:
        return []
    swapped: list[str] = []
    done: set[str] = set()

    def work(connection: Connection, part: list[tuple[Slimmed, int, int]]) -> None:
        swapped.clear()
        for change, archived, _size in part if site.unchanged(connection, [fate.conversation]) else ():
            now = rows.Fingerprint([_as_row(change._replace(before=cells.current(connection, change)))]).value
            if now == archived and cells.swap(connection, site.writer.schema, change, {}, change.after):
                swapped.append(change.session)

    try:
        for _count in site.in_slices(pending, lambda each: each[2], work):
            done.update(swapped)
    except LimitReached:
        site.did(Effects([Mark(Action.SLIMMED, sorted(done), fate.rule)]))
        raise
    return [Mark(Action.SLIMMED, sorted(done), fate.rule)]
