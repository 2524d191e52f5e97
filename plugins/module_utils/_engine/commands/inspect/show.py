"""Read a conversation from the store or from any copy, by its id or the start of that."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from ...model.enums import WHOLE_RECORDS
from ...model.errors import EngineError
from ...model.facts import Info
from ...model.plain import Json
from ...model.sessions import Conversation
from ...model.text import content
from ...model.units import iso, plausible
from ...rules.retention import conversations
from ...runtime.copies import catalog
from ...runtime.copies.archived import Archived
from ...runtime.health import remedies
from ...runtime.job import OpenedJob
from ...store.archive.records import Item
from ...store.copies import databases
from ...store.copies.kept import Contents
from ...store.db import connection as db
from ...store.system.failures import explain
from ...store.tables.rows import Row
from .info import describe

_MOST = 10


def show(job: OpenedJob) -> None:
    """Lists those that fit. Each has its `turns` if text is wanted. Other copies are opened only if none does."""
    (prefix,), found, erased = job.settings.ids, dict[str, Json](), job.erasures

    def take(conversation: Conversation, where: str, read: Callable[[], Iterable[Item]]) -> None:
        fitting = [name for name in conversation.ids if name.startswith(prefix)]
        is_new = fitting and conversation.id not in found and (len(found) < _MOST or prefix in fitting)
        if is_new and (where == "the store" or not erased.keeps_out(conversation)):
            turns = _turns(read()) if job.request.circumstances.wants_text else []
            found[conversation.id] = {
                **describe(job, conversation),
                "title": conversation.newest("title"),
                "where": where,
                "turns": turns,
            }

    def look_into(where: str, contents: Contents) -> list[None]:
        filled = (each for each in conversations.group(contents.sessions) if each.total("messages"))
        for each in filled:
            take(each, where, partial(contents.read, each.ids))
        return []

    if not job.settings.at:
        try:
            job.read(lambda connection: look_into("the store", databases.contents(connection)))
        except (EngineError, db.Error, OSError) as error:  # which is when a copy is wanted most
            job.warn(f"only its copies were read: {remedies.exact(job, explain(error))}")
        for each in (each for each in Archived(job) if each.entry["record"] in WHOLE_RECORDS):
            if any(name.startswith(prefix) for name in each.entry["ids"]) and each.conversation.total("messages"):
                take(each.conversation, each.archive.path, partial(each.archive.items, each.entry))
    for kept in catalog.besides_archives(job) if not found else ():
        if not found and (not kept.only or kept.only.startswith(prefix)):
            catalog.look_into(job, kept, partial(look_into, kept.path))
    job.outcome.report = Info(conversations=[*found.values()])


def _turns(items: Iterable[Item]) -> list[Json]:
    messages = (each.as_dict() for each in items if isinstance(each, Row) and each.table == "messages")
    return [
        {
            "role": str(each.get("role")),
            "time": iso(moment) if (moment := plausible(each.get("timestamp"))) else None,
            "text": content.said(each.get("content"), each.get("tool_calls")),
        }
        for each in messages
        if each.get("active") != 0 or each.get("compacted")
    ]
