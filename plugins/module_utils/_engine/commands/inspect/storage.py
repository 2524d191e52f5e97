"""The facts that take a read of the whole store: where the bytes are, and whether it is sound."""

from __future__ import annotations

from collections import Counter

from ...model.plain import Json
from ...model.units import size_text, some
from ...rules.retention import conversations, slimming
from ...runtime.health.soundness import scratch_copy
from ...runtime.job import Job, OpenedJob
from ...runtime.survey import Survey
from ...store.archive import shelf
from ...store.db import connection as db
from ...store.db import integrity, usage
from ...store.db.connection import Connection
from ...store.hermes import clutter, footprint, transcripts
from ...store.system import files

_LARGEST = 10
_NOTABLE_SHARE = 0.1


def where_the_bytes_are(job: OpenedJob, connection: Connection, found: Survey) -> Json:
    """`found` is measured."""
    snapshot = found.snapshot
    by_source: Counter[str] = Counter()
    for name, size in snapshot.sizes.items():
        by_source[snapshot.sessions[name].source if name in snapshot.sessions else "(orphans)"] += size
    largest = sorted(conversations.group(snapshot.sessions), key=snapshot.size_of, reverse=True)[:_LARGEST]
    owned, orphaned = transcripts.by_session(job.store, snapshot.sessions)
    by_kind = usage.by_kind(connection, found.schema, (*slimming.REASONING_TEXT, *slimming.REASONING_DATA))
    items = clutter.listed(job.store)
    report = {
        **_whole_home(job, items),
        **usage.by_object(connection, found.schema),
        "by_source": dict(by_source.most_common()),
        "by_kind": {**by_kind, "other": sum(by_source.values()) - sum(by_kind.values())},
        "largest": [
            {"id": each.id, "source": each.newest("source"), "bytes": snapshot.size_of(each)} for each in largest
        ],
        "free_bytes": max(0, found.pages.free_bytes - job.given_back),
        "backup_bytes": sum(each.size for each in job.places.backups()),
        "archive_bytes": sum(map(files.size_of, shelf.paths(job.places.all_archives))),
        "transcript_bytes": sum(each.size for group in (*owned.values(), *orphaned.values()) for each in group),
        "orphan_file_bytes": sum(each.size for group in orphaned.values() for each in group),
        "repair_copy_bytes": sum(
            files.size_of(job.store.file(name))
            for name in files.names_in(job.store.folder)
            if name.startswith("state.db.malformed-backup-")
        ),
    }
    return {**report, "findings": _findings(report, found)}


def _whole_home(job: Job, items: list[clutter.Clutter]) -> Json:
    unreadable: list[str] = []
    parts, unmanaged = footprint.by_part(job.store, items, unreadable)
    if unreadable:
        job.warn(f"{some(unreadable)} cannot be read, so home_bytes leaves out what is in there.")
    tidyable = sum(each.size for each in items if not each.newest)
    return {"home_bytes": sum(parts.values()), "by_part": parts, "unmanaged": unmanaged, "clutter_bytes": tidyable}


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
        (
            "orphan messages and files",
            report["by_source"].get("(orphans)", 0) + report["orphan_file_bytes"],
            0,
            "orphans: remove",
        ),
        *(
            (f"{name}, which we do not manage", size, max(10**9, 5 * whole), "none; look at what it holds")
            for name, size in report["unmanaged"].items()
        ),
        ("backups", report["backup_bytes"], 10 * whole, "backup_count, backup_max_size, compress or backup_dir"),
        ("archives", report["archive_bytes"], 10 * whole, "archive_keep or archive_dir"),
        ("Hermes's snapshots, logs and caches", report["clutter_bytes"], whole, "tidy_after, or hermes_tidy"),
        ("transcript files", report["transcript_bytes"], whole, "prune_after, which removes them with their sessions"),
        (
            "copies left by Hermes's repair",
            report["repair_copy_bytes"],
            0,
            "tidy_after; remove the newest state.db.malformed-backup-* by hand once the store is sound",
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
    with scratch_copy(job) as path, db.scratch(path) as copy:
        return integrity.report(copy, job.store, found.schema)
