"""The rows that the gateway runtime keeps for sessions, which leave and come back with them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Any

from ...db.connection import select_in
from . import protocol, references

TABLES = ("gateway_routing", *protocol.TABLES)
Picked = tuple[str, str, list[Any]]
"""A table, a column, and the values in it that pick the rows."""


def selections(connection: sqlite3.Connection, ids: list[str]) -> list[Picked]:
    """In the order in which the rows can be inserted."""
    named = references.of(connection)
    admissions = _column(connection, "SELECT admission_id FROM session_admissions WHERE target_session_id IN (?)", ids)
    executions = _column(connection, "SELECT execution_id FROM worker_executions WHERE session_id IN (?)", ids)
    keys = {
        *(prefix + name for name in ids for prefix in protocol.OF_SESSION),
        *(prefix + name for name in admissions for prefix in protocol.OF_ADMISSION),
        *(key for name in ids for key in named.keys.get(name, ())),
    }
    routes = [
        row[0]
        for name in ids
        for route in named.routes.get(name, ())
        for row in connection.execute("SELECT rowid FROM gateway_routing WHERE scope = ? AND session_key = ?", route)
    ]
    return [
        ("state_meta", "key", sorted(keys)),
        ("gateway_routing", "rowid", routes),
        ("session_admissions", "target_session_id", ids if admissions else []),
        ("worker_executions", "execution_id", executions),
        ("worker_receipts", "execution_id", executions),
    ]


def _column(connection: sqlite3.Connection, query: str, ids: list[str]) -> list[str]:
    return [str(row[0]) for row in select_in(connection, query, ids)]


def texts(
    connection: sqlite3.Connection, ids: list[str], size: int
) -> Iterator[tuple[str, str, dict[str, Any], str, str]]:
    """The JSON cells larger than the size that repeat a turn: each with its session, table, key, column and value."""
    large = "length(CAST({} AS BLOB)) > " + str(size)
    admissions = "FROM session_admissions WHERE target_session_id IN (?)"
    for session, name, value in select_in(
        connection,
        f"SELECT target_session_id, admission_id, payload_json {admissions} AND {large.format('payload_json')}",
        ids,
    ):
        yield session, "session_admissions", {"admission_id": name}, "payload_json", value
    results = (
        f"FROM session_admissions JOIN state_meta ON key = '{protocol.RESULT}' || admission_id WHERE target_session_id "
        "IN (?)"
    )
    for session, key, value in select_in(
        connection, f"SELECT target_session_id, key, value {results} AND {large.format('value')}", ids
    ):
        yield session, "state_meta", {"key": key}, "value", value
    receipts = "FROM worker_executions JOIN worker_receipts USING (execution_id) WHERE session_id IN (?)"
    for session, name, sequence, value in select_in(
        connection,
        f"SELECT session_id, execution_id, sequence, result_json {receipts} AND {large.format('result_json')}",
        ids,
    ):
        yield session, "worker_receipts", {"execution_id": name, "sequence": sequence}, "result_json", value


def sizes(connection: sqlite3.Connection) -> Iterator[tuple[str, int]]:
    """The bytes of each session's receipt, admissions, results and worker receipts. A session comes more than once."""
    size = "ifnull(length(CAST({} AS BLOB)), 0)".format
    yield from protocol.under(
        connection, protocol.RECEIPT, f"substr(key, {len(protocol.RECEIPT) + 1}), {size('value')}"
    )
    yield from connection.execute(
        f"SELECT target_session_id, sum({size('payload_json')} + {size('value')}) FROM session_admissions "
        f"LEFT JOIN state_meta ON key = '{protocol.RESULT}' || admission_id GROUP BY 1"
    ).fetchall()
    yield from connection.execute(
        "SELECT session_id, "
        f"sum({size('result_json')}) FROM worker_executions JOIN worker_receipts USING (execution_id) GROUP BY 1"
    ).fetchall()
