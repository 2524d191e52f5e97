"""Sessions with no receipt, in the form that Hermes adopts when somebody resumes them."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Container, Iterable, Mapping
from typing import Any

from ....model.plain import Json
from ....model.sessions import local_chat
from ....model.units import stamp
from ...db.connection import scalar
from ...db.schema import META_PREFIXES, OWNED
from ...tables.rows import Row
from . import holdings
from .protocol import RECEIPT

_SURFACES = ("cli", "tui", "desktop")
_IDENTITY = ("session_key", "chat_id", "chat_type", "origin_json", "user_id", "profile_name")


def unowned(session: Json) -> Json:
    """The cells of a session's row, less whatever ties it to a principal or a route."""
    surface = next((session[name] for name in ("source", "created_source") if session.get(name) in _SURFACES), "cli")
    return {**session, **{name: None for name in _IDENTITY if name in session}, "source": surface}


def fresh_id(name: str, started: float | None) -> str:
    """Hermes looks for a receipt under an id of this kind.

    The new id is always the same, so a second restore finds it.
    """
    if not name.startswith("local-"):
        return name
    return f"{stamp(started or 0)[:-1].replace('T', '_')}_{zlib.crc32(name.encode()):08x}"


def has_a_receipt_here(
    connection: sqlite3.Connection, rows: Iterable[Row], namespace: str | None, homes: Container[Any]
) -> bool:
    """Whether the store has the conversation's receipt, or the rows bring one that was issued for this profile.

    `namespace` is this profile's part of a route, if that is in doubt, and `homes` are the folders that its receipts
    name.
    """
    for cells in (row.as_dict() for row in rows if row.table in ("sessions", "state_meta")):
        chat = local_chat(cells.get("session_key"))
        if chat and scalar(connection, "SELECT 1 FROM state_meta WHERE key = ?", RECEIPT + chat):
            return True
        if str(cells.get("key")).startswith(RECEIPT):
            try:
                receipt = json.loads(cells["value"])
                return namespace in (None, receipt["route"].split(":")[1]) and (
                    not homes or receipt["profile_id"] in homes
                )
            except (ValueError, LookupError, TypeError, AttributeError):
                return False
    return False


def adopted(row: Row, names: Mapping[str, str]) -> Row | None:
    """The row under the sessions' new names, or None for one of the runtime's."""
    cells = row.as_dict()
    if row.table in holdings.TABLES or (row.table == "state_meta" and not cells["key"].startswith(META_PREFIXES)):
        return None
    if row.table == "sessions":
        cells = unowned(cells)
        for old, new in names.items() if isinstance(cells.get("model_config"), str) else ():
            cells["model_config"] = cells["model_config"].replace(json.dumps(old), json.dumps(new))
    elif row.table == "state_meta":
        kind, colon, name = cells["key"].partition(":")
        cells["key"] = kind + colon + names.get(name, name)
    for column in ("id", "parent_session_id") if row.table == "sessions" else (OWNED.get(row.table),):
        if column in cells:
            cells[column] = names.get(cells[column], cells[column])
    return row._replace(cells=tuple(cells.values()))
