"""What a store's schema offers, found from the schema itself and not from its version."""

from __future__ import annotations

import re
import sqlite3
from typing import NamedTuple

from ...model.errors import Refusal
from ..hermes.gateway import protocol
from ..hermes.gateway.protocol import Runtime
from .connection import quoted, scalar

_REQUIRED = {
    "sessions": ("id", "source", "started_at", "ended_at", "end_reason", "parent_session_id"),
    "messages": ("id", "session_id", "role", "content", "timestamp"),
}
# Rows that belong to one session: they are archived, deleted and restored with it. Messages come first.
OWNED = {"messages": "session_id", "session_model_usage": "session_id", "async_delegations": "parent_session_id"}
META_PREFIXES = ("goal:", "loop:", "heartbeat:")
_UNDERSTOOD = frozenset({*OWNED, "sessions", "compression_locks", "session_turn_leases", "telegram_dm_topic_bindings"})

# Columns and references follow from the tables' definitions, which a run reads dozens of times.
_known_tables: dict[object, tuple[dict[str, tuple[str, ...]], tuple[tuple[str, str], ...]]] = {}


class SearchIndex(NamedTuple):
    name: str
    sql: str
    inline: bool  # it keeps its own copy of the text
    triggers: tuple[tuple[str, str], ...]  # name and definition

    @property
    def trigram(self) -> bool:
        return "trigram" in self.sql.partition("(")[2].partition("tokenize")[2]


class Schema(NamedTuple):
    version: int | None
    columns: dict[str, tuple[str, ...]]  # of ordinary tables
    indexes: tuple[SearchIndex, ...]
    strangers: tuple[tuple[str, str], ...]  # a table that we do not know, and a query for the sessions that it names
    rewrites_cells: bool  # a trigger on messages changes messages
    runtime: Runtime

    @property
    def layout(self) -> str:
        return "none" if not self.indexes else "inline" if any(index.inline for index in self.indexes) else "external"

    @property
    def owned(self) -> dict[str, str]:
        return {table: column for table, column in OWNED.items() if column in self.columns.get(table, ())}

    @property
    def prompt_columns(self) -> list[str]:
        """Columns of sessions that name a row of system_prompts."""
        names = ("system_prompt_hash", "tool_names") if "system_prompts" in self.columns else ()
        return [name for name in names if name in self.columns["sessions"]]


def inspect(connection: sqlite3.Connection) -> Schema:
    objects = connection.execute(
        "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE type IN ('table', 'trigger')"
    ).fetchall()
    tables = {name: sql for kind, name, _table, sql in objects if kind == "table"}
    triggers = [(name, sql) for kind, name, table, sql in objects if kind == "trigger" and table == "messages"]
    virtual = {name: sql for name, sql in tables.items() if sql.upper().startswith("CREATE VIRTUAL")}
    shadows = {f"{name}_{part}" for name in virtual for part in ("data", "idx", "content", "docsize", "config")}
    ordinary = tuple(
        each for each in tables.items() if each[0] not in {*virtual, *shadows} and not each[0].startswith("sqlite_")
    )
    if ordinary not in _known_tables:
        found = {
            name: tuple(row[1] for row in connection.execute(f"PRAGMA table_info({quoted(name)})"))
            for name, _sql in ordinary
        }
        _known_tables[ordinary] = found, _strangers(connection, found)
    columns, strangers = _known_tables[ordinary]
    for table, needed in _REQUIRED.items():
        absent = [name for name in needed if name not in columns.get(table, ())]
        if absent:
            raise Refusal(
                f"this is not a Hermes store that we understand: it has no {table}.{absent[0]}",
                "Check the path in homes",
            )
    indexes = tuple(
        SearchIndex(
            name,
            sql,
            f"{name}_content" in tables,
            tuple(each for each in triggers if re.search(rf"\b{re.escape(name)}\b", each[1])),
        )
        for name, sql in virtual.items()
        if name.startswith("messages_fts")
    )
    version = (
        scalar(connection, "SELECT max(version) FROM schema_version")
        if "version" in columns.get("schema_version", ())
        else None
    )
    rewrites = any(re.search(r"UPDATE\s+messages\s+SET", sql, re.IGNORECASE) for _name, sql in triggers)
    version = version if isinstance(version, int) else None
    runtime = protocol.recognise(
        connection, version, columns, {name for kind, name, _table, _sql in objects if kind == "trigger"}
    )
    return Schema(version, columns, indexes, strangers, rewrites, runtime)


def _strangers(connection: sqlite3.Connection, columns: dict[str, tuple[str, ...]]) -> tuple[tuple[str, str], ...]:
    found = []
    for table in sorted(columns.keys() - _UNDERSTOOD - protocol.TABLES.keys()):
        targets = {
            name: ("sessions", "id") for name in columns[table] if name == "session_id" or name.endswith("_session_id")
        }
        for key in connection.execute(f"PRAGMA foreign_key_list({quoted(table)})"):
            targets[key[3]] = (key[2].lower(), key[4] or "id")
        for name, (target, key_column) in targets.items():
            if target in _REQUIRED:
                session = "id" if target == "sessions" else "session_id"
                found.append(
                    (
                        table,
                        f"SELECT {session} FROM {target} WHERE {quoted(key_column)} IN (SELECT {quoted(name)} FROM "
                        f"{quoted(table)})",
                    )
                )
            elif target in protocol.SESSION_COLUMNS and {key_column, protocol.SESSION_COLUMNS[target]} <= set(
                columns.get(target, ())
            ):
                named = f"{quoted(key_column)} IN (SELECT {quoted(name)} FROM {quoted(table)})"
                found.append((table, f"SELECT {protocol.SESSION_COLUMNS[target]} FROM {target} WHERE {named}"))
    return tuple(found)
