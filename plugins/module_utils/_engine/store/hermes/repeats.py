"""The tables and files in which Hermes repeats a conversation, and which only an erase removes."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from typing import NamedTuple

from ...model.errors import Refusal
from ...model.limits import LINE_BYTES
from ...model.storage import Store
from ..db import connection as db
from ..db import schema as schemas
from ..system import files
from ..tables import rows
from ..tables.rows import Row
from . import routes, spill, transcripts
from .gateway import references
from .gateway.protocol import field

DATABASES = ("response_store.db", "verification_evidence.db")  # beside the store
_IDS, _KEYS = "IN (SELECT value FROM json_each(:ids))", "IN (SELECT value FROM json_each(:keys))"
_RESPONSES = f"{field('session_id', of='data')} {_IDS}"
# A reply that is to be delivered names only its chat. It is of the session that last spoke there, else last began.
_SPEAKER = """coalesce(
    (SELECT session_id FROM sessions JOIN messages ON session_id = sessions.id
     WHERE session_key = delivery_obligations.session_key AND role = 'assistant'
     AND timestamp <= delivery_obligations.created_at + 1 ORDER BY timestamp DESC LIMIT 1),
    (SELECT id FROM sessions WHERE session_key = delivery_obligations.session_key
     AND started_at <= delivery_obligations.created_at + 1 ORDER BY started_at DESC LIMIT 1))"""
_OWNERS = "json_each(CASE WHEN json_valid(record_json) THEN record_json ELSE '{}' END, '$.owners')"
# A table, and which of its rows go. Those that refer to others come first.
_TABLES = (
    ("delivery_obligations", f"coalesce({_SPEAKER} {_IDS}, 0) OR session_key {_KEYS}"),
    ("resumable_subagents", f"{field('session_id', of='record_json')} {_IDS} OR subagent_id {_IDS}"),
    ("resumable_subagents", f"EXISTS (SELECT 1 FROM {_OWNERS} AS owner WHERE owner.value {_IDS})"),
    ("async_delegations", f"origin_session_id {_IDS}"),
    ("async_delegations", f"origin_ui_session_id {_IDS}"),
    ("conversations", f"response_id IN (SELECT response_id FROM responses WHERE {_RESPONSES})"),
    ("responses", _RESPONSES),
    ("verification_state", f"session_id {_IDS}"),
    ("verification_events", f"session_id {_IDS}"),
)
_NAMED_FOR_A_SESSION = ("moa-traces", "hook_outputs", "spawn-trees")
_OF_DELEGATES = ("cache/delegation/", "delegation_cache/")

WithText = Callable[[list[str]], Iterable[str]]
"""Picks the files that have the erased text."""


class Erased(NamedTuple):
    ids: Set[str]
    keys: Set[str] = frozenset()  # of the chats in which no session stays


def _selected(connection: sqlite3.Connection, erased: Erased, columns: str) -> Iterator[tuple[str, sqlite3.Cursor]]:
    named = {"ids": json.dumps([*erased.ids]), "keys": json.dumps([*erased.keys])}
    for table, condition in _TABLES:
        try:
            yield table, connection.execute(f"SELECT {columns} FROM {table} WHERE {condition}", named)
        except sqlite3.OperationalError as error:
            if "no such" not in str(error):  # a release without that table or column
                raise


def count(connection: sqlite3.Connection, erased: Erased) -> int:
    return sum(found.fetchall()[0][0] for _table, found in _selected(connection, erased, "count(*)"))


def delete(connection: sqlite3.Connection, erased: Erased) -> None:
    """Call it while the sessions' own rows are still there."""
    for table, found in _selected(connection, erased, "rowid"):
        connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", found.fetchall())


def belonging(erased: Erased, connection: sqlite3.Connection) -> Callable[[Row], bool]:
    """A test for the rows of any database that an erase would take out of it."""
    going = {hash((table, cells)) for table, found in _selected(connection, erased, "*") for cells in found}
    tombstones: set[str] = set()
    with suppress(Refusal):  # it is not a store
        schema, ids = schemas.inspect(connection), sorted(erased.ids)
        going.update(
            hash((row.table, row.cells))
            for row in rows.read(connection, schema, ids, with_messages=False)
            if row.table != "system_prompts" or not _is_shared(connection, schema, row, ids)
        )
        dead = references.of(connection).tombstones if schema.runtime.known else {}
        tombstones.update(key for name in ids for key in dead.get(name, ()))

    def belongs(row: Row) -> bool:
        cells = row.as_dict()
        if row.table == "gateway_routing":
            return any(json.dumps(name) in str(cells.get("entry_json")) for name in erased.ids)
        is_message = row.table == "messages" and cells.get("session_id") in erased.ids
        return is_message or cells.get("key") in tombstones or hash((row.table, row.cells)) in going

    return belongs


def _is_shared(connection: sqlite3.Connection, schema: schemas.Schema, prompt: Row, ids: list[str]) -> bool:
    query = f"SELECT 1 FROM sessions WHERE :hash IN ({', '.join(schema.prompt_columns)}) AND id NOT {_IDS}"
    return bool(connection.execute(query, {"hash": prompt.cell("hash"), "ids": json.dumps(ids)}).fetchall())


def databases_with_rows(store: Store, erased: Erased) -> list[str]:
    found = []
    for path in filter(os.path.isfile, map(store.file, DATABASES)):
        with suppress(sqlite3.Error, OSError):  # the search says that it cannot be read
            found += [path] if db.read(path, lambda connection: count(connection, erased)) else []
    return found


def clean_database(path: str, erased: Erased, max_lock: float | None) -> None:
    """For one of `DATABASES`, which a gateway may have open. It is rewritten, so that earlier rows leave no remains."""
    with db.scratch(path) as connection:
        timer = threading.Timer(max_lock, connection.interrupt) if max_lock else None
        try:
            if timer:
                timer.start()
            connection.executescript("PRAGMA busy_timeout = 1000; PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
            delete(connection, erased)
            connection.commit()
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            if timer:
                timer.cancel()


def _file_names(session: str) -> set[str]:
    """Each part of Hermes has its own way to make an id safe for a path."""
    return {session, *(re.sub(unsafe, "_", session) for unsafe in (r"[^\w.-]", r"[^\w-]", r"/|\\|\.\."))}


def _folders_without_ids(store: Store, erased: Erased) -> tuple[str, ...]:
    jobs = (run[1] for name in erased.ids if (run := re.fullmatch(r"cron_(.+)_\d{8}_\d{6}", name)))
    return tuple(store.file(each) for each in (*_OF_DELEGATES, *(f"cron/output/{job}/" for job in jobs)))


def files_of(store: Store, erased: Erased, staying: Iterable[str], with_text: Iterable[str]) -> list[str]:
    """The paths of traces, dumps, unstored turns, and the logs of delegates and output of cron runs.

    The last two name no session, so they count if they are among the files `with_text`.
    """
    names = {each for name in erased.ids for each in _file_names(name)}
    names.difference_update(each for name in staying for each in _file_names(name))
    hashed = {hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12] for name in erased.ids}
    folders = _folders_without_ids(store, erased)
    found = [path for path in with_text if path.startswith(folders)]
    for folder in _NAMED_FOR_A_SESSION:
        for name in (each for each in files.names_in(store.file(folder)) if each.removesuffix(".jsonl") in names):
            found += files.below(store.file(folder, name))
    for path in files.below(store.file("sessions")):
        found += [path] if not hashed.isdisjoint(re.findall(r"_([0-9a-f]{12})(?=[_.])", path)) else []
    found += (path for path in files.below(store.file("pending_messages")) if _is_pending_for(path, erased))
    return sorted(set(found))


def clean_profile(profile: Store, erased: Erased, database: str, with_text: WithText = lambda _paths: ()) -> bool:
    """Remove all files and other databases' rows of the sessions from a scratch profile. Returns whether it had any.

    `database` is the store that goes with it.
    """

    def of_messages(connection: sqlite3.Connection) -> tuple[set[str], list[str]]:
        naming = spill.sessions_by_name(connection, schemas.inspect(connection))
        staying = {name for (name,) in connection.execute("SELECT id FROM sessions")} - set(erased.ids)
        return staying, [profile.file(name) for name, sessions in naming.items() if sessions <= erased.ids]

    staying, paths = db.read(database, of_messages)
    owned = transcripts.by_session(profile, staying | set(erased.ids))[0]
    paths += (profile.file("sessions", each.name) for name in erased.ids for each in owned.get(name, ()))
    nameless = [path for folder in _folders_without_ids(profile, erased) for path in files.below(folder.rstrip("/"))]
    paths = [*filter(os.path.isfile, paths), *files_of(profile, erased, staying, with_text(nameless))]
    for path in paths:
        files.remove(path)
    databases = databases_with_rows(profile, erased)
    for path in databases:
        clean_database(path, erased, None)
    return routes.drop_from_file(profile, erased.ids) or bool(paths or databases)


def _is_pending_for(path: str, erased: Erased) -> bool:
    with suppress(OSError, ValueError, AttributeError, TypeError, RecursionError):
        if os.path.getsize(path) <= LINE_BYTES:
            pending = json.loads(files.content(path) or b"")
            session = pending.get("session_id") or pending.get("data", {}).get("session_id")
            return session in erased.ids if session else pending.get("session_key") in erased.keys
    return False
