"""Search for words in the copies besides archives, among conversations that neither store nor archives have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from ...copies.erasures import Erasures
from ...model.sessions import Conversation
from ...rules.retention import conversations, matching
from ...runtime.copies import everywhere
from ...runtime.job import Job
from ...store.archive.records import Item
from ...store.copies.kept import Contents, Kept
from ...store.tables.rows import Row


def says(items: Iterable[Item], words: Iterable[str]) -> bool:
    wanted = {word.casefold() for word in words}
    for item in items:
        cells = item.as_dict() if isinstance(item, Row) else getattr(item, "before", {})
        text = " ".join(str(cells.get(name) or "") for name in ("title", "content", "tool_calls")).casefold()
        wanted = {word for word in wanted if word not in text}
        if not wanted:
            return True
    return False


def saying(job: Job, known: set[str]) -> Iterator[tuple[Kept, Conversation]]:
    """Each conversation once, with the first copy in which it has the words. Erased ones are not listed."""
    seen, erased = set(known), job.erasures
    for kept in everywhere.listed(job):
        if kept.only not in seen:
            for conversation in everywhere.look_into(job, kept, partial(_passing, job, seen, erased)):
                seen.update(conversation.ids)
                yield kept, conversation


def _passing(job: Job, seen: set[str], erased: Erasures, contents: Contents) -> list[Conversation]:
    match = job.settings.match
    return [
        each
        for each in conversations.group(contents.sessions)
        if not seen.issuperset(each.ids)
        and not erased.keeps_out(each)
        and (not match or matching.selects(match, each, job.store.profile, contents.missing))
        and says(contents.read(each.ids), job.settings.words)
    ]
