"""Find what a restore wants in whatever `src` is: archives, a backup, or an export made by Hermes."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial

from ..errors import InputError, StoreError
from ..model import Conversation, Session
from ..rules import conversations, matching
from ..store import backups, rows, sessions, shelf
from ..store import connection as db
from ..store import schema as schemas
from ..store.rows import Row
from . import adopting, finding
from .job import Job
from .wanted import Copy, Wanted, states_of

_GZIP, _SQLITE = b"\x1f\x8b", b"SQLite format 3\0"


def find(job: Job, resources: ExitStack) -> Wanted:
    """`resources` keeps open what the copies are read from."""
    source = job.settings.src and os.path.expanduser(job.settings.src)
    damaged: list[StoreError] = []
    if source and not os.path.exists(source):
        raise InputError(f"src: {source} does not exist, or the store's owner cannot reach it")
    if source and os.path.samefile(source, job.store.path):
        raise InputError("src is the store itself")
    kind = _kind(source) if source and not os.path.isdir(source) else "folder"
    if not source or kind in ("folder", "archive"):
        wanted, damaged = finding.in_archives(
            job, [str(source)] if kind == "archive" else shelf.paths([source] if source else job.archive_folders)
        )
    elif job.settings.run:
        raise InputError(f"run needs archives, and {source} is not one", "Use ids or match with a backup or an export")
    else:
        wanted = _in_backup(job, source, resources) if kind == "backup" else _in_export(job, source)
        own, _unreadable = shelf.open_all(shelf.paths(job.archive_folders))
        finding.add_originals(own, {name for copy in wanted.copies for name in copy.ids}, wanted)
    _account_for_ids(job, wanted, damaged)
    if source and any(state.local for copy in wanted.copies for state in copy.states):
        job.read(lambda connection: adopting.adopt_strangers(job, connection, wanted))
    return wanted


def _kind(path: str) -> str:
    with open(path, "rb") as source:
        head = source.read(4096)
    if not head.startswith(_GZIP):
        return "backup" if head.startswith(_SQLITE) else "archive" if path.endswith(".jsonl.gz") else "export"
    try:
        return "backup" if zlib.decompressobj(31).decompress(head, len(_SQLITE)) == _SQLITE else "archive"
    except zlib.error:
        return "archive"


def _chosen(job: Job, known: Mapping[str, Session], missing: frozenset[str]) -> Iterator[tuple[Conversation, dict[str, str]]]:
    """The conversations that the options ask for (all, if none), each with its children."""
    ids, match = set(job.settings.ids), job.settings.match
    children: dict[str | None, list[str]] = {}
    for session in known.values():
        children.setdefault(session.parent, []).append(session.id)
    for each in conversations.group(known):
        if not (ids or match) or ids.intersection(each.ids) or matching.selects(match or {}, each, job.store.profile, missing):
            yield each, {child: name for name in each.ids for child in children.get(name, ())}


def _in_backup(job: Job, path: str, resources: ExitStack) -> Wanted:
    plain = resources.enter_context(backups.unpacked(path, job.temp_folder))
    has_wal = os.path.exists(plain + "-wal")
    backup = resources.enter_context(closing(db.connect(plain, "mode=ro" if has_wal else "mode=ro&immutable=1")))
    schema = schemas.inspect(backup)
    known = sessions.read_all(backup, schema).sessions
    chosen = _chosen(job, known, sessions.missing_fields(schema))
    profile = job.store.profile if backups.receipt(path).get("store") == job.store.path else None
    copies = [
        Copy(states_of(each.members), partial(rows.read, backup, schema, each.ids), children, profile=profile) for each, children in chosen
    ]
    return Wanted(copies, parents={name: each.parent for name, each in known.items() if each.parent})


def _in_export(job: Job, path: str) -> Wanted:
    from ..store import hermes_export

    exported = {each.session.id: each for each in hermes_export.index(path)}
    if not exported:
        raise InputError(f"src: {path} holds no session")

    def read(ids: list[str]) -> Iterator[Row]:
        return (row for name in ids for row in hermes_export.rows_of(exported[name].load()))

    known = {name: each.session for name, each in exported.items()}
    copies = [Copy(states_of(each.members), partial(read, each.ids), children) for each, children in _chosen(job, known, frozenset())]
    return Wanted(copies, parents={name: each.parent for name, each in known.items() if each.parent})


def _account_for_ids(job: Job, wanted: Wanted, damaged: list[StoreError]) -> None:
    """An id that this store never had is no error here: it may belong to another profile."""
    absent = set(job.settings.ids).difference(name for copy in wanted.copies for name in copy.ids)
    absent -= job.read(lambda connection: {row[0] for row in db.select_in(connection, "SELECT id FROM sessions WHERE id IN (?)", absent)})
    job.outcome.details["not_found"] = sorted(absent)
    if absent and damaged:
        raise damaged[0]
    job.warn(*map(str, damaged))
    if job.settings.match and not wanted.copies and not wanted.originals:
        job.warn("match selects nothing that is kept for this store.")
