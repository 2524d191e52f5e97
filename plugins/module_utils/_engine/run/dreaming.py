"""The hermes_dream command: a Markdown index of conversations by topic, under maintenance/."""

from __future__ import annotations

import os
import sqlite3

from ..model import Json
from ..rules import digests, titles, topics
from ..store import files, ledger
from ..units import iso
from . import proposing, survey
from .inventory import Inventory, Known
from .job import Job

FORMAT = 1
PAGE, NOTES = "memory-index.md", "memory-index.json"


def dream(job: Job) -> None:
    """Only conversations that are new or have gone on are read. The notes on the others are kept beside the page."""
    before = _notes(job)
    notes = job.read(lambda connection: _update(job, connection, before))
    if job.settings.propose:
        return
    job.outcome.note("indexed", (name for name, note in notes.items() if note != before.get(name)))
    job.outcome.details["index"] = ledger.path(job.store, PAGE)
    if notes != before or (notes and not os.path.exists(ledger.path(job.store, PAGE))):
        _save(job, notes)


def forget(job: Job, ids: set[str]) -> None:
    notes = _notes(job)
    kept = {name: note for name, note in notes.items() if ids.isdisjoint(note["ids"])}
    if kept != notes:
        _save(job, kept)


def _notes(job: Job) -> dict[str, Json]:
    notes: dict[str, Json] = files.read_document(ledger.path(job.store, NOTES), FORMAT).get("conversations", {})
    return notes


def _save(job: Job, notes: dict[str, Json]) -> None:
    job.outcome.changed = True
    if not job.request.check:
        with files.writing(ledger.path(job.store, PAGE)) as page:
            page.write(topics.page(notes).encode(errors="replace"))
        files.write_document(ledger.path(job.store, NOTES), FORMAT, {"conversations": notes})


def _update(job: Job, connection: sqlite3.Connection, before: dict[str, Json]) -> dict[str, Json]:
    inventory = Inventory(job, connection, survey.take(job, connection))
    open_to_it = {name: each for name, each in inventory.known.items() if not each.private}
    notes = {name: note for name, note in before.items() if name in open_to_it}

    def propose(_inventory: Inventory) -> list[Json]:
        new = (each for each in inventory.selected() if not each.private and notes.get(each.conversation.id, {}).get("stamp") != each.stamp)
        return [entry for each in new if (entry := _propose(inventory, each))]

    for proposal, members in proposing.accepted(inventory, propose):
        for known in (each for each in members if not each.private):
            conversation = known.conversation
            notes[conversation.id] = {
                "ids": conversation.ids,
                "stamp": known.stamp,
                "date": iso(conversation.last_active)[:10] if conversation.last_active else "undated",
                **{name: inventory.redact(getattr(proposal, name)) for name in ("title", "summary", "topic")},
            }
    return notes


def _propose(inventory: Inventory, known: Known) -> Json | None:
    excerpt, own = inventory.excerpt(known), known.conversation.newest("title")
    title = titles.from_text(text for _role, text in excerpt) if titles.is_junk(own) else titles.clean(inventory.redact(titles.base(own)))
    if not title or not excerpt:
        return None
    sessions = [inventory.describe(known)]
    return {
        "store": inventory.job.store.path,
        "title": title,
        "topic": "",
        "sessions": sessions,
        "summary": digests.gist(excerpt),
        "digest": digests.for_model([excerpt]),
    }
