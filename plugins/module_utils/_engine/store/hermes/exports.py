"""Read files in the shape of `hermes sessions export`: JSON Lines, one JSON object, or a JSON list."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ...model.errors import InputError
from ...model.limits import LINE_BYTES, ROW_BYTES, bounded_lines, parse_json
from ...model.plain import Json
from ...model.sessions import Session
from ...model.text import content
from ...model.units import MIB, plausible, size_text
from ..system import files
from ..tables import sessions
from ..tables.rows import Row
from . import export_sizes

# Hermes's export adds these, and they are not columns.
_DERIVED = frozenset({"messages", "segments", "lineage_session_ids", "last_active", "preview"})
_DEFAULTS = {"active": 1, "compacted": 0, "observed": 0, "_compressed_summary": 0}
_PIECE_BYTES = MIB // 4


class Exported(NamedTuple):
    session: Session
    load: Callable[[], Json]


def index(path: str) -> list[Exported]:
    """Every session in the file, checked. JSON Lines are read again when needed, so the file can be of any size."""
    found = []
    for where, load in _documents(path):
        try:
            for position, document in enumerate(_segments(load())):
                row, *messages = rows_of(document)
                newest = max((plausible(each.as_dict()["timestamp"]) or 0 for each in messages), default=0)
                found.append(
                    Exported(sessions.from_row(row.as_dict(), len(messages), newest), partial(_segment, load, position))
                )
        except InputError as error:
            raise InputError(f"{path}, {where}: {error.cause}", error.remedy) from None
        except ValueError as error:
            raise InputError(
                f"{path}, {where}, is not valid JSON ({error})",
                "Give an archive, a backup, or a file from `hermes sessions export`",
            ) from None
    return found


def _documents(path: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    def check(number: int, offset: int, length: int) -> None:
        if length > ROW_BYTES:
            _refuse_large_rows(path, f"line {number}", offset, length)

    offset, first = 0, True
    for number, line in enumerate(bounded_lines(path, check), 1):
        text = line.removeprefix(b"\xef\xbb\xbf").strip()
        if text and first and not (text.startswith(b"{") and text.endswith(b"}")):
            yield from _whole_file(path)
            return
        if text:
            first = False
            yield f"line {number}", partial(_read_at, path, offset, len(line))
        offset += len(line)


def _refuse_large_rows(path: str, where: str, offset: int, length: int) -> None:
    """Refuse a row that is past the limit before the document around it is held."""
    with open(path, "rb") as source:
        source.seek(offset)
        if b"\0" in source.read(4):  # UTF-16 or UTF-32, whose rows are measured once they are parsed
            return
        source.seek(offset)
        pieces = (source.read(min(_PIECE_BYTES, length - done)) for done in range(0, length, _PIECE_BYTES))
        if export_sizes.has_row_over(ROW_BYTES, pieces):
            raise InputError(f"{path}, {where}: {_too_large()}")


def _too_large() -> str:
    return f"a row is larger than {size_text(ROW_BYTES)}, which is past the limit on record size"


def _read_at(path: str, offset: int, length: int) -> Any:
    with open(path, "rb") as source:
        source.seek(offset)
        return parse_json(source.read(length))


def _whole_file(path: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    size = files.size_of(path)
    if size > LINE_BYTES:
        raise InputError(
            f"{path} is one JSON document of more than {size_text(LINE_BYTES)}, which is past the limit on record size",
            "Use JSON Lines",
        )
    if size > ROW_BYTES:
        _refuse_large_rows(path, "as a whole", 0, size)
    parsed: list[Any] = []

    def load() -> Any:
        if not parsed:
            parsed.append(_read_at(path, 0, LINE_BYTES))
        return parsed[0]

    yield "as a whole", load


def _segments(document: Any) -> list[Json]:
    """A list has many sessions, and the export of a lineage has them under `segments`."""
    documents = document if isinstance(document, list) else [document]
    if not all(isinstance(each, dict) for each in documents):
        raise InputError("a session must be a JSON object")
    if any("hermes_ops_export" in each for each in documents):
        raise InputError(
            "this is an export for people, which is redacted and never restorable",
            "Restore from an archive or a backup",
        )
    found = [
        segment
        for each in documents
        for segment in (each["segments"] if isinstance(each.get("segments"), list) else [each])
    ]
    if not all(isinstance(each, dict) for each in found):
        raise InputError("a segment must be a JSON object")
    return found


def _segment(load: Callable[[], Any], position: int) -> Json:
    return _segments(load())[position]


def rows_of(document: Json) -> list[Row]:
    """The session's row, then its messages'."""
    name, messages = document.get("id"), document.get("messages") or []
    if not sessions.is_clean_text(name) or not name or not isinstance(document.get("source"), str):
        raise InputError("a session needs an id and a source, as text")
    if plausible(document.get("started_at")) is None:
        raise InputError(f"session {name} has no started_at in Unix seconds")
    if not isinstance(messages, list) or not all(
        isinstance(each, dict) and isinstance(each.get("role"), str) for each in messages
    ):
        raise InputError(f"the messages of session {name} must be a list of objects with a role")
    ids = [each.get("id") for each in messages]
    ordered = all(isinstance(each, int) and 0 < each < 2**53 for each in ids) and ids == sorted(set(ids))
    columns = tuple({"id": 0, "session_id": 0, "timestamp": 0, **{key: 0 for each in messages for key in each}})
    found = [
        _row(
            "sessions",
            {"message_count": len(messages), **{key: value for key, value in document.items() if key not in _DERIVED}},
        )
    ]
    for message in messages:
        given = {
            **_DEFAULTS,
            "timestamp": document["started_at"],
            **{key: value for key, value in message.items() if value is not None},
        }
        given.update(session_id=name, id=message["id"] if ordered else None)
        if isinstance(given.get("content"), (list, dict)):
            given["content"] = content.stored(given["content"])
        found.append(_row("messages", {column: given.get(column) for column in columns}))
    return found


def _row(table: str, cells: Json) -> Row:
    def stored(value: Any) -> Any:
        if isinstance(value, str):
            return value.encode(errors="replace").decode()  # JSON can spell half a surrogate pair; SQLite cannot
        too_large = isinstance(value, int) and abs(value) >= 2**63
        return json.dumps(value) if isinstance(value, (list, dict)) or too_large else value

    row = Row(table, tuple(cells), tuple(map(stored, cells.values())))
    if sum(len(cell) for cell in row.cells if isinstance(cell, str)) > ROW_BYTES:
        raise InputError(_too_large())
    return row
