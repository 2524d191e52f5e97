"""The hermes_dream command: a Markdown index of conversations by topic, under maintenance/."""

from __future__ import annotations

import os

from ...model.enums import Action
from ...model.plain import Json
from ...model.units import iso
from ...pipeline import executor
from ...rules.text import digests, titles
from ...runtime import survey
from ...runtime.job import OpenedJob
from ...steps.copies import memory_index
from ...store.db.connection import Connection
from ...store.notes import maintenance
from . import proposals
from .inventory import Candidates, Known


def dream(job: OpenedJob) -> None:
    """Only conversations that are new or have gone on are read. The notes on the others are kept beside the page."""
    before = memory_index.notes_of(job.store)
    notes = job.read(lambda connection: _update(job, connection, before))
    if job.settings.propose:
        return
    job.outcome.note(Action.INDEXED, (name for name, note in notes.items() if note != before.get(name)))
    job.outcome.details.index = page = maintenance.path(job.store, memory_index.PAGE)
    if notes != before or (notes and not os.path.exists(page)):
        executor.execute(job, executor.Course([memory_index.WriteIndex(notes)]))


def _update(job: OpenedJob, connection: Connection, before: dict[str, Json]) -> dict[str, Json]:
    inventory = Candidates(job, connection, survey.take(job, connection))
    open_to_it = {name: each for name, each in inventory.known.items() if not each.private}
    notes = {name: note for name, note in before.items() if name in open_to_it}

    def propose(_inventory: Candidates) -> list[Json]:
        new = (
            each
            for each in inventory.selected()
            if not each.private and notes.get(each.conversation.id, {}).get("stamp") != each.stamp
        )
        return [entry for each in new if (entry := _propose(inventory, each))]

    for proposal, members in proposals.accepted(inventory, propose):
        for known in (each for each in members if not each.private):
            conversation = known.conversation
            notes[conversation.id] = {
                "ids": conversation.ids,
                "stamp": known.stamp,
                "date": iso(conversation.last_active)[:10] if conversation.last_active else "undated",
                **{name: inventory.redact(getattr(proposal, name)) for name in ("title", "summary", "topic")},
            }
    return notes


def _propose(inventory: Candidates, known: Known) -> Json | None:
    excerpt, own = inventory.excerpt(known), known.conversation.newest("title")
    title = (
        titles.from_text(text for _role, text in excerpt)
        if titles.is_junk(own)
        else titles.clean(inventory.redact(titles.base(own)))
    )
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
