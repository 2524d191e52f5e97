"""How Hermes stores a message's content: plain text, or for several parts a NUL, `json:` and a JSON list."""

from __future__ import annotations

import json
from typing import Any

from ..errors import InputError
from ..limits import parse_json

PARTS_PREFIX = "\0json:"


def parts_of(content: Any) -> list[Any] | None:
    if not isinstance(content, str) or not content.startswith(PARTS_PREFIX):
        return None
    try:
        parts = parse_json(content[len(PARTS_PREFIX) :])
    except (ValueError, InputError):
        return None
    return parts if isinstance(parts, list) else [parts]


def stored(parts: Any) -> str:
    return PARTS_PREFIX + json.dumps(parts)


def is_image(part: Any) -> bool:
    return isinstance(part, dict) and "image" in str(part.get("type"))


def text_of(content: Any) -> str:
    """What a person would read."""
    parts = parts_of(content)
    if parts is None:
        return content.replace("\0", "") if isinstance(content, str) else ""
    return "\n".join(
        "[image]" if is_image(part) else str(part.get("text", "") if isinstance(part, dict) else part) for part in parts
    )


def said(content: Any, tool_calls: Any) -> str:
    """A message's text, and a line for each call of a tool."""
    try:
        calls = [f"{each['function']['name']}({each['function']['arguments']})" for each in json.loads(tool_calls)]
    except (ValueError, LookupError, TypeError, RecursionError):
        calls = [text_of(tool_calls)]
    return "\n".join(filter(None, [text_of(content), *calls]))
