"""Read the text of the sessions that are about to be erased, for the fragments that the proof looks for."""

from __future__ import annotations

from collections.abc import Iterable, Set
from contextlib import suppress

from ...model.errors import EngineError
from ...rules.text.fragments import Fragments, Rank
from ...runtime.copies.archived import Archived
from ...runtime.job import Job
from ...steps.copies import memory_index
from ...store.archive.records import Item, Slimmed
from ...store.copies import databases
from ...store.db import connection as db
from ...store.tables.rows import Row
from .copies import Copies

_SAID = ("content", "tool_calls", "reasoning", "reasoning_content")


def fragments_of(job: Job, going: Set[str], shelved: Archived, copies: Copies) -> dict[str, Rank]:
    """From the store and the archives, and for a session that has no message there, from the best other copy."""
    fragments = Fragments(" ".join([*going, job.store.folder, job.request.host]))
    lacking = set(going)

    def take(items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Slimmed):
                for cell in item.before.values():
                    fragments.add("tool", cell)
            elif isinstance(item, Row) and item.table in ("messages", "sessions"):
                cells = item.as_dict()
                lacking.discard(cells.get("session_id"))
                for name in (*_SAID, "title"):
                    fragments.add(cells.get("role"), cells.get(name))

    job.read(lambda connection: take(databases.rows_only(connection).read(sorted(going))))
    # A copy that cannot be read is named by the search.
    for archive, entry in (each for each in shelved if not going.isdisjoint(each.entry["ids"])):
        with suppress(EngineError):
            take(archive.items(entry))
    for holder in (each for each in copies.holders if each.ids & lacking):
        with suppress(db.Error, EngineError, OSError), holder.kept.opened() as contents:
            take(contents.read(sorted(holder.ids & lacking)))
    for note in (each for each in memory_index.notes_of(job.store).values() if not lacking.isdisjoint(each["ids"])):
        fragments.add("assistant", [note["title"], note["summary"]])
    return fragments.chosen()
