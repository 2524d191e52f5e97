"""The store's own record of a conversation that is being deleted or restored in slices (docs/formats.md).

While the record exists the conversation has no session rows, so Hermes does not see its messages. The record comes and
goes in the same transactions as those rows, and every copy of the store has it too.
"""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from ...model.enums import SlicedWork
from ...model.errors import Refusal
from ..db.connection import scalar, select_in

FORMAT = 1
_PREFIX = "hermes_sessions.unfinished:"


class Unfinished(NamedTuple):
    work: SlicedWork
    ids: list[str]
    source: str | None  # the archive that has all of it. None for a delete with no archive
    messages: int  # of the whole conversation
    last: int  # the highest id among them. A later message under its ids is somebody else's


def listed(connection: sqlite3.Connection) -> list[Unfinished]:
    """A record that cannot be read is left out, and its messages then count as orphans."""
    if not scalar(connection, "SELECT 1 FROM sqlite_master WHERE name = 'state_meta'"):
        return []
    found = []
    for (value,) in connection.execute("SELECT value FROM state_meta WHERE key GLOB ?", (_PREFIX + "*",)).fetchall():
        with suppress(ValueError, LookupError, TypeError):
            noted = json.loads(value)
            if noted["format"] > FORMAT:
                raise Refusal("a newer release of hermes_ops.sessions has work unfinished", "Upgrade the collection")
            ids, source = [str(noted["ids"][0]), *map(str, noted["ids"][1:])], noted["source"] and str(noted["source"])
            found.append(Unfinished(SlicedWork(noted["work"]), ids, source, int(noted["messages"]), int(noted["last"])))
    return found


def begin(connection: sqlite3.Connection, record: Unfinished) -> None:
    value = json.dumps({"format": FORMAT, **record._asdict()})
    connection.execute("INSERT OR REPLACE INTO state_meta(key, value) VALUES (?, ?)", (_PREFIX + record.ids[0], value))


def end(connection: sqlite3.Connection, record: Unfinished) -> None:
    connection.execute("DELETE FROM state_meta WHERE key = ?", (_PREFIX + record.ids[0],))


def message_ids(connection: sqlite3.Connection, record: Unfinished) -> list[int]:
    """Those of its messages that are in the store, in order."""
    query = f"SELECT id FROM messages WHERE session_id IN (?) AND +id <= {record.last:d}"
    return sorted(row[0] for row in select_in(connection, query, record.ids))


def hidden(connection: sqlite3.Connection) -> dict[str, int]:
    """The sessions of unfinished work that have no row, each with the number of its messages in the store."""
    return {
        name: scalar(connection, "SELECT count(*) FROM messages WHERE session_id = ?", name)
        for record in listed(connection)
        for name in record.ids
        if not scalar(connection, "SELECT 1 FROM sessions WHERE id = ?", name)
    }
