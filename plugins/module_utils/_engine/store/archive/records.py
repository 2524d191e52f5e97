"""The lines of an archive record, to and from JSON. Cells keep their storage type and bytes (docs/formats.md)."""

from __future__ import annotations

import base64
import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Union

from ...model.plain import Json
from ...model.plans import Edit
from ...model.sessions import Conversation, Session
from ..hermes.transcripts import Chunk
from ..system.files import Access
from ..tables.rows import Row
from ..tables.sessions import is_clean_text


class Slimmed(NamedTuple):
    """Cells of one message, or of a ledger row that repeats it, as they were and as slimming left them."""

    session: str
    message: int
    before: Json
    after: Json
    table: str = "messages"
    key: Json = {}  # of a row outside messages

    @property
    def where(self) -> Json:
        return self.key or {"id": self.message, "session_id": self.session}


Item = Union[Row, Chunk, Edit, Slimmed]

_KEYS: dict[str, dict[str, type]] = {
    "sessions": {"id": str},
    "messages": {"id": int, "session_id": str},
    "session_model_usage": {"session_id": str},
    "async_delegations": {"parent_session_id": str},
}
_SLIMMED_TABLES = ("messages", "state_meta", "session_admissions", "worker_receipts")
_BLANK = (None, *Session("")[1:])
_AMOUNTS = ("messages", "tool_calls", "tokens", "cost")
_SESSION_FIELDS = frozenset(Session._fields)
_PLAIN = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False).encode


def line(content: Json) -> bytes:
    try:
        return _PLAIN(content).encode() + b"\n"
    except (TypeError, ValueError):  # a blob, an infinity or invalid UTF-8
        return _PLAIN(_tagged(content)).encode() + b"\n"


def _tagged(value: Any) -> Any:
    if isinstance(value, dict):
        return {key if is_clean_text(key) else ascii(key): _tagged(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_tagged(item) for item in value]
    if isinstance(value, bytes):
        return {"$blob": base64.b64encode(value).decode()}
    if isinstance(value, str) and not is_clean_text(value):
        return {"$text": base64.b64encode(raw_bytes(value)).decode()}
    if isinstance(value, float) and math.isinf(value):
        return {"$real": repr(value)}
    return value


def _untagged(value: Json) -> Any:
    if len(value) == 1:
        if "$blob" in value:
            return base64.b64decode(value["$blob"], validate=True)
        if "$text" in value:
            return base64.b64decode(value["$text"], validate=True).decode("utf-8", "surrogateescape")
        if "$real" in value:
            return float(value["$real"])
    return value


_PARSE, _PARSE_TAGS = json.JSONDecoder().decode, json.JSONDecoder(object_hook=_untagged).decode


def parse(text: str) -> Json:
    content: Json = (_PARSE_TAGS if '"$' in text else _PARSE)(text)
    return content


def parse_all(lines: str) -> list[Json]:
    """Whole lines, each with its newline. One call is much quicker than one for each."""
    listed: Any = parse("[" + lines[:-1].replace("\n", ",") + "]")
    return list(listed)


def raw_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Tables:
    """The columns that an archive's header lists. A row with just those is written without its NULLs."""

    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self._columns = {table: tuple(map(_name, names)) for table, names in columns.items()}
        self._nulls = {table: dict.fromkeys(names) for table, names in self._columns.items()}

    def encode(self, row: Row) -> bytes:
        listed = self._columns.get(row.table)
        if row.columns != listed:
            return line({"type": "row", "table": row.table, "row": row.as_dict(), "whole": True})
        cells = {name: cell for name, cell in zip(listed, row.cells) if cell is not None}
        return line({"type": "row", "table": row.table, "row": cells})

    def decode(self, content: Json) -> Row:
        table, cells = content["table"], _cells(content["row"])
        for name, expected in _KEYS.get(table, {}).items():
            _require(isinstance(cells[name], expected))
        if table not in self._columns or content.get("whole"):
            return Row(_name(table), tuple(cells), tuple(cells.values()))
        cells = {**self._nulls[table], **cells}
        _require(len(cells) == len(self._columns[table]))
        return Row(table, self._columns[table], tuple(cells.values()))


def encode(item: Item, tables: Tables) -> bytes:
    if isinstance(item, Row):
        return tables.encode(item)
    if isinstance(item, Chunk):
        return line(
            {
                "type": "file",
                "name": item.name,
                "modified": item.modified,
                "data": item.data.decode("utf-8", "surrogateescape"),
                "access": item.access,
            }
        )
    if isinstance(item, Edit):
        return line({"type": "edit", **item._asdict()})
    ledger = {"of": item.table, "key": item.key} if item.key else {}
    return line(
        {
            "type": "cells",
            "session": item.session,
            "message": item.message,
            "before": item.before,
            "after": item.after,
            **ledger,
        }
    )


def decode(content: Json, tables: Tables) -> Item:
    kind = content["type"]
    if kind == "row":
        return tables.decode(content)
    if kind == "file":
        _require(isinstance(content["modified"], int) and abs(content["modified"]) < 2**63)
        access = Access.noted(content.get("access"))
        return Chunk(_name(content["name"]), content["modified"], raw_bytes(content["data"]), access)
    session, before, after = _name(content["session"]), _cells(content["before"]), _cells(content["after"])
    _require(bool(before) and before.keys() == after.keys())
    if kind == "edit":
        return Edit(session, before, after)
    table, key = content.get("of", "messages"), _cells(content.get("key", {}))
    _require(table in _SLIMMED_TABLES and bool(key) == (table != "messages"))
    return Slimmed(session, int(content["message"]), before, after, table, key)


def _require(condition: bool) -> None:
    """A checksum shows that a record is as it was written, not that it was written well."""
    if not condition:
        raise ValueError


def _name(value: Any) -> str:
    _require(isinstance(value, str) and "\0" not in value)
    raw_bytes(value)
    return str(value)


def _cells(cells: Json) -> Json:
    for cell in cells.values():
        if isinstance(cell, str):
            if not cell.isascii():
                raw_bytes(cell)
        elif isinstance(cell, int):
            if not -(2**63) <= cell < 2**63:
                raise ValueError
        elif cell is not None:
            _require(isinstance(cell, (float, bytes)))
    return cells


def checked_entry(entry: Json) -> Json:
    """A manifest's entry, or ValueError and its kin if it is not one."""
    _require(
        isinstance(entry["ids"], list)
        and [each["id"] for each in entry["sessions"]] == list(map(_name, entry["ids"])) != []
    )
    _require(
        isinstance(entry["keep_until"], (int, float, type(None))) and isinstance(entry["owner"], (str, type(None)))
    )
    for each in entry["sessions"]:
        _require(all(isinstance(each.get(name, 0), (int, float)) for name in _AMOUNTS))
        _require(all(isinstance(each.get(name), (int, float, type(None))) for name in ("started_at", "last_active")))
    if _name(entry["record"]) in ("conversation", "orphans", "held"):
        _require(all(_name(file[0]) for file in entry["files"]) and all(map(_name, entry["children"].values())))
    return entry


def summary(session: Session) -> Json:
    """What the manifest keeps of a session, so that `match` works without opening its record."""
    return {name: value for name, value, default in zip(Session._fields, session, _BLANK) if value != default}


def from_summary(content: Json) -> Session:
    """Texts are interned, since most are the same for thousands of sessions."""
    known = ((name, value) for name, value in content.items() if name in _SESSION_FIELDS)
    fields: Json = {name: sys.intern(value) if isinstance(value, str) else value for name, value in known}
    return Session(**fields)


def conversation_of(entry: Json) -> Conversation:
    """As a manifest's entry describes it."""
    return Conversation(tuple(map(from_summary, entry["sessions"])), entry.get("owner"))
