"""Replace bulky cells of kept conversations with markers, after archiving the originals."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..model import Conversation, Fate, Json
from ..rules import slimming
from ..store import cells, rows, spill, transcripts
from ..store.gateway import holdings
from ..store.records import Item, Slimmed
from ..store.schema import Schema
from ..store.transcripts import Transcript
from . import archiving, reclaiming, spilled
from .job import Job
from .survey import Survey
from .worksite import Worksite


def _changes(job: Job, connection: sqlite3.Connection, schema: Schema, conversation: Conversation) -> Iterator[Slimmed]:
    threshold = job.settings.slim_min_size
    if threshold is None:
        return
    for message in cells.larger_than(connection, schema, conversation.ids, slimming.COLUMNS, threshold):
        after = slimming.replacements(message, threshold)
        if after:
            yield Slimmed(message["session_id"], message["id"], {name: message[name] for name in after}, after)
    for session, table, key, column, cell in holdings.texts(connection, conversation.ids, threshold) if schema.runtime.known else ():
        if slim := slimming.without_copies(cell, threshold):
            yield Slimmed(session, 0, {column: cell}, {column: slim}, table, key)


def measured(job: Job, connection: sqlite3.Connection, found: Survey, candidates: list[Fate]) -> Survey:
    """With the bytes that slimming would save in each of the candidates' sessions."""
    saved: Counter[str] = Counter()
    for fate in candidates:
        for change in _changes(job, connection, found.schema, fate.conversation):
            saved[change.session] += sum(map(slimming.size, change.before.values())) - sum(map(slimming.size, change.after.values()))
    return found._replace(snapshot=replace(found.snapshot, bulky=saved))


def apply(site: Worksite, fates: list[Fate]) -> None:
    if not fates:
        return
    job = site.job
    job.progress("slim")
    fingerprints = _archive(site, [fate for fate in fates if fate.archive])
    spilled.note_archived(job, (each for fate in fates for each in _spilled(site, fate)))
    reclaiming.note_pending(site)

    def is_archived(connection: sqlite3.Connection, fate: Fate) -> bool:
        return not fate.archive or fingerprints[fate.conversation.id] == _fingerprint(site, connection, fate)

    def work(connection: sqlite3.Connection, batch: list[Fate]) -> list[tuple[Fate, set[str]]]:
        fit = site.unchanged(connection, [fate.conversation for fate in batch])
        return [(fate, _slim(site, connection, fate)) for fate in batch if fate.conversation.id in fit and is_archived(connection, fate)]

    count = 0
    for batch, done in site.in_batches(fates, lambda fate: site.snapshot.size_of(fate.conversation), work):
        count += len(batch)
        job.progress("slim", count / len(fates))
        for fate, sessions in done or ():
            job.outcome.note("slimmed", sessions, fate.rule)


def _spilled(site: Worksite, fate: Fate) -> list[Transcript]:
    """The files that the slimmed cells name. Hermes removes a file that no message names."""
    own = [each for each in archiving.files_of(fate.conversation, site.files) if each.spilled]
    changes = _changes(site.job, site.writer.connection, site.writer.schema, fate.conversation) if own else ()
    named = {name for change in changes for cell in change.before.values() for name in spill.named_in(cell)}
    return [each for each in own if each.name in named]


def _fingerprint(site: Worksite, connection: sqlite3.Connection, fate: Fate) -> int:
    changes = _changes(site.job, connection, site.writer.schema, fate.conversation)
    return rows.Fingerprint(map(_as_row, changes)).value


def _as_row(change: Slimmed) -> rows.Row:
    return rows.Row("cells", (), (change.message, *change.before.values()))


def _archive(site: Worksite, fates: list[Fate]) -> dict[str, int]:
    job, writer = site.job, site.writer
    fingerprints = {fate.conversation.id: rows.Fingerprint() for fate in fates}

    def originals(conversation: Conversation, files: list[Transcript]) -> Iterator[Item]:
        for change in _changes(job, writer.connection, writer.schema, conversation):
            fingerprints[conversation.id].add(_as_row(change))
            yield change
        for file in files:
            yield from transcripts.read(job.store, file)

    def describe(fate: Fate, files: list[Transcript]) -> Json:
        return {**archiving.entry(job, "cells", fate.conversation, fate.rule, fate.archive_keep), "files": files}

    if fates:
        with archiving.new_archive(job, writer.schema, (fate.archive_keep for fate in fates)) as output:
            for fate in fates:
                files = _spilled(site, fate)
                output.add(originals(fate.conversation, files), partial(describe, fate, files))
    return {name: each.value for name, each in fingerprints.items()}


def _slim(site: Worksite, connection: sqlite3.Connection, fate: Fate) -> set[str]:
    schema = site.writer.schema
    # The originals are not kept in memory: the transaction already guarantees that they are unchanged.
    changes = [change._replace(before={}) for change in _changes(site.job, connection, schema, fate.conversation)]
    return {change.session for change in changes if cells.swap(connection, schema, change, {}, change.after)}
