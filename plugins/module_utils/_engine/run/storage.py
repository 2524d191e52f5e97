"""The facts that take a read of the whole store: where the bytes are, and whether it is sound."""

from __future__ import annotations

import sqlite3
from collections import Counter
from contextlib import closing, suppress

from ..model import Json
from ..rules import conversations, slimming
from ..store import backups, files, integrity, search, sessions, shelf, transcripts
from ..store import connection as db
from ..store.schema import Schema
from ..units import size_text
from . import survey
from .job import Job
from .soundness import scratch_copy
from .survey import Survey

_LARGEST = 10
_NOTABLE_SHARE = 0.1


def where_the_bytes_are(job: Job, connection: sqlite3.Connection, found: Survey) -> Json:
    snapshot = survey.measured(found, connection).snapshot
    by_source: Counter[str] = Counter()
    for name, size in snapshot.sizes.items():
        by_source[snapshot.sessions[name].source if name in snapshot.sessions else "(orphans)"] += size
    largest = sorted(conversations.group(snapshot.sessions), key=snapshot.size_of, reverse=True)[:_LARGEST]
    owned, orphaned = transcripts.by_session(job.store, snapshot.sessions)
    by_kind = _by_kind(connection, found.schema)
    report = {
        **_by_object(connection, found.schema),
        "by_source": dict(by_source.most_common()),
        "by_kind": {**by_kind, "other": sum(by_source.values()) - sum(by_kind.values())},
        "largest": [{"id": each.id, "source": each.newest("source"), "bytes": snapshot.size_of(each)} for each in largest],
        "free_bytes": found.pages.free_bytes,
        "backup_bytes": sum(each.size for folder in job.backup_folders for each in backups.listed(folder)),
        "archive_bytes": sum(map(files.size_of, shelf.paths(job.archive_folders))),
        "transcript_bytes": sum(each.size for group in (*owned.values(), *orphaned.values()) for each in group),
        "orphan_file_bytes": sum(each.size for group in orphaned.values() for each in group),
        "repair_copy_bytes": sum(
            files.size_of(job.store.file(name))
            for name in files.names_in(job.store.folder)
            if name.startswith("state.db.malformed-backup-")
        ),
    }
    return {**report, "findings": _findings(report, found)}


def _by_kind(connection: sqlite3.Connection, schema: Schema) -> dict[str, int]:
    content = sessions.bytes_of("content")
    has_image = f"{search.NUL_PREFIXED} AND instr(CAST(content AS BLOB), CAST(';base64,' AS BLOB))"
    reasoning = sessions.bytes_of(
        *(name for name in (*slimming.REASONING_TEXT, *slimming.REASONING_DATA) if name in schema.columns["messages"])
    )
    totals = {"tool_output": 0, "reasoning": 0, "images": 0}
    kind = f"CASE WHEN {has_image} THEN 'images' WHEN role = 'tool' THEN 'tool_output' END"
    for name, size, thought in db.scan_messages(connection, f"{kind}, {content}, {reasoning}"):
        totals["reasoning"] += thought
        if name:
            totals[name] += size
    return totals


def _by_object(connection: sqlite3.Connection, schema: Schema) -> Json:
    """From dbstat. A SQLite built without it gives the bytes of the cells instead, and no figure for plain indexes."""
    kinds = dict(connection.execute("SELECT name, type FROM sqlite_master WHERE rootpage > 0"))
    by_table: Counter[str] = Counter()
    by_index: Counter[str] = Counter()
    for name, kind in kinds.items():
        size = None
        with suppress(sqlite3.OperationalError):
            size = db.scalar(connection, "SELECT sum(pgsize) FROM dbstat WHERE name = ?", name)
        if size is None and kind == "table":
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({db.quoted(name)})")]
            size = db.scalar(connection, f"SELECT sum({sessions.bytes_of(*columns)}) FROM {db.quoted(name)}")
        owner = next((index.name for index in schema.indexes if name.rpartition("_")[0] == index.name), None)
        (by_index if owner or kind == "index" else by_table)[owner or name] += size or 0
    return {
        "by_table": dict(by_table.most_common()),
        "by_index": dict(by_index.most_common()),
        "search_bytes": sum(by_index[index.name] for index in schema.indexes),
    }


def _findings(report: Json, found: Survey) -> list[Json]:
    whole, text = found.pages.total_bytes, sum(report["by_source"].values())
    candidates = [
        ("free pages", report["free_bytes"], whole, "vacuum: always"),
        *(
            (f"sessions from {name}", size, text, f"a retention class with match: {{source: {name}}} and delete_after")
            for name, size in report["by_source"].items()
            if name != "(orphans)"
        ),
        *(
            (name.replace("_", " "), size, text, "slim_after in a retention class")
            for name, size in report["by_kind"].items()
            if name != "other"
        ),
        ("orphan messages and files", report["by_source"].get("(orphans)", 0) + report["orphan_file_bytes"], 0, "orphans: remove"),
        ("backups", report["backup_bytes"], 10 * whole, "backup_count, backup_max_size, compress or backup_dir"),
        ("archives", report["archive_bytes"], 10 * whole, "archive_keep or archive_dir"),
        ("transcript files", report["transcript_bytes"], whole, "prune_after, which removes them with their sessions"),
        (
            "copies left by Hermes's repair",
            report["repair_copy_bytes"],
            0,
            "remove state.db.malformed-backup-* by hand once the store is sound",
        ),
    ]
    if found.schema.layout == "inline":
        candidates.append(
            (
                "search indexes in the old inline layout",
                report["search_bytes"],
                whole,
                "hermes sessions optimize-storage, in newer Hermes releases",
            )
        )
    notable = [each for each in candidates if each[1] > each[2] * _NOTABLE_SHARE]
    return [
        {"finding": f"{what}: {size_text(size)}", "bytes": size, "setting": setting}
        for what, size, _base, setting in sorted(notable, key=lambda each: each[1], reverse=True)
    ]


def check_integrity(job: Job, found: Survey) -> Json:
    with scratch_copy(job, found.pages.total_bytes) as path, closing(db.connect(path, "mode=rw")) as copy:
        return integrity.report(copy, job.store, found.schema)
