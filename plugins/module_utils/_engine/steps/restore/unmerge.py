"""Undoing a merge also removes the merged session, unless somebody has carried on in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.effects import Effects, Mark, leaving
from ...model.enums import Action
from ...model.sessions import Conversation, Session, Snapshot
from ...model.units import some
from ...rules.retention import protection
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.db.connection import Connection
from ...store.db.schema import Schema
from ...store.tables import rows, sessions
from ..step import Step
from .wanted import Wanted


def removable(job: Job, connection: Connection, schema: Schema, wanted: Wanted) -> list[Session]:
    created = wanted.created
    if not created:
        return []
    current, guards = sessions.read_some(connection, schema, created), job.guards.read(connection, schema)
    snapshot = Snapshot(job.store.profile, current, guards, sessions.missing_fields(schema))
    held = {each.conversation.id for each in protection.standings(snapshot, job.settings, job.now) if each.hold}
    parents = set(sessions.children_of(connection, current).values())
    # Sessions of other harnesses never left their own files.
    needed = {
        name
        for each in current.values()
        for name in each.merged_from
        if not name.startswith(("claude_code:", "opencode:"))
    }
    lacking = needed.difference(sessions.read_some(connection, schema, needed), *(copy.ids for copy in wanted.copies))
    unused = [
        each
        for name, each in current.items()
        if (each.last_active, each.end_reason) == (created[name].last_active, created[name].end_reason)
        and name not in held | parents
        and lacking.isdisjoint(each.merged_from)
        and not protection.claim_on(Conversation((each,)), guards)
    ]
    if len(unused) < len(current):
        job.warn(
            f"the merged sessions {some(sorted(current.keys() - {each.id for each in unused}))} stay: "
            "they have been used since, or their originals cannot come back."
        )
    return unused


def _effects_of(removed: Sequence[Session]) -> Effects:
    return Effects(
        [Mark(Action.PRUNED, [each.id for each in removed])], counts=leaving(Conversation((each,)) for each in removed)
    )


@dataclass(frozen=True)
class Unmerge(Step):
    wanted: Wanted
    unused: Sequence[Session]

    def effects(self) -> Effects:
        return _effects_of(self.unused)

    def apply(self, site: WriteContext) -> None:
        job, writer = site.job, site.writer
        with writer.transaction() as connection:
            removed = removable(job, connection, writer.schema, self.wanted)
            rows.delete(connection, writer.schema, [each.id for each in removed])
        site.did(_effects_of(removed))
        if removed:
            site.owe_space()
            originals = (each.merged_from for each in removed)
            job.opened.note(imported=job.noted.imported.difference(*originals), apart=None)
