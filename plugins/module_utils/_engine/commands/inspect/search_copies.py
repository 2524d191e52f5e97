"""Search for words in the copies besides archives, among conversations that neither store nor archives have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ...copies.erasures import Erasures
from ...model.sessions import Conversation
from ...model.text import searching
from ...rules.retention import conversations, matching
from ...runtime.copies import catalog
from ...runtime.job import Job, OpenedJob
from ...store.archive.records import Item
from ...store.copies.kept import Contents, Kept
from ...store.index.archive_index import searched_text


def says(items: Iterable[Item], phrases: Sequence[str]) -> str | None:
    """A snippet around one of the phrases, if all of them are there."""
    wanted, snippet = set(phrases), None
    for text in map(searched_text, items if wanted else ()):
        if found := {each for each in wanted if searching.has_phrase(text, each)}:
            wanted, snippet = wanted - found, snippet or searching.snippet(text, sorted(found))
        if not wanted:
            break
    return None if wanted else snippet or ""


def saying(job: OpenedJob, known: set[str]) -> Iterator[tuple[Kept, Conversation, str]]:
    """Each conversation once, with the first copy in which it has the words, and a snippet. None that is erased."""
    seen, erased = set(known), job.erasures
    for kept in catalog.besides_archives(job, known):
        if kept.only not in seen:
            for conversation, snippet in catalog.look_into(job, kept, partial(_passing, job, seen, erased)):
                seen.update(conversation.ids)
                yield kept, conversation, snippet


def _passing(job: Job, seen: set[str], erased: Erasures, contents: Contents) -> list[tuple[Conversation, str]]:
    match = job.settings.match
    return [
        (each, snippet)
        for each in conversations.group(contents.sessions)
        if not seen.issuperset(each.ids)
        and not erased.keeps_out(each)
        and (not match or matching.selects(match, each, job.store.profile, contents.missing))
        and (snippet := says(contents.read(each.ids), job.settings.words)) is not None
    ]
