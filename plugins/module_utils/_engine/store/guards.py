"""Hermes's claims on sessions: routes, leases, locks and background work."""

from __future__ import annotations

import json
import os
import sqlite3
from typing import Any

from ..model import Guards, Store
from . import connection as db
from . import files, profiles
from .schema import Schema

# An expiry that is not a number sorts above every number, so it counts as not yet reached.
_CLAIMS = (
    ("routed", "telegram_dm_topic_bindings", ("session_id",), "1"),
    ("leased", "session_turn_leases", ("conversation_id",), "expires_at > :now"),
    ("locked", "compression_locks", ("session_id",), "expires_at > :now"),
    (
        "background",
        "async_delegations",
        ("parent_session_id", "origin_session", "origin_session_id", "origin_ui_session_id"),
        "state IN ('running', 'finalizing') OR delivery_state = 'pending'",
    ),
)


class GuardReader:
    """Reads the claims on one store's sessions. Any profile's gateway can route to them, so the whole home is read."""

    def __init__(self, store: Store, now: float) -> None:
        self.store, self.now = store, now
        self.warnings: dict[str, None] = {}
        self._siblings: dict[str, tuple[Any, list[Any]]] = {}

    def read(self, connection: sqlite3.Connection, schema: Schema) -> Guards:
        reasons: dict[str, str] = {}
        for reason, query in schema.strangers:
            reasons.update((row[0], reason) for row in connection.execute(query))
        for reason, table, columns, condition in _CLAIMS:
            for column in set(columns).intersection(schema.columns.get(table, ())):
                reasons.update(
                    (row[0], reason) for row in connection.execute(f"SELECT {column} FROM {table} WHERE {condition}", {"now": self.now})
                )
        known = True
        for store in profiles.stores_in(self.store.home):
            own = store == self.store
            try:
                reasons.update(dict.fromkeys(_active(store), "active"))
                reasons.update(dict.fromkeys(_file_routes(store), "routed"))
                routes = _table_routes(connection) if own else self._sibling_routes(store)
                reasons.update(dict.fromkeys(routes, "routed"))
                if None in routes:
                    raise ValueError("a row of gateway_routing names no session")
            except (ValueError, OSError, sqlite3.Error) as error:
                if own and isinstance(error, sqlite3.Error):
                    raise
                known = known and not own
                consequence = "sessions from messaging platforms are spared" if own else "they could not all be taken into account"
                self.warnings[f"the routes of profile {store.profile} cannot be read ({error}), so {consequence}."] = None
        return Guards(reasons, known)

    def _sibling_routes(self, store: Store) -> list[Any]:
        current = files.signature(store.path), files.signature(store.path + "-wal")
        if self._siblings.get(store.path, (None,))[0] != current:
            self._siblings[store.path] = current, db.read(store.path, _table_routes)
        return self._siblings[store.path][1]


def _table_routes(connection: sqlite3.Connection) -> list[Any]:
    if not db.scalar(connection, "SELECT 1 FROM sqlite_master WHERE name = 'gateway_routing'"):
        return []
    query = "SELECT CASE WHEN json_valid(entry_json) THEN json_extract(entry_json, '$.session_id') END FROM gateway_routing"
    return [row[0] for row in connection.execute(query)]


def _load(path: str) -> Any:
    try:
        with open(path, "rb") as source:
            return json.loads(source.read().strip() or b"{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError):
        raise ValueError(f"{path} is not valid JSON") from None


def _file_routes(store: Store) -> list[str]:
    entries = _load(store.file("sessions", "sessions.json"))
    if not isinstance(entries, dict):
        raise ValueError("sessions.json is not a dictionary")
    return [str(entry.get("session_id")) for entry in entries.values() if isinstance(entry, dict)]


def _active(store: Store) -> list[str]:
    """Entries count whether or not their process is visible: it may live in another PID namespace."""
    try:
        listed = _load(os.path.join(store.folder, "runtime", "active_sessions.json"))
    except ValueError:  # Hermes treats a damaged list as empty too
        return []
    entries = listed.get("entries") if isinstance(listed, dict) else listed
    return [str(entry.get("session_id")) for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
