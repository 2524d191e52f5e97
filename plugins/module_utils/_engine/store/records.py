"""The lines of an archive record, to and from JSON. Cells keep their storage type and bytes (docs/formats.md)."""

from __future__ import annotations

import base64
import json
import math
from typing import Any, NamedTuple, Union

from ..model import Edit, Json, Session
from .rows import Row
from .sessions import is_clean_text
from .transcripts import Chunk


class Slimmed(NamedTuple):
    """Cells of one message, as they were and as slimming left them."""

    session: str
    message: int
    before: Json
    after: Json


Item = Union[Row, Chunk, Edit, Slimmed]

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
        return line({"type": "file", "name": item.name, "modified": item.modified, "data": item.data.decode("utf-8", "surrogateescape")})
    return line({"type": "edit" if isinstance(item, Edit) else "cells", **item._asdict()})


def decode(data: bytes) -> Item:
    content = parse(data)
    kind = content.pop("type")
    if kind == "row":
        return Row(content["table"], tuple(content["row"]), tuple(content["row"].values()))
    if kind == "file":
        return Chunk(content["name"], content["modified"], raw_bytes(content["data"]))
    return {"edit": Edit, "cells": Slimmed}[kind](**content)  # type: ignore[no-any-return]


def summary(session: Session) -> Json:
    """What the manifest keeps of a session, so that `match` works without opening its record."""
    defaults = Session._field_defaults
    return {name: value for name, value in zip(Session._fields, session) if name == "id" or value != defaults[name]}


def from_summary(content: Json) -> Session:
    return Session(**{name: value for name, value in content.items() if name in Session._fields})
