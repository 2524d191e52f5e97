"""Read sessions the way the rules see them."""

from __future__ import annotations

import heapq
import json
import re
import sqlite3
import sys
import zlib
from array import array
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...model.errors import Refusal
from ...model.limits import ROW_BYTES, UNPACKED_BYTES
from ...model.reasons import Reason
from ...model.sessions import Doubt, Session
from ...model.units import EARLIEST, LATEST, plausible
from ..db.connection import quoted, scan_messages, select_in
from ..db.schema import Schema
from ..hermes.gateway import holdings, receipts

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_TEXT_COLUMNS = {
    "parent": "parent_session_id",
    "end_reason": "end_reason",
    "title": "title",
    "title_source": "title_source",
    "model": "model",
    "provider": "billing_provider",
    "user": "user_id",
    "chat_id": "chat_id",
    "chat_type": "chat_type",
    "cwd": "cwd",
    "branch": "git_branch",
    "session_key": "session_key",
}
_COLUMN_OF = {
    **_TEXT_COLUMNS,
    "archived": "archived",
    "tool_calls": "tool_call_count",
    "tokens": "input_tokens",
    "cost": "estimated_cost_usd",
}
_READ = (
    *_COLUMN_OF.values(),
    "id",
    "source",
    "created_source",
    "started_at",
    "ended_at",
    "last_activity_at",
    "output_tokens",
    "actual_cost_usd",
    "pinned",
    "hidden",
    "handoff_state",
    "model_config",
)
# Hermes adopts only an unowned local session, so a merged one keeps these in model_config, where filters still see
# them.
MERGED_FOR = ("source", "user", "chat_id", "chat_type")
_OTHER_UNIT = f"BETWEEN {EARLIEST * 1e3} AND {LATEST * 1e9}"  # milli-, micro- or nanoseconds
_ACTIVITY = (
    f"SELECT session_id, count(*), max(CASE WHEN timestamp BETWEEN {EARLIEST} AND {LATEST} THEN timestamp END), "
    f"total(timestamp {_OTHER_UNIT}) FROM messages {{}} GROUP BY session_id"
)


class Reading(NamedTuple):
    sessions: dict[str, Session]
    orphans: dict[str, int]
    unreadable: list[str]  # ids that are not text, under a stand-in name
    in_seconds: bool
    doubts: dict[str, Doubt]


def missing_fields(schema: Schema) -> frozenset[str]:
    return frozenset(name for name, column in _COLUMN_OF.items() if column not in schema.columns["sessions"])


def read_all(connection: sqlite3.Connection, schema: Schema) -> Reading:
    """The caller holds a transaction, so that sessions and messages agree."""
    activity = {row[0]: row[1:] for row in connection.execute(_ACTIVITY.format(""))}
    messages, other_unit = sum(each[0] for each in activity.values()), sum(each[2] for each in activity.values())
    sessions, other_starts = {}, 0
    unreadable: list[str] = []
    columns = _columns(schema)
    for cells in connection.execute(f"SELECT {', '.join(columns)} FROM sessions"):
        row = dict(zip(columns, cells))
        count, newest, _other = activity.pop(row["id"], (0, None, 0))
        if not is_clean_text(row["id"]):
            row["id"] = f"{ascii(row['id'])} ({len(unreadable) + 1})"
            unreadable.append(row["id"])
        row["id"] = sys.intern(row["id"])
        other_starts += (
            isinstance(row["started_at"], (int, float)) and EARLIEST * 1e3 <= row["started_at"] <= LATEST * 1e9
        )
        sessions[row["id"]] = from_row(row, count, newest)
    in_seconds = other_starts * 2 <= len(sessions) and other_unit * 2 <= messages
    return Reading(
        sessions,
        {name: each[0] for name, each in activity.items()},
        unreadable,
        in_seconds,
        receipts.annotate(connection, schema, sessions),
    )


def require_seconds(reading: Reading) -> None:
    if not reading.in_seconds:
        raise Refusal(
            "its times are not Unix seconds (most look like milliseconds), so no age can be trusted",
            "Find the program that wrote them and convert started_at, ended_at and timestamp to seconds",
        )


def read_some(connection: sqlite3.Connection, schema: Schema, ids: Iterable[str]) -> dict[str, Session]:
    wanted, columns = list(ids), _columns(schema)
    activity = {row[0]: row[1:3] for row in select_in(connection, _ACTIVITY.format("WHERE session_id IN (?)"), wanted)}
    rows = (
        dict(zip(columns, cells))
        for cells in select_in(connection, f"SELECT {', '.join(columns)} FROM sessions WHERE id IN (?)", wanted)
    )
    return {row["id"]: from_row(row, *activity.get(row["id"], (0, None))) for row in rows}


def read_others(connection: sqlite3.Connection, schema: Schema, known: Container[str]) -> dict[str, Session]:
    """All but the `known`, which is much quicker where those are most."""
    ids = (name for (name,) in connection.execute("SELECT id FROM sessions"))
    found = read_some(connection, schema, (name for name in ids if name not in known and is_clean_text(name)))
    receipts.annotate(connection, schema, found)
    return found


def children_of(connection: sqlite3.Connection, ids: Iterable[str]) -> dict[str, str]:
    """Child to parent."""
    return dict(select_in(connection, "SELECT id, parent_session_id FROM sessions WHERE parent_session_id IN (?)", ids))


def is_clean_text(value: object) -> bool:
    return isinstance(value, str) and (value.isascii() or not _SURROGATE.search(value))


def _columns(schema: Schema) -> list[str]:
    return [name for name in _READ if name in schema.columns["sessions"]]


def _amount(value: Any) -> Any:
    return value if isinstance(value, (int, float)) and 0 <= value < 1e18 else 0


def from_row(row: Mapping[str, Any], messages: int, newest_message: float | None) -> Session:
    get = row.get
    started = plausible(get("started_at"))
    texts: dict[str, Any] = {
        name: sys.intern(str(row[column])) for name, column in _TEXT_COLUMNS.items() if get(column) is not None
    }
    hidden_surface = get("source") == "local" and get("created_source") not in (None, "", "local")
    texts["source"] = sys.intern(str(get("created_source" if hidden_surface else "source") or ""))
    return Session(
        id=row["id"],
        stored_source="local" if hidden_surface else None,
        started_at=started,
        ended_at=get("ended_at") if not isinstance(get("ended_at"), bytes) else 0,
        last_active=max(newest_message or 0, plausible(get("last_activity_at")) or 0) or started,
        messages=messages,
        tool_calls=_amount(get("tool_call_count")),
        tokens=_amount(get("input_tokens")) + _amount(get("output_tokens")),
        cost=_amount(get("estimated_cost_usd") if get("actual_cost_usd") is None else get("actual_cost_usd")),
        pinned=bool(get("pinned")),
        archived=bool(get("archived")),
        hidden=bool(get("hidden")),
        handing_off=get("handoff_state") in ("pending", "running"),
        **{**texts, **_markers(get("model_config"))},
    )


def _markers(model_config: Any) -> dict[str, Any]:
    if not isinstance(model_config, str) or "_from" not in model_config:
        return {}
    try:
        config = dict(json.loads(model_config))
    except (ValueError, TypeError, RecursionError):
        return {}
    named = {key: value for key, value in config.items() if isinstance(value, str)}
    merged, behalf = config.get("_merged_from"), config.get("_merged_for")
    return {
        **({name: str(behalf[name]) for name in MERGED_FOR if behalf.get(name)} if isinstance(behalf, dict) else {}),
        "delegate_from": named.get("_delegate_from"),
        "forked_from": tuple(named[key] for key in ("_branched_from", "_reset_from") if key in named),
        "merged_from": tuple(map(str, merged)) if isinstance(merged, list) else (),
    }


def to_row(session: Session) -> dict[str, Any]:
    """The columns of a new session."""
    own = {name: getattr(session, name) for name in ("id", "source", "started_at", "ended_at")}
    return {**own, **{column: getattr(session, name) for name, column in _TEXT_COLUMNS.items()}}


def bytes_of(*columns: str) -> str:
    """SQL for the size of some cells.

    The cast matters: length() of text stops at a NUL, and multimodal content starts with one.
    """
    return " + ".join(f"ifnull(length(CAST({quoted(name)} AS BLOB)), 0)" for name in columns) or "0"


class Measures(NamedTuple):
    sizes: dict[str, int]  # row bytes by session
    unfit: dict[str, Reason]  # the sessions whose rows cannot be archived whole
    of_messages: Sequence[int]  # the bytes of each, in the table's order


def measure(connection: sqlite3.Connection, schema: Schema) -> Measures:
    stable = [
        name for name in schema.columns["sessions"] if name not in ("ended_at", "end_reason", "parent_session_id")
    ]
    sizes, of_messages = Counter[str](), array("q")
    for name, size in connection.execute(f"SELECT id, {bytes_of(*stable)} FROM sessions"):
        sizes[sys.intern(name) if isinstance(name, str) else name] = size  # the snapshot has the same ids
    spared = {name: Reason.TOO_LARGE for name, size in sizes.items() if size > ROW_BYTES}
    media = "media_content IS NOT NULL" if "media_content" in schema.columns["messages"] else "0"
    for session, size, has_media in scan_messages(
        connection, f"session_id, {bytes_of(*schema.columns['messages'])}, {media}"
    ):
        sizes[session] += size
        of_messages.append(size)
        if size > ROW_BYTES or has_media:
            spared[session] = Reason.EXTERNAL_MEDIA if has_media else Reason.TOO_LARGE
    for session, size in holdings.sizes(connection) if schema.runtime.known else ():
        if session in sizes:
            sizes[session] += size
    spared.update((name, Reason.TOO_LARGE) for name, size in sizes.items() if size > UNPACKED_BYTES // 8)
    return Measures(sizes, spared, of_messages)


def existing(connection: sqlite3.Connection, ids: Iterable[str]) -> set[str]:
    return {row[0] for row in select_in(connection, "SELECT id FROM sessions WHERE id IN (?)", ids)}


def among(connection: sqlite3.Connection, ids: Container[str]) -> list[str]:
    """Like `existing`, for very many ids."""
    return [row[0] for row in connection.execute("SELECT id FROM sessions") if row[0] in ids]


def with_usage(connection: sqlite3.Connection, schema: Schema) -> set[str]:
    """The sessions that usage rows name, whether or not they exist."""
    present = "session_model_usage" in schema.owned
    return (
        {row[0] for row in connection.execute("SELECT DISTINCT session_id FROM session_model_usage")}
        if present
        else set()
    )


def imported_by_hermes(connection: sqlite3.Connection, schema: Schema) -> Iterator[str]:
    """The ids, in their own harness, of the sessions that `hermes sessions import` brought in."""
    query = "SELECT origin_json FROM sessions WHERE instr(origin_json, 'imported_from')"
    for (origin,) in connection.execute(query) if "origin_json" in schema.columns["sessions"] else ():
        with suppress(ValueError, LookupError, TypeError):
            yield str(json.loads(origin)["imported_from"]["foreign_session_id"])


def sample(connection: sqlite3.Connection, size: int) -> tuple[int, list[str]]:
    """How many sessions there are, and the ids of some from all over the table, chosen alike every time."""
    ids = [row[0] for row in connection.execute("SELECT id FROM sessions")]
    return len(ids), heapq.nsmallest(size, filter(is_clean_text, ids), key=lambda name: zlib.crc32(name.encode()))
