"""Transcripts that Hermes wrote: session_<id>.json, <id>.jsonl, and the histories that it could not store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any

from ...model.errors import InputError
from ...model.limits import LINE_BYTES, bounded_lines, parse_json
from ...model.plain import Json
from ...model.storage import Store
from ...model.units import plausible, size_text
from ..hermes import exports, transcripts
from ..system import files
from ..tables import sessions
from .kept import Contents, Kept

PENDING = "pending_messages"
_COLUMNS = ("role", "content", "tool_calls", "tool_call_id", "tool_name", "finish_reason", "reasoning")


def listed(store: Store) -> list[Kept]:
    """Of a session's two files, the gateway's comes first: it dates every message."""
    in_sessions = [
        (store.file("sessions", each.name), name)
        for name, found in transcripts.by_session(store, ())[1].items()
        for each in sorted(found, key=lambda each: not each.name.endswith(".jsonl"))
        if each.name in (f"{name}.jsonl", f"session_{name}.json")
    ]
    return [
        Kept("transcript", path, partial(_opened, path, name), name) for path, name in (*_unstored(store), *in_sessions)
    ]


def _unstored(store: Store) -> list[tuple[str, str]]:
    """The path and session of each whole history, newest first. Hermes itself replays the single messages there."""
    found = []
    for path in (store.file(PENDING, name) for name in files.names_in(store.file(PENDING)) if name.endswith(".json")):
        with suppress(InputError, OSError, ValueError):
            if os.path.isfile(path) and isinstance(name := _parse(path)[0].get("session_id"), str):
                found.append((os.path.getmtime(path), path, name))
    return [(path, name) for _modified, path, name in sorted(found, reverse=True)]


@contextmanager
def _opened(path: str, name: str) -> Iterator[Contents]:
    try:
        about, messages = _parse(path)
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error})") from None
    document = _document(name, about, messages, os.path.getmtime(path))
    rows = exports.rows_of(document)
    said = document["messages"]
    found = {name: sessions.from_row(rows[0].as_dict(), len(said), said[-1]["timestamp"])} if said else {}
    yield Contents(found, lambda _ids: iter(rows))


def _parse(path: str) -> tuple[Json, list[Json]]:
    if files.size_of(path) > LINE_BYTES:
        raise InputError(f"it is larger than {size_text(LINE_BYTES)}")
    lines = bounded_lines(path)
    if path.endswith(".jsonl"):
        about, messages = {}, [parse_json(line) for line in lines if line.strip()]
    else:
        about = parse_json(b"".join(lines))
        messages = about.get("messages") if isinstance(about, dict) else None  # type: ignore[assignment]
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise InputError("it holds no list of messages")
    about = next((each for each in messages if each.get("role") == "session_meta"), about)
    return about, [each for each in messages if each.get("role") != "session_meta"]


def _moment(value: Any) -> float | None:
    """Hermes writes Unix seconds, or the host's local time."""
    with suppress(ValueError, OverflowError):
        return plausible(datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value)
    return None


def _document(name: str, about: Json, messages: list[Json], modified: float) -> Json:
    """In the shape of an export. A message with no time has that of the one before it."""
    times = [_moment(each.get("timestamp")) for each in messages]
    if times and not times[-1]:
        times[-1] = _moment(about.get("last_updated"))
    started = moment = min(filter(None, [_moment(about.get("session_start")), *times]), default=modified)
    dated = []
    for message, time in zip(messages, times):
        moment = time or moment
        dated.append({**{key: message[key] for key in _COLUMNS if key in message}, "timestamp": moment})
    return {
        "id": name,
        "source": about.get("platform") or "unknown",
        "model": about.get("model"),
        "started_at": started,
        "tool_call_count": sum(len(each["tool_calls"]) for each in dated if isinstance(each.get("tool_calls"), list)),
        "messages": dated,
    }
