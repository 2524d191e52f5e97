"""The names in the protocol of Hermes's gateway runtime (schema 32 and 33), and whether a store follows it.

Nothing records the protocol's revision, so it is recognised by its tables, its trigger and its keys.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

NEWEST_SCHEMA = 33
TABLES = {
    "session_admissions": (
        "seq admission_id request_id principal_id target_session_id lineage_json payload_json payload_digest "
        "intent status outcome owner_epoch generation"
    ),
    "worker_executions": "execution_id session_id kind owner_epoch generation status adoption_digest last_sequence",
    "worker_receipts": "execution_id sequence payload_digest result_json",
}
SESSION_COLUMNS = {"session_admissions": "target_session_id", "worker_executions": "session_id"}
_GUARD = "sessions_runtime_ledger_delete_guard"

# Keys of state_meta that end in a session's id.
RECEIPT = "gateway.local_policy.v1:"
MARKER = "gateway.retired_session.v1."
FENCE = "gateway.retired_route.v1."  # in the home's own store, followed by PROFILE:ID
OF_SESSION = (
    RECEIPT,
    "gateway.local_legacy.v1:",
    "gateway.history_control.v1.",
    "gateway.viewer_close.v1:",
    "gateway.deferred_pick.v1.",
    "gateway.api.settings.v1.",
    "gateway.api.binding.v1.",
)
# Keys that end in an admission's id.
RESULT = "gateway.admission.result.v1."
OF_ADMISSION = (RESULT, "gateway.admission.settled_at.v1.")
# Keys whose value names a session.
MUTATION, API_CONVERSATION = "gateway.mutation.v1.", "gateway.api.conversation.v1."
# What Hermes's own prune leaves in place of ledger rows.
DEAD_ADMISSION, DEAD_WORKER = "gateway.terminal_admission.v1.", "gateway.terminal_worker.v1."
DEAD_IDENTITY = "gateway.terminal_identity.v1."
KNOWN = (
    *OF_SESSION,
    *OF_ADMISSION,
    MARKER,
    FENCE,
    MUTATION,
    API_CONVERSATION,
    DEAD_ADMISSION,
    DEAD_WORKER,
    DEAD_IDENTITY,
)


class Runtime(NamedTuple):
    present: bool = False
    fault: str | None = None  # how it differs from the protocol that we know

    @property
    def known(self) -> bool:
        return self.present and self.fault is None


def recognise(
    connection: sqlite3.Connection,
    version: int | None,
    columns: Mapping[str, tuple[str, ...]],
    triggers: Container[str],
) -> Runtime:
    has_receipts = "state_meta" in columns and any(under(connection, RECEIPT, "1", limit=1))
    if not has_receipts and TABLES.keys().isdisjoint(columns):
        return Runtime()
    return Runtime(True, next(_differences(version, columns, triggers), None))


def _differences(
    version: int | None, columns: Mapping[str, tuple[str, ...]], triggers: Container[str]
) -> Iterator[str]:
    if version is not None and version > NEWEST_SCHEMA:
        yield f"schema {version} is newer than {NEWEST_SCHEMA}"
    for table in (*TABLES, "state_meta", "gateway_routing"):
        if table not in columns:
            yield f"the table {table} is missing"
        for name in sorted(set(TABLES[table].split()) ^ set(columns.get(table, ()))) if table in TABLES else ():
            yield f"the ledger column {table}.{name} is {'unknown' if name in columns.get(table, ()) else 'missing'}"
    if _GUARD not in triggers:
        yield f"the trigger {_GUARD} is missing"


def after(prefix: str) -> str:
    """The first key that sorts after all those with the prefix."""
    return prefix[:-1] + chr(ord(prefix[-1]) + 1)


def under(connection: sqlite3.Connection, prefix: str, columns: str, limit: int = -1) -> Iterator[Any]:
    """The rows of state_meta whose key has the prefix."""
    return connection.execute(
        f"SELECT {columns} FROM state_meta WHERE key >= ? AND key < ? LIMIT ?", (prefix, after(prefix), limit)
    )


def field(*paths: str, of: str = "value") -> str:
    """SQL for what a JSON cell holds at the path, or a JSON list for several. NULL if the cell is not JSON."""
    return f"CASE WHEN json_valid({of}) THEN json_extract({of}, {', '.join(repr('$.' + path) for path in paths)}) END"
