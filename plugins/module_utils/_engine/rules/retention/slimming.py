"""Which cells of a message slimming replaces, and with what."""

from __future__ import annotations

import json
from typing import Any

from ...model.errors import InputError
from ...model.limits import parse_json
from ...model.plain import Json
from ...model.text import content
from ...model.units import size_text

REASONING_TEXT = ("reasoning", "reasoning_content")
# Providers check signatures in these, so a marker would make a resumed chat fail. They become NULL.
REASONING_DATA = ("reasoning_details", "codex_reasoning_items")
COLUMNS = ("content", *REASONING_TEXT, *REASONING_DATA)
_REMOVED = "removed by session maintenance]"
SMALLEST = 200  # well above a marker's size, so that a slimmed cell is never slimmed again


def size(cell: Any) -> int:
    return (
        len(cell.encode("utf-8", "surrogateescape"))
        if isinstance(cell, str)
        else len(cell)
        if isinstance(cell, bytes)
        else 0
    )


def _marker(what: str, amount: int) -> str:
    return f"[{size_text(amount)} of {what} {_REMOVED}"


def marked(message: Json) -> Json:
    """The cells of a message that have a marker."""
    return {name: cell for name in COLUMNS if isinstance(cell := message.get(name), str) and _REMOVED in cell}


def replacements(message: Json, threshold: int) -> Json:
    """New values for the cells that are larger than the threshold. Roles, tool calls and their ids never change."""
    bulky = {name: size(message[name]) for name in COLUMNS if size(message.get(name)) > max(threshold, SMALLEST)}
    changes: Json = {
        name: _marker("reasoning", bulky[name]) if name in REASONING_TEXT else None
        for name in bulky
        if name != "content"
    }
    if "content" in bulky and message["role"] == "tool":
        changes["content"] = _marker("tool output", bulky["content"])
    elif "content" in bulky:
        parts = content.parts_of(message["content"]) or []
        slim = [_without_image(part) for part in parts]
        if slim != parts:
            changes["content"] = content.stored(slim)
    return changes


def without_copies(cell: Any, threshold: int) -> str | None:
    """A JSON cell of the gateway's ledger, less what slimming takes from messages.

    None if it has nothing of the kind.
    """
    try:
        whole = parse_json(cell)
    except (ValueError, TypeError, InputError):
        return None
    slim = _slim_json(whole, max(threshold, SMALLEST))
    return None if slim == whole else json.dumps(slim, separators=(",", ":"))


def _slim_json(value: Any, threshold: int) -> Any:
    if isinstance(value, list):
        return [_slim_json(each, threshold) for each in value]
    if not isinstance(value, dict):
        return value
    if content.is_image(value):
        return _without_image(value) if len(json.dumps(value)) > threshold else value
    slim = {}
    for name, item in value.items():
        is_output = name == "content" and value.get("role") == "tool"
        amount = len(json.dumps(item)) if is_output or name in (*COLUMNS[1:], "last_reasoning") else 0
        if amount > threshold:
            slim[name] = (
                None if name in REASONING_DATA else _marker("tool output" if is_output else "reasoning", amount)
            )
        else:
            slim[name] = _slim_json(item, threshold)
    return slim


def _without_image(part: Any) -> Any:
    written = json.dumps(part) if content.is_image(part) else ""
    return (
        {"type": "text", "text": _marker("image", len(written))}
        if "base64" in written and len(written) > SMALLEST
        else part
    )
