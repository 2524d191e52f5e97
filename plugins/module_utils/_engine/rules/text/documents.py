"""A conversation as a document for people.

Both forms are made piece by piece, so that a long one needs little memory.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...model.plain import Json
from ...model.text import content
from ...model.units import iso, plausible

EXPORT_KEY, EXPORT_FORMAT = "hermes_ops_export", 1
_BACKTICKS = re.compile("`+")


def readable(row: Json) -> Json:
    """Without what JSON cannot hold. Bytes become text, so that redaction sees them."""

    def cell(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {name: cell(value) for name, value in row.items() if name != "display_identity"}


def as_json(sessions: list[Json], messages: Iterable[Json]) -> Iterator[str]:
    """One line. Like Hermes's own export, it has the newest session's columns at the top."""
    head = {
        EXPORT_KEY: EXPORT_FORMAT,
        **sessions[-1],
        "lineage_session_ids": [each["id"] for each in sessions],
        "earlier_sessions": sessions[:-1],
    }
    yield json.dumps(head, ensure_ascii=False)[:-1] + ', "messages": ['
    for position, message in enumerate(messages):
        yield ", " * bool(position) + json.dumps(message, ensure_ascii=False)
    yield "]}\n"


def as_markdown(sessions: list[Json], messages: Iterable[Json]) -> Iterator[str]:
    title = next((each["title"] for each in reversed(sessions) if each.get("title")), sessions[0]["id"])
    yield f"# {plain(title)}\n\n"
    for each in sessions:
        yield (
            f"- Session {plain(each['id'])}: {plain(each['source'])}, {plain(each.get('model') or 'no model')}, "
            f"begun {_when(each['started_at'])}\n"
        )
    for message in messages:
        state = "" if message.get("active", 1) else " (compacted)" if message.get("compacted") else " (rewound)"
        tool = f" {plain(message['tool_name'])}" if message.get("tool_name") else ""
        yield f"\n## {plain(message['role'])}{tool}, {_when(message['timestamp'])}{state}\n"
        reasoning = message.get("reasoning") or message.get("reasoning_content")
        for label, text in (
            ("Reasoning:\n\n", reasoning),
            ("", content.text_of(message["content"])),
            ("Tool calls:\n\n", message.get("tool_calls")),
        ):
            if text:
                yield f"\n{label}{fenced(str(text))}\n"


def _when(moment: Any) -> str:
    return iso(moment) if plausible(moment) else "undated"


def plain(text: Any) -> str:
    """One line of Markdown that shows as the text itself."""
    return re.sub(r"([\\`*_\[\]<>|&#~!{}])", r"\\\1", " ".join(str(text).split()))


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
