"""Which cells of a message slimming replaces, and with what."""

from __future__ import annotations

import json
from typing import Any

from .. import content
from ..model import Json
from ..units import size_text

REASONING_TEXT = ("reasoning", "reasoning_content")
# Providers check signatures in these, so a marker would make a resumed chat fail. They become NULL.
REASONING_DATA = ("reasoning_details", "codex_reasoning_items")
COLUMNS = ("content", *REASONING_TEXT, *REASONING_DATA)
SMALLEST = 200  # well above a marker's size, so that a slimmed cell is never slimmed again


def size(cell: Any) -> int:
    return len(cell.encode("utf-8", "surrogateescape")) if isinstance(cell, str) else len(cell) if isinstance(cell, bytes) else 0


def _marker(what: str, amount: int) -> str:
    return f"[{size_text(amount)} of {what} removed by session maintenance]"


def replacements(message: Json, threshold: int) -> Json:
    """New values for the cells that are larger than the threshold. Roles, tool calls and their ids never change."""
    bulky = {name: size(message[name]) for name in COLUMNS if size(message.get(name)) > max(threshold, SMALLEST)}
    changes: Json = {name: _marker("reasoning", bulky[name]) if name in REASONING_TEXT else None for name in bulky if name != "content"}
    if "content" in bulky and message["role"] == "tool":
        changes["content"] = _marker("tool output", bulky["content"])
    elif "content" in bulky:
        parts = content.parts_of(message["content"]) or []
        slim = [_without_image(part) for part in parts]
        if slim != parts:
            changes["content"] = content.stored(slim)
    return changes


def _without_image(part: Any) -> Any:
    written = json.dumps(part) if content.is_image(part) else ""
    return {"type": "text", "text": _marker("image", len(written))} if "base64" in written and len(written) > SMALLEST else part
