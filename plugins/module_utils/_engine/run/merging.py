"""Apply merges: archive the originals, then in one transaction delete them and insert their merged session."""

from __future__ import annotations

import json
import sqlite3
from collections import deque
from collections.abc import Iterable
from functools import partial

from ..model import Conversation, Json, Merge
from ..rules.digests import Turn
from ..store import insertion, sessions
from ..store.gateway import adoption, markers
from ..store.schema import Schema
from . import archiving, inventory, reclaiming
from .deleting import Deleter
from .job import Job
from .worksite import Worksite

_LATEST_TURNS = 6


def messages_of(merge: Merge, connection: sqlite3.Connection, schema: Schema) -> list[Turn]:
    """The summary and the latest turns. Roles alternate, as providers require."""
    turns = merge.foreign_turns or inventory.turns_of(connection, merge.newest, schema.columns["messages"])
    intro = f"This session merges earlier ones about the same task: {', '.join(merge.originals)}.\n\n{merge.summary}".strip()
    return _alternating(
        [("user", intro), ("assistant", "Noted. The latest turns follow word for word."), *_from_a_request(deque(turns, _LATEST_TURNS))]
    )


def _from_a_request(turns: Iterable[Turn]) -> list[Turn]:
    listed = list(turns)
    return listed[next((at for at, turn in enumerate(listed) if turn[0] == "user"), 0) :]


def _alternating(turns: list[Turn]) -> list[Turn]:
    joined: list[Turn] = []
    for role, text in turns:
        if joined and joined[-1][0] == role:
            joined[-1] = (role, f"{joined[-1][1]}\n\n{text}")
        else:
            joined.append((role, text))
    return joined


def forecast(job: Job, schema: Schema, merges: list[Merge]) -> None:
    outcome = job.outcome
    added = job.read(lambda connection: sum(len(messages_of(each, connection, schema)) for each in merges))
    going = [fate.conversation for each in merges for fate in each.fates]
    for action in ("archived", "merged"):
        outcome.note(action, (name for each in going for name in each.ids), "compact" if action == "merged" else None)
    outcome.note("created", (each.session.id for each in merges))
    outcome.sessions = (outcome.sessions or 0) + len(merges) - sum(len(each.members) for each in going)
    outcome.messages = (outcome.messages or 0) + added - sum(each.total("messages") for each in going)


def apply(site: Worksite, merges: list[Merge]) -> None:
    job, writer = site.job, site.writer
    deleter = Deleter(site, sum(len(each.fates) for each in merges) or 1, action="merged")
    deleter.archive([fate for each in merges for fate in each.fates])
    _record(site, merges)
    reclaiming.note_pending(site)

    def work(connection: sqlite3.Connection, batch: list[Merge]) -> list[tuple[Merge, int]]:
        done = []
        for merge in batch:
            if len(deleter.removable(connection, merge.fates)) == len(merge.fates):
                turns = messages_of(merge, connection, writer.schema)
                deleter.remove(connection, merge.fates)
                _insert(connection, writer.schema, merge, turns)
                done.append((merge, len(turns)))
        return done

    for batch, done in site.in_batches(merges, lambda merge: sum(map(deleter.weigh, merge.fates)) + 1, work):
        applied = {merge.session.id for merge, _count in done or ()}
        for merge in batch:
            if merge.session.id not in applied:
                job.outcome.spared["max_lock" if done is None else "changed"] += len(merge.originals)
        for merge, count in done or ():
            deleter.committed(merge.fates, {fate.conversation.id for fate in merge.fates})
            job.outcome.note("created", [merge.session.id])
            job.ledger.add("imported", *(name for name in merge.originals if name not in site.snapshot.sessions))
            site.removed["sessions"] -= 1
            site.removed["messages"] -= count
    job.ledger.update(pending_files=None)


def _record(site: Worksite, merges: list[Merge]) -> None:
    """So that an undo knows which sessions this run made."""
    job, keep = site.job, site.job.settings.archive_keep

    def describe(merge: Merge) -> Json:
        return {
            **archiving.entry(job, "created", Conversation((merge.session._replace(title=None),)), "compact", keep),
            "originals": merge.originals,
        }

    with archiving.new_archive(job, site.writer.schema, [keep]) as output:
        for merge in merges:
            output.add((), partial(describe, merge))


def _insert(connection: sqlite3.Connection, schema: Schema, merge: Merge, turns: list[Turn]) -> None:
    session = merge.session
    config: Json = {"_merged_from": merge.originals}
    cells = {
        **sessions.to_row(session._replace(title=insertion.free_title(connection, session.title, set(), "merged"), title_source="user")),
        "message_count": len(turns),
    }
    if schema.runtime.present:
        cells = adoption.unowned(cells)
        config["_merged_for"] = {name: getattr(session, name) for name in sessions.MERGED_FOR if getattr(session, name)}
    if schema.runtime.known:
        markers.revive(connection, [session.id])
    cells["model_config"] = json.dumps(config)
    insertion.insert_row(connection, "sessions", {name: cell for name, cell in cells.items() if name in schema.columns["sessions"]})
    messages = ({"session_id": session.id, "role": role, "content": text, "timestamp": session.last_active} for role, text in turns)
    for message in messages:
        insertion.insert_row(connection, "messages", message)
