"""Redacted copies for people: the hermes_export command, and a class's export before deleting."""

from __future__ import annotations

import hashlib
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from ..model import Fate, Json
from ..rules import documents, planning
from ..rules.redaction import Redactor, secrets_in_env
from ..store import files, rows
from ..store.schema import Schema
from ..units import MIB
from . import copies, survey
from .job import Job

_EXTENSIONS = {"jsonl": "jsonl", "json": "json", "markdown": "md"}


def redactor_for(job: Job) -> Redactor:
    secrets: set[str] = set()
    for folder in (job.store.folder, job.store.home):
        with suppress(FileNotFoundError), open(os.path.join(folder, ".env"), encoding="utf-8-sig", errors="surrogateescape") as env:
            secrets |= secrets_in_env(env.read())
    return Redactor(secrets, job.settings.redact_patterns, job.settings.redact_personal)


def export(job: Job) -> None:
    def work(connection: sqlite3.Connection) -> None:
        found = survey.take(job, connection)
        plan = planning.plan_export(found.snapshot, job.settings, job.now)
        job.warn(*plan.warnings)
        write(job, connection, found.schema, plan.copy)

    job.read(work)
    # Ids are text too.
    job.outcome.ids["exported"] = redactor_for(job).value(job.outcome.ids["exported"])


def write(job: Job, connection: sqlite3.Connection, schema: Schema, fates: list[Fate]) -> None:
    """Write the files that differ from those on disk; in check mode only compare."""
    settings, redactor, namer = job.settings, redactor_for(job), redactor_for(job)
    folder, extension = job.place(settings.dest, "session-exports"), _EXTENSIONS[settings.format]
    if settings.format == "jsonl":  # named after its conversations, so that one export never replaces another
        digest = hashlib.sha256(repr(sorted(fate.conversation.id for fate in fates)).encode()).hexdigest()
        groups = {f"sessions-{digest[:12]}": fates} if fates else {}
    else:
        groups = {_file_name(fate.conversation.id, namer): [fate] for fate in fates}
    job.outcome.ids["exported"] = []
    written = {}
    for position, (name, members) in enumerate(groups.items()):
        job.progress("export", position / len(groups))
        path = os.path.join(folder, f"{name}.{extension}")
        pieces = (piece.encode(errors="replace") for fate in members for piece in _document(job, connection, schema, fate, redactor))
        if _save(path, pieces, job.request.check):
            written[path] = [session for fate in members for session in fate.conversation.ids]
            job.outcome.note("exported", written[path])
    if not job.request.check:
        copies.note_exports(job, written)
    job.outcome.details.update(
        exports=[os.path.join(folder, f"{name}.{extension}") for name in groups][: settings.id_limit], redacted=dict(redactor.counts)
    )


def _file_name(session: str, redactor: Redactor) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]|^\.", "_", redactor.text(session))[:150]
    return name if name == session else f"{name}-{hashlib.sha256(ascii(session).encode()).hexdigest()[:8]}"


def _document(job: Job, connection: sqlite3.Connection, schema: Schema, fate: Fate, redactor: Redactor) -> Iterator[str]:
    def clean(row: Json) -> Json:
        cells = documents.readable(row)
        return {name: redactor.value(cell) for name, cell in cells.items()} if job.settings.redact or fate.sensitive else cells

    ids, prompts, sessions = fate.conversation.ids, {}, []
    source = rows.read(connection, schema, ids)
    first: list[rows.Row] = []
    for row in source:
        if row.table == "system_prompts":
            prompts[row.as_dict()["hash"]] = row.as_dict()["prompt"]
        elif row.table == "sessions":
            sessions.append(row.as_dict())
        else:
            first.append(row)
            break
    if not sessions:  # Hermes deleted it meanwhile
        return
    sessions.sort(key=lambda each: ids.index(each["id"]))
    whole = [
        clean({**each, "system_prompt": each.get("system_prompt") or prompts.get(each.get("system_prompt_hash"))}) for each in sessions
    ]
    render = documents.as_markdown if job.settings.format == "markdown" else documents.as_json
    yield from render(whole, (clean(row.as_dict()) for row in chain(first, source) if row.table == "messages"))


def _save(path: str, pieces: Iterator[bytes], check: bool) -> bool:
    """Returns whether the content is new."""
    old, new = hashlib.sha256(), hashlib.sha256()
    with suppress(FileNotFoundError), open(path, "rb") as existing:
        while piece := existing.read(MIB):
            old.update(piece)
    if check:
        for piece in pieces:
            new.update(piece)
        return old.digest() != new.digest()
    with files.partial(os.path.dirname(path)) as draft:
        with open(draft, "wb") as output:
            for piece in pieces:
                new.update(piece)
                output.write(piece)
        if old.digest() != new.digest():
            files.publish(draft, path)
    return old.digest() != new.digest()
