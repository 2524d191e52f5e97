"""Write the memory index, and the notes that it is made from."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from ...model.effects import Effects
from ...model.plain import Json
from ...model.storage import Store
from ...rules.text import topics
from ...runtime.job import Job
from ...runtime.writing.write_context import WriteContext
from ...store.notes import maintenance
from ...store.system import files
from ..step import Stage, Step

FORMAT = 1
PAGE, NOTES = "memory-index.md", "memory-index.json"


def notes_of(store: Store) -> dict[str, Json]:
    notes: dict[str, Json] = files.read_document(maintenance.path(store, NOTES), FORMAT).get("conversations", {})
    return notes


def forgetting(job: Job, ids: Set[str], known: Set[str]) -> list[Step]:
    """A note on a session that is not `known` does not say whose it was, so it goes too, unless ids are erased."""
    notes, by_id = notes_of(job.store), (job.settings.match or {}).keys() == {"ids"}
    kept = {name: note for name, note in notes.items() if ids.isdisjoint(note["ids"]) and (by_id or name in known)}
    return [WriteIndex(kept)] if kept != notes else []


@dataclass(frozen=True)
class WriteIndex(Step):
    stage = Stage.AFTER
    notes: dict[str, Json]

    def effects(self) -> Effects:
        return Effects(changed=True)

    def apply(self, site: WriteContext) -> None:
        with files.writing(maintenance.path(site.job.store, PAGE)) as page:
            page.write(topics.page(self.notes).encode(errors="replace"))
        files.write_document(maintenance.path(site.job.store, NOTES), FORMAT, {"conversations": self.notes})
        site.did(self.effects())
