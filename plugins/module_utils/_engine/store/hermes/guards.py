"""Hermes's claims on sessions: routes, leases, locks and background work."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...model.reasons import Reason
from ...model.sessions import Doubt, Guards, local_chat
from ...model.storage import Store
from ..db import connection as db
from ..db.schema import Schema
from ..system import files
from . import profiles
from .gateway import receipts

# An expiry that is not a number sorts above every number, so it counts as not yet reached.
_CLAIMS = (
    (Reason.ROUTED, "telegram_dm_topic_bindings", ("session_id",), "1"),
    (Reason.LEASED, "session_turn_leases", ("conversation_id",), "expires_at > :now"),
    (Reason.LOCKED, "compression_locks", ("session_id",), "expires_at > :now"),
    (
        Reason.BACKGROUND,
        "async_delegations",
        ("parent_session_id", "origin_session", "origin_session_id", "origin_ui_session_id"),
        "state IN ('running', 'finalizing') OR delivery_state = 'pending'",
    ),
)


class GuardReader:
    """Reads the claims on one store's sessions. Any profile's gateway can route to them, so the whole home is read."""

    def __init__(self, store: Store, now: float, routes: dict[tuple[str, bool], Any]) -> None:
        """`routes` keeps what was read of each file, with its signature. The stores of a home share it."""
        self.store, self.now = store, now
        self.warnings: dict[str, None] = {}
        self._cached: dict[tuple[str, bool], tuple[Any, list[Any]]] = routes
        self._own_routes = True

    @contextmanager
    def overlooking_own_routes(self) -> Iterator[None]:
        """Shows the claims that would be left without this store's routes."""
        self._own_routes = False
        try:
            yield
        finally:
            self._own_routes = True

    def read(self, connection: sqlite3.Connection, schema: Schema) -> Guards:
        reasons: dict[str, Reason] = {}
        doubts = receipts.unknown_keys(connection, schema)
        reasons.update(dict.fromkeys(doubts, Reason.LEDGER))
        for table, query in schema.strangers:
            doubt = Doubt(
                f"the table {table} refers to them", "Upgrade hermes_ops.sessions, or remove their rows from that table"
            )
            for (name,) in connection.execute(query):
                reasons[name], doubts[name] = Reason.UNKNOWN_REFERENCE, doubt
        reasons.update(dict.fromkeys(receipts.unfinished(connection, schema), Reason.UNFINISHED_TURN))
        for reason, table, columns, condition in _CLAIMS:
            if reason is Reason.ROUTED and not self._own_routes:
                continue
            for column in set(columns).intersection(schema.columns.get(table, ())):
                reasons.update(
                    (row[0], reason)
                    for row in connection.execute(f"SELECT {column} FROM {table} WHERE {condition}", {"now": self.now})
                )
        known, local_too = True, not schema.runtime.present
        for store in profiles.stores_in(self.store.home):
            own = store == self.store
            try:
                reasons.update(dict.fromkeys(_active(store), Reason.ACTIVE))
                if own and not self._own_routes:
                    continue
                reasons.update(dict.fromkeys(self._file_routes(store, local_too), Reason.ROUTED))
                routes = _table_routes(connection, local_too) if own else self._sibling_routes(store, local_too)
                reasons.update(dict.fromkeys(routes, Reason.ROUTED))
                if None in routes:
                    raise ValueError("a row of gateway_routing names no session")
            except (ValueError, OSError, sqlite3.Error) as error:
                if own and isinstance(error, sqlite3.Error):
                    raise
                known = known and not own
                consequence = (
                    "sessions from messaging platforms are spared"
                    if own
                    else "they could not all be taken into account"
                )
                self.warnings[f"the routes of profile {store.profile} cannot be read ({error}), so {consequence}."] = (
                    None
                )
        return Guards(reasons, known, doubts)

    def _while_unchanged(self, path: str, local_too: bool, load: Callable[[], list[Any]]) -> list[Any]:
        current = files.signature(path), files.signature(path + "-wal")
        if self._cached.get((path, local_too), (None,))[0] != current:
            self._cached[path, local_too] = current, load()
        return self._cached[path, local_too][1]

    def _sibling_routes(self, store: Store, local_too: bool) -> list[Any]:
        return self._while_unchanged(
            store.path, local_too, lambda: db.read(store.path, lambda each: _table_routes(each, local_too))
        )

    def _file_routes(self, store: Store, local_too: bool) -> list[str]:
        def load() -> list[str]:
            return [target for key, target in _routes_in_file(store).items() if local_too or not local_chat(key)]

        return self._while_unchanged(store.file("sessions", "sessions.json"), local_too, load)


def _table_routes(connection: sqlite3.Connection, local_too: bool) -> list[Any]:
    if not db.scalar(connection, "SELECT 1 FROM sqlite_master WHERE name = 'gateway_routing'"):
        return []
    query = (
        "SELECT CASE WHEN json_valid(entry_json) THEN json_extract(entry_json, '$.session_id') END FROM gateway_routing"
    )
    if not local_too:  # from the keys' index, since local routes are many and large
        query += " WHERE rowid IN (SELECT rowid FROM gateway_routing WHERE session_key NOT GLOB 'agent:*:local:dm:?*')"
    return [row[0] for row in connection.execute(query)]


def _load(path: str) -> Any:
    try:
        with files.reading(path) as source:
            return json.loads(source.read().strip() or b"{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError):
        raise ValueError(f"{path} is not valid JSON") from None


def named_in_route_files(home: str) -> set[str]:
    """Every id in a sessions.json of the home. Raises ValueError if one cannot be read."""
    routes = (route for store in profiles.stores_in(home) for route in _routes_in_file(store).items())
    return {name for key, target in routes for name in (target, local_chat(key) or target)}


def _routes_in_file(store: Store) -> dict[str, str]:
    entries = _load(store.file("sessions", "sessions.json"))
    if not isinstance(entries, dict):
        raise ValueError("sessions.json is not a dictionary")
    return {key: str(entry.get("session_id")) for key, entry in entries.items() if isinstance(entry, dict)}


def _active(store: Store) -> list[str]:
    """Entries count whether or not their process is visible: it may live in another PID namespace."""
    try:
        listed = _load(os.path.join(store.folder, "runtime", "active_sessions.json"))
    except ValueError:  # Hermes treats a damaged list as empty too
        return []
    entries = listed.get("entries") if isinstance(listed, dict) else listed
    return (
        [str(entry.get("session_id")) for entry in entries if isinstance(entry, dict)]
        if isinstance(entries, list)
        else []
    )
