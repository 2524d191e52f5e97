"""Where a database's bytes are."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from ...model.plain import Json
from ..tables import sessions
from . import connection as db
from . import search
from .schema import Schema


def by_kind(connection: sqlite3.Connection, schema: Schema, reasoning_columns: Iterable[str]) -> dict[str, int]:
    content = sessions.bytes_of("content")
    has_image = f"{search.NUL_PREFIXED} AND instr(CAST(content AS BLOB), CAST(';base64,' AS BLOB))"
    reasoning = sessions.bytes_of(*(name for name in reasoning_columns if name in schema.columns["messages"]))
    totals = {"tool_output": 0, "reasoning": 0, "images": 0}
    kind = f"CASE WHEN {has_image} THEN 'images' WHEN role = 'tool' THEN 'tool_output' END"
    for name, size, thought in db.scan_messages(connection, f"{kind}, {content}, {reasoning}"):
        totals["reasoning"] += thought
        if name:
            totals[name] += size
    return totals


def by_object(connection: sqlite3.Connection, schema: Schema) -> Json:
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
