"""Archive the originals of merges, then in one transaction delete them and insert their merged session."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ...model.effects import Effects, Mark
from ...model.enums import Action, RecordKind
from ...model.plain import Json
from ...model.plans import Merge
from ...model.reasons import Reason
from ...model.results import Counts
from ...model.sessions import Conversation
from ...rules.text import digests
from ...rules.text.digests import Said
from ...runtime.copies import archiver
from ...runtime.writing import retirement
from ...runtime.writing.retirement import Retirement
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.hermes.gateway import adoption, markers
from ...store.tables import insertion, messages, sessions
from ..step import Situation, Step


def plan(situation: Situation) -> Iterator[Step]:
    merges, found = situation.plan.merge, situation.found
    added = situation.job.read(lambda connection: sum(len(_turns(each, connection, found.schema)) for each in merges))
    going = retirement.expected(
        Action.MERGED, [fate for each in merges for fate in each.fates], found.snapshot, situation.files
    )
    coming = _created(merges, added)
    yield MergeSessions(
        merges, going._replace(marks=[*going.marks, *coming.marks], counts=going.counts.plus(coming.counts))
    )


def _turns(merge: Merge, connection: Connection, schema: Schema) -> list[Said]:
    return digests.merged(
        merge.originals, merge.summary, merge.foreign_turns or messages.turns_of(connection, schema, merge.newest.ids)
    )


def _created(merges: Sequence[Merge], turns: int) -> Effects:
    return Effects([Mark(Action.CREATED, [each.session.id for each in merges])], counts=Counts(len(merges), turns))


@dataclass(frozen=True)
class MergeSessions(Step):
    merges: Sequence[Merge]
    stated: Effects

    def effects(self) -> Effects:
        return self.stated

    def apply(self, site: WriteContext) -> None:
        fates = [fate for each in self.merges for fate in each.fates]
        going = Retirement(site, Action.MERGED, len(fates) or 1)
        going.archive(fates)
        self._record(site)
        site.owe_space()
        for batch, done in site.in_batches(
            self.merges, lambda merge: sum(map(going.weigh, merge.fates)) + 1, partial(_merge, going)
        ):
            for merge in batch:
                if done and merge.session.id in done:
                    _committed(going, merge, done[merge.session.id])
                else:
                    site.did(
                        Effects(spared={Reason.MAX_LOCK if done is None else Reason.CHANGED: len(merge.originals)})
                    )
        going.forget_files()

    def _record(self, site: WriteContext) -> None:
        """So that an undo knows which sessions this run made."""
        job, keep = site.job, site.job.settings.archive_keep

        def describe(merge: Merge) -> Json:
            made = Conversation((merge.session._replace(title=None),))
            return {**archiver.entry(job, RecordKind.CREATED, made, "compact", keep), "originals": merge.originals}

        with archiver.new_archive(job, site.writer.schema, [keep]) as output:
            for merge in self.merges:
                output.add((), partial(describe, merge))


def _merge(going: Retirement, connection: Connection, batch: list[Merge]) -> dict[str, int]:
    """Returns the number of messages of each session that was made."""
    schema, done = going.site.writer.schema, {}
    for merge in batch:
        if len(going.removable(connection, merge.fates)) == len(merge.fates):
            turns = _turns(merge, connection, schema)
            going.remove(connection, merge.fates)
            _insert(connection, schema, merge, turns)
            done[merge.session.id] = len(turns)
    return done


def _committed(going: Retirement, merge: Merge, turns: int) -> None:
    going.committed(merge.fates, merge.fates)
    going.site.did(_created([merge], turns))
    foreign = {name for name in merge.originals if name not in going.site.snapshot.sessions}
    going.job.opened.note(imported=going.job.noted.imported | foreign)


def _insert(connection: Connection, schema: Schema, merge: Merge, turns: list[Said]) -> None:
    session = merge.session
    title = insertion.free_title(connection, session.title, set(), "merged")
    config: Json = {"_merged_from": merge.originals}
    cells = {**sessions.to_row(session._replace(title=title, title_source="user")), "message_count": len(turns)}
    if schema.runtime.present:
        cells = adoption.unowned(cells)
        config["_merged_for"] = {name: getattr(session, name) for name in sessions.MERGED_FOR if getattr(session, name)}
    if schema.runtime.known:
        markers.revive(connection, [session.id])
    cells["model_config"] = json.dumps(config)
    insertion.insert_row(
        connection, "sessions", {name: cell for name, cell in cells.items() if name in schema.columns["sessions"]}
    )
    for role, text in turns:
        insertion.insert_row(
            connection,
            "messages",
            {"session_id": session.id, "role": role, "content": text, "timestamp": session.last_active},
        )
