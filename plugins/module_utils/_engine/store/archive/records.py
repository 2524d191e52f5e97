"""The lines of an archive record, to and from JSON. Cells keep their storage type and bytes (docs/formats.md)."""

from __future__ import annotations

import base64
import json
import math
from typing import Any, NamedTuple, Union

from ...model.plain import Json
from ...model.plans import Edit
from ...model.sessions import Session
from ..db.rows import Row
from ..db.sessions import is_clean_text
from ..hermes.transcripts import Chunk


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


_PARSE = json.JSONDecoder(object_hook=_untagged).decode


def parse(data: bytes) -> Json:
    content: Json = _PARSE(data.decode())
    return content


def raw_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def encode(item: Item) -> bytes:
    if isinstance(item, Row):
        return line({"type": "row", "table": item.table, "row": item.as_dict()})
    if isinstance(item, Chunk):
        return line(
            {
                "type": "file",
                "name": item.name,
                "modified": item.modified,
                "data": item.data.decode("utf-8", "surrogateescape"),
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


def decode(data: bytes) -> Item:
    content = parse(data)
    kind = content.pop("type")
    if kind == "row":
        cells = _cells(content["row"])
        if content["table"] in _KEYS:
            _require(all(isinstance(cells[name], expected) for name, expected in _KEYS[content["table"]].items()))
        return Row(_name(content["table"]), tuple(cells), tuple(cells.values()))
    if kind == "file":
        _require(isinstance(content["modified"], int) and abs(content["modified"]) < 2**63)
        return Chunk(_name(content["name"]), content["modified"], raw_bytes(content["data"]))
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
        else:
            _require(
                cell is None or isinstance(cell, (float, bytes)) or (isinstance(cell, int) and -(2**63) <= cell < 2**63)
            )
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
    if _name(entry["record"]) in ("conversation", "orphans"):
        _require(all(_name(file[0]) for file in entry["files"]) and all(map(_name, entry["children"].values())))
    return entry


def summary(session: Session) -> Json:
    """What the manifest keeps of a session, so that `match` works without opening its record."""
    defaults = Session._field_defaults
    return {name: value for name, value in zip(Session._fields, session) if name == "id" or value != defaults[name]}


def from_summary(content: Json) -> Session:
    return Session(**{name: value for name, value in content.items() if name in Session._fields})
