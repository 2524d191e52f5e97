"""Reading Claude Code's transcripts: one file a session, whose records form a tree."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Any, NamedTuple

from ...model import limits
from ...model.errors import InputError
from ...model.units import plausible
from .common import Foreign, HarnessTurn, assemble, fields_of, names_in, skipped, text_blocks, text_of

_INJECTED = re.compile(
    r"\s*<(command-(?:name|message|args|contents)|local-command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|system-reminder|task-notification|user-prompt-submit-hook)>"
)
# Commands whose arguments are a setting, and no request.
_SETTINGS = (
    "add-dir",
    "config",
    "effort",
    "export",
    "mcp",
    "model",
    "output-style",
    "plugin",
    "rename",
    "resume",
    "theme",
)
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")


class _Node(NamedTuple):
    parent: str | None
    previous: str | None  # the record before it in the file
    at: float | None
    order: tuple[float, int]  # time, or the last one before it, then place in the file
    cwd: str
    response: str  # shared by the records of one model response
    turn: HarnessTurn | None  # None for bookkeeping; the text is empty for tool traffic


def conversations(home: str, warn: Callable[[str], None]) -> Iterator[Foreign]:
    root = os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"), "projects")
    for project in names_in(root, warn):
        for name in names_in(os.path.join(root, project), warn):
            session_id, suffix = os.path.splitext(name)
            if suffix != ".jsonl" or name.startswith("agent-"):
                continue
            path = os.path.join(root, project, name)
            try:
                # Opening a pipe would block.
                found = _conversation(path, session_id) if stat.S_ISREG(os.stat(path).st_mode) else None
            except (OSError, InputError, MemoryError) as error:
                warn(skipped(path, error))
                continue
            if found:
                yield found


def _records(path: str) -> Iterator[dict[str, Any]]:
    broken = ""
    for number, data in enumerate(limits.bounded_lines(path), 1):
        line = data.decode("utf-8-sig", "replace").strip()
        if not line:
            continue
        if broken:
            raise InputError(broken)
        try:
            yield fields_of(limits.parse_json(line))
        except ValueError:
            # Only the last line can be a record that is still being written.
            broken = f"it is corrupt, as line {number} is not JSON"
            if not line.startswith("{"):
                raise InputError(broken) from None


def _conversation(path: str, session_id: str) -> Foreign | None:
    nodes: dict[str, _Node] = {}
    summaries: dict[str, str] = {}
    chosen = generated = ""
    previous, clock = None, 0.0
    for record in _records(path):
        kind, uuid = record.get("type"), text_of(record.get("uuid"))
        if kind == "custom-title":
            chosen = text_of(record.get("customTitle")) or chosen
        elif kind == "ai-title":
            generated = text_of(record.get("aiTitle")) or generated
        elif kind == "summary":
            summaries[text_of(record.get("leafUuid"))] = text_of(record.get("summary"))
        if not uuid or uuid in nodes or record.get("isSidechain") is True:
            continue
        at = _seconds(record.get("timestamp"))
        clock = at or clock
        response = text_of(fields_of(record.get("message")).get("id")) if kind == "assistant" else ""
        nodes[uuid] = _Node(
            _parent(record), previous, at, (clock, len(nodes)), text_of(record.get("cwd")), response, _turn(record)
        )
        previous = uuid
    chain = _newest_chain(nodes)
    # A summary record can describe another file's session.
    summary = next((summaries[uuid] for uuid in reversed(chain) if summaries.get(uuid)), "")
    cwd = next((nodes[uuid].cwd for uuid in chain if nodes[uuid].cwd), "")
    times = (node.at for node in nodes.values() if node.turn)
    return assemble("claude_code", session_id, chosen or generated or summary, cwd, times, _said(nodes, chain))


def _parent(record: dict[str, Any]) -> str | None:
    """None at a root. A parent that cannot be read is the empty name, which no record has."""
    parent = record.get("parentUuid", "")
    if parent is None and record.get("subtype") == "compact_boundary":
        return text_of(record.get("logicalParentUuid"))
    return None if parent is None else text_of(parent)


def _ancestors(nodes: dict[str, _Node], uuid: str, seen: set[str]) -> list[str]:
    """Those not yet in `seen`, nearest first; they are added to it.

    Where a parent is missing, file order bridges the gap.
    """
    found: list[str] = []
    while True:
        node = nodes[uuid]
        above = node.parent if node.parent is None or node.parent in nodes else node.previous
        if above is None or above in seen:
            return found
        seen.add(above)
        found.append(above)
        uuid = above


def _newest_chain(nodes: dict[str, _Node]) -> list[str]:
    """Bookkeeping can hang off any branch at any time, so it is never the leaf."""
    messages = [uuid for uuid, node in nodes.items() if node.turn]
    if not messages:
        return []
    inner: set[str] = set()
    for uuid in messages:
        _ancestors(nodes, uuid, inner)
    leaf = max([uuid for uuid in messages if uuid not in inner] or messages, key=lambda uuid: nodes[uuid].order)
    return [*reversed(_ancestors(nodes, leaf, {leaf})), leaf]


def _said(nodes: dict[str, _Node], chain: list[str]) -> Iterator[HarnessTurn]:
    """Parallel tool calls leave pieces of a response beside the chain, so each response is given whole."""
    responses: dict[str, list[HarnessTurn]] = {}
    for node in nodes.values():
        if node.response and node.turn:
            responses.setdefault(node.response, []).append(node.turn)
    for node in (nodes[uuid] for uuid in chain):
        if node.response:
            yield from responses.pop(node.response, ())
        elif node.turn:
            yield node.turn


def _turn(record: dict[str, Any]) -> HarnessTurn | None:
    kind, message, attachment = (
        record.get("type"),
        fields_of(record.get("message")),
        fields_of(record.get("attachment")),
    )
    if kind == "assistant":
        role, texts = "assistant", text_blocks(message.get("content"))
    elif kind == "user":
        role, texts = "user", [_typed(text) for text in text_blocks(message.get("content"))]
    elif kind == "attachment" and attachment.get("type") == "queued_command":
        role, texts = "user", [_typed(text) for text in text_blocks(attachment.get("prompt"))]
    else:
        return None
    flags = (
        record.get("isMeta"),
        record.get("isCompactSummary"),
        record.get("isApiErrorMessage"),
        attachment.get("isMeta"),
    )
    injected = any(flag is True for flag in flags) or message.get("model") == "<synthetic>"
    return HarnessTurn(role, "" if injected else "\n\n".join(filter(None, texts)))


def _typed(text: str) -> str:
    """What the person typed: it can follow any number of injected elements, or be a command's arguments."""
    start, elements = 0, {}
    while opening := _INJECTED.match(text, start):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            return ""
        elements[opening[1]] = text[opening.end() : end].strip()
        start = end + len(closing)
    rest = text[start:].lstrip() if start else text
    arguments = "" if elements.get("command-name", "").lstrip("/") in _SETTINGS else elements.get("command-args")
    return "\n\n".join(each for each in (arguments, rest) if each and each not in _INTERRUPTIONS)


def _seconds(value: object) -> float | None:
    try:
        moment = datetime.fromisoformat(text_of(value).replace("Z", "+00:00"))
    except ValueError:
        return None
    return plausible(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
