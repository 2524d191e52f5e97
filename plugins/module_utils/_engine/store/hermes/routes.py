"""Removing a store's own routes. A running gateway would save them again, so none may hold the store."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Collection

from ...model.storage import Store
from ..db.schema import Schema
from ..system import files

_TARGETS = {
    "gateway_routing": "CASE WHEN json_valid(entry_json) THEN json_extract(entry_json, '$.session_id') END",
    "telegram_dm_topic_bindings": "session_id",
}


def drop_from_tables(connection: sqlite3.Connection, schema: Schema, ids: Collection[str]) -> None:
    for table in _TARGETS.keys() & schema.columns.keys():
        connection.execute(
            f"DELETE FROM {table} WHERE {_TARGETS[table]} IN (SELECT value FROM json_each(?))", (json.dumps([*ids]),)
        )


def drop_from_file(store: Store, ids: Collection[str]) -> bool:
    """Returns whether there were any."""
    path = os.path.realpath(store.file("sessions", "sessions.json"))
    entries = json.loads((files.content(path) or b"").strip() or b"{}")
    kept = {
        key: entry
        for key, entry in entries.items()
        if not (isinstance(entry, dict) and str(entry.get("session_id")) in ids)
    }
    if len(kept) < len(entries):
        with files.writing(path, access=files.Access.of(path), note=True) as output:
            output.write(json.dumps(kept, indent=2).encode())
    return len(kept) < len(entries)
