"""Archive and remove the surplus copies of turns that in-place compaction has left."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ...model.effects import Effects, Mark, Removal
from ...model.enums import Action, RecordKind
from ...model.plans import Trim
from ...model.results import Counts
from ...model.units import MIB, some
from ...rules.retention.protection import claim_on
from ...runtime import compacted
from ...runtime.copies import archiver
from ...runtime.writing.write_context import WriteContext, portions
from ...store.db.connection import Connection
from ...store.hermes import surplus
from ...store.tables import rows, sessions
from ..step import Situation, Step

_SLICE_BYTES = MIB // 4  # one record, and the least that a transaction takes
_ROW_WEIGHT = 500


def plan(situation: Situation) -> Iterator[Step]:
    yield TrimCopies(situation.plan.trim)


def _size(trim: Trim) -> int:
    return sum(each.size for each in trim.copies)


@dataclass(frozen=True)
class TrimCopies(Step):
    progress = "trim"
    trims: Sequence[Trim]

    def effects(self) -> Effects:
        unarchived = (each.fate.conversation.last_active for each in self.trims if not each.fate.archive)
        return _of(self.trims)._replace(
            removal=Removal(sum(map(_size, self.trims)), unarchived=max(unarchived, default=0.0)),
            archive_bytes=archiver.packed_size(sum(_size(each) for each in self.trims if each.fate.archive)),
        )

    def apply(self, site: WriteContext) -> None:
        slices = [
            trim._replace(copies=part)
            for trim in self.trims
            for part in portions(trim.copies, lambda each: each.size + _ROW_WEIGHT, _SLICE_BYTES)
        ]
        work = partial(_remove, site, _archive(site, [each for each in slices if each.fate.archive]))
        site.owe_space()
        removed: list[Trim] = []
        try:
            for _batch, done in site.in_batches(
                slices, lambda each: _size(each) + _ROW_WEIGHT * len(each.copies), work
            ):
                removed += done or []
                site.job.progress("trim", len(removed) / len(slices))
        finally:
            site.did(_of(removed))
        gone = {each.copies[0].id for each in removed}
        if left := sorted({each.session for each in slices if each.copies[0].id not in gone}):
            site.job.warn(
                f"some compacted copies in {some(left)} stay until a later run, as Hermes is using the store."
            )


def _of(trims: Sequence[Trim]) -> Effects:
    rules = {each.session: each.fate.rule for each in trims}
    return Effects(
        [Mark(Action.TRIMMED, [session], rule) for session, rule in rules.items()],
        counts=Counts(0, -sum(len(each.copies) for each in trims)),
    )


def _archive(site: WriteContext, slices: Sequence[Trim]) -> dict[int, int]:
    """Returns the fingerprint of each slice, by its first id."""
    job, writer, fingerprints = site.job, site.writer, {}
    if slices:
        with archiver.new_archive(job, writer.schema, (each.fate.archive_keep for each in slices)) as output:
            for fate, _session, copies in slices:
                read = list(surplus.read(writer.connection, writer.schema, copies))
                fingerprints[copies[0].id] = rows.Fingerprint(read).value
                output.add(
                    read,
                    partial(archiver.entry, job, RecordKind.SURPLUS, fate.conversation, fate.rule, fate.archive_keep),
                )
    return fingerprints


def _remove(
    site: WriteContext, fingerprints: Mapping[int, int], connection: Connection, batch: list[Trim]
) -> list[Trim]:
    schema, done = site.writer.schema, []
    guards = compacted.claims(site.job, connection, schema)
    fresh = sessions.read_some(connection, schema, {name for each in batch for name in each.fate.conversation.ids})
    for trim in batch:
        fate, copies = trim.fate, trim.copies
        members = tuple(fresh[name] for name in fate.conversation.ids if name in fresh)
        if claim_on(fate.conversation._replace(members=members), guards):
            continue
        archived = fingerprints.get(copies[0].id)
        if fate.archive and archived != rows.Fingerprint(surplus.read(connection, schema, copies)).value:
            continue
        if surplus.still_surplus(connection, schema, copies):
            surplus.remove(connection, schema, copies)
            done.append(trim)
    return done
