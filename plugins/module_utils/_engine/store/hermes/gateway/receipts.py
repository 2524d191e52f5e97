"""What the gateway runtime knows of sessions: lineages, cron jobs, unfinished turns, and what we cannot make out."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ....model.sessions import Doubt, Session, local_chat
from ...db.connection import scalar, select_in
from ...db.schema import Schema
from . import protocol
from .protocol import RECEIPT, SESSION_COLUMNS, field, under

_KEYED_REQUESTS = ("bot-chat:", "a2a:", "hosted:")
_KEYED_SOURCES = ("bot_room", "webhook")
_KEYED_ID = re.compile(r"api-[0-9a-f]{16}")
_UPGRADE = "Upgrade hermes_ops.sessions, or delete them with `hermes sessions prune`, which keeps no archive"
_DELETE = "If they can go, delete them with `hermes sessions delete ID`, which keeps no archive"


class Receipt(NamedTuple):
    lineage: list[str]
    request: str


def annotate(connection: sqlite3.Connection, schema: Schema, sessions: dict[str, Session]) -> dict[str, Doubt]:
    """Add to the sessions what the runtime records of them. Returns those that are not understood."""
    if not schema.runtime.present:
        return {}
    doubts = _follow_receipts(connection, schema, sessions) if "state_meta" in schema.columns else {}
    admitted = {
        row[0]
        for table, column in _ledgers(schema)
        for row in connection.execute(f"SELECT DISTINCT {column} FROM {table}")
    }
    for name, each in sessions.items():
        keyed = each.keyed or each.source in _KEYED_SOURCES or bool(_KEYED_ID.fullmatch(name))
        if keyed or name in admitted or each.lineage:
            sessions[name] = each._replace(keyed=keyed, admitted=name in admitted or bool(each.lineage))
    if schema.runtime.fault:
        touched = (
            name
            for name, each in sessions.items()
            if each.admitted or each.stored_source or local_chat(each.session_key)
        )
        doubts.update(dict.fromkeys(touched, Doubt(schema.runtime.fault, _UPGRADE)))
    return {**unknown_keys(connection, schema), **doubts}


def _ledgers(schema: Schema) -> list[tuple[str, str]]:
    return [(table, column) for table, column in SESSION_COLUMNS.items() if column in schema.columns.get(table, ())]


def _follow_receipts(connection: sqlite3.Connection, schema: Schema, sessions: dict[str, Session]) -> dict[str, Doubt]:
    doubts, unreadable = {}, set()
    for key, fields in under(
        connection, RECEIPT, f"key, {field('session_id', 'entry.session_id', 'lineage', 'request_id')}"
    ):
        name = key.removeprefix(RECEIPT)
        receipt = _parse(name, fields)
        if receipt is None:
            unreadable.add(name)
            continue
        facts: dict[str, Any] = {
            "job": _job(connection, key, receipt.request),
            "keyed": receipt.request.startswith(_KEYED_REQUESTS),
        }
        absent = [member for member in receipt.lineage if member not in sessions]
        for member in (each for each in receipt.lineage if each in sessions):
            if absent:
                remedy = f"Bring it back with restore.yml and -e hermes_maintenance_ids={','.join(absent)}"
                doubts[member] = Doubt(
                    "a part of the conversation is missing, so Hermes refuses to go on with it", remedy
                )
            elif sessions[member].lineage:
                doubts[member] = doubts[name] = Doubt("two receipts claim one session", _DELETE)
            sessions[member] = sessions[member]._replace(lineage=name, **facts)
    for name, each in sessions.items() if unreadable else ():
        if lineage := next(
            (chat for chat in (name, each.chat_id, local_chat(each.session_key)) if chat in unreadable), None
        ):
            sessions[name], doubts[name] = (
                each._replace(lineage=lineage),
                Doubt("the receipt in state_meta does not parse", _DELETE),
            )
    return {**_stray_routes(connection, schema, sessions), **doubts}


def _parse(name: str, fields: str | None) -> Receipt | None:
    owner, tip, lineage, request = json.loads(fields or "[0, 0, 0, 0]")
    lineage = [name] if lineage is None else lineage
    if not isinstance(lineage, list) or not all(isinstance(each, str) for each in (request, *lineage)):
        return None
    return Receipt(lineage, request) if lineage and (owner, lineage[0], lineage[-1]) == (name, name, tip) else None


def _job(connection: sqlite3.Connection, key: str, request: str) -> str | None:
    """A request id is cron:JOB:EXECUTION. Where either has a colon, only the frozen request tells them apart."""
    parts = request.split(":")
    if parts[0] != "cron" or len(parts) < 3:
        return None
    if len(parts) == 3:
        return parts[1]
    frozen = f"(SELECT {field('policy.request_json')} AS request FROM state_meta WHERE key = ?)"
    return str(
        scalar(connection, f"SELECT {field('cron_job.id', of='request')} FROM {frozen}", key) or ":".join(parts[1:-1])
    )


def _stray_routes(connection: sqlite3.Connection, schema: Schema, sessions: dict[str, Session]) -> dict[str, Doubt]:
    """A local route is found by its key. One that leads out of its own lineage would be left dangling."""
    if "gateway_routing" not in schema.columns:
        return {}
    routes = connection.execute(f"SELECT session_key, {field('session_id', of='entry_json')} FROM gateway_routing")
    stray = {}
    for chat, target in ((local_chat(key), target) for key, target in routes.fetchall() if target in sessions):
        if chat and chat not in (target, sessions[target].lineage):
            chain = _handed_off(sessions, chat, target)
            sessions.update((name, sessions[name]._replace(lineage=chat)) for name in chain)
            stray.update(
                {} if chain else {target: Doubt("the local route of another conversation leads to it", _DELETE)}
            )
    return stray


def _handed_off(sessions: dict[str, Session], root: str, tip: str) -> list[str]:
    """A hand-off deletes the receipt and leaves the route. Returns the lineage that it had, if this is one."""
    chain: list[str] = []
    name: str | None = tip
    while name and name in sessions and name not in chain and not sessions[name].lineage:
        chain.append(name)
        if name == root:
            return chain
        name = sessions[name].parent
    return []


def unfinished(connection: sqlite3.Connection, schema: Schema) -> Iterator[str]:
    """The sessions with a turn that is queued, running or of unknown outcome."""
    for table, column in SESSION_COLUMNS.items() if schema.runtime.known else ():
        yield from (row[0] for row in connection.execute(f"SELECT {column} FROM {table} WHERE status <> 'terminal'"))


def unknown_keys(connection: sqlite3.Connection, schema: Schema) -> dict[str, Doubt]:
    """The sessions that a gateway key of a kind that we do not know is about."""
    if not schema.runtime.present or "state_meta" not in schema.columns:
        return {}
    kinds: dict[str, str] = {}  # by the id that a key may end in
    for key in _keys_outside(connection, protocol.KNOWN):
        kinds.update((key[at.end() :], key[: at.end()]) for at in re.finditer(r"[\W_]", key))
    owners = [("sessions", "id", "id")]
    if schema.runtime.known:
        owners += [
            ("session_admissions", "admission_id", "target_session_id"),
            ("worker_executions", "execution_id", "session_id"),
        ]
    return {
        session: Doubt(f"state_meta has a key of the unknown kind {kinds[name]}*", _UPGRADE)
        for table, column, owner in owners
        for name, session in select_in(
            connection, f"SELECT {column}, {owner} FROM {table} WHERE {column} IN (?)", filter(str.isascii, kinds)
        )
    }


def _keys_outside(connection: sqlite3.Connection, prefixes: Iterable[str]) -> Iterator[str]:
    """Read from the gaps between the known kinds, so that the many known keys cost nothing."""
    edges = [
        "gateway.",
        *(edge for prefix in sorted(prefixes) for edge in (prefix, protocol.after(prefix))),
        protocol.after("gateway."),
    ]
    for gap in zip(edges[::2], edges[1::2]):
        yield from (row[0] for row in connection.execute("SELECT key FROM state_meta WHERE key >= ? AND key < ?", gap))


def homes_named(connection: sqlite3.Connection) -> set[Any]:
    """The profile folders, as Hermes sees them, that the store's receipts were issued for."""
    return {row[0] for row in under(connection, RECEIPT, f"DISTINCT {field('profile_id')}")}
