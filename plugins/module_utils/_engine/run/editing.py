"""Steps that change a session's own row: closing, hiding, unhiding and retitling."""

from __future__ import annotations

import sqlite3
from functools import partial

from ..model import Conversation, Edit, Plan
from ..store import rows
from . import archiving
from .worksite import Worksite

Change = tuple[Conversation, list[Edit]]
_ROW_BYTES = 4000  # what an edit weighs in a batch


def groups(plan: Plan) -> list[tuple[str, str, list[Change]]]:
    """The action, the rule behind it, and its changes."""
    return [
        ("closed", "zombie_after", plan.close),
        ("hidden", "hide", plan.hide),
        ("unhidden", "unhide", plan.unhide),
        ("retitled", "retitle", plan.retitle),
    ]


def apply(site: Worksite, plan: Plan, actions: tuple[str, ...]) -> None:
    for action, rule, changes in groups(plan):
        if changes and action in actions:
            _apply(site, action, rule, changes)


def _apply(site: Worksite, action: str, rule: str, changes: list[Change]) -> None:
    job = site.job
    job.progress(action)
    if job.settings.archive:
        keep = job.settings.archive_keep
        with archiving.new_archive(job, site.writer.schema, [keep]) as output:
            for conversation, edits in changes:
                # Without titles: the record may outlive a conversation whose class allows no archive.
                bare = conversation._replace(members=tuple(member._replace(title=None) for member in conversation.members))
                output.add(edits, partial(archiving.entry, job, "edits", bare, rule, keep))
    ids = [edit.session for _conversation, edits in changes for edit in edits]
    if action == "hidden" and job.request.command == "maintain":
        job.ledger.add("hidden", *ids)
    elif action == "unhidden":
        job.ledger.discard("hidden", *ids)

    def work(connection: sqlite3.Connection, batch: list[Change]) -> list[str]:
        conversations = [conversation for conversation, _edits in batch]
        fit = {each.id for each in conversations} if action == "unhidden" else site.unchanged(connection, conversations)
        return [edit.session for conversation, edits in batch if conversation.id in fit for edit in edits if rows.edit(connection, edit)]

    for _batch, done in site.in_batches(changes, lambda change: _ROW_BYTES * len(change[1]), work):
        job.outcome.note(action, done or (), rule)
        job.progress(action, len(job.outcome.ids[action]) / len(ids))
