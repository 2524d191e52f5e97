"""How long the search index takes over one long text. SQLite cannot be interrupted within a text.

The speed differs thirtyfold between prose and base64, so it is measured on a sample of the text itself.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from ...model.units import MIB
from .connection import memo, select_in
from .schema import Schema

LONG = MIB // 16
SLOWEST, FASTEST = 200_000, 4_000_000  # bytes a second. A text that fits at the slowest is not measured
_PIECES, _PIECE_BYTES = 8, MIB // 64
_MARGIN = 3  # a whole text in a real index takes up to that much longer
_NAME = "hermes_sessions_long_text"
_EVENTS = {"insert": ("new",), "delete": ("old",), "update": ("old", "new")}


def seconds(text: bytes, trigrams: bool, enough: float = 0.0) -> float:
    """The time to index or unindex the text, or an upper bound of it where that is below `enough`."""
    if (worst := len(text) / SLOWEST) <= enough:
        return worst
    stride = max(_PIECE_BYTES, len(text) // _PIECES)
    sample = b"".join(text[at : at + _PIECE_BYTES] for at in range(0, len(text), stride)[:_PIECES])
    tokenizers = ["unicode61", "trigram"] if trigrams else ["unicode61"]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as trial:
        for name in tokenizers:
            trial.execute(f"CREATE VIRTUAL TABLE by_{name} USING fts5(text, tokenize={name})")
        started = time.perf_counter()
        for name in tokenizers:
            trial.execute(f"INSERT INTO by_{name} VALUES (CAST(? AS TEXT))", (sample,))
        return len(text) * max(1 / FASTEST, (time.perf_counter() - started) / len(sample) * _MARGIN)


def has_trigrams(schema: Schema, role: object) -> bool:
    """Whether a message of that role is in a trigram index. One that keeps no text leaves out tool output."""
    return any(index.trigram and (index.inline or role != "tool") for index in schema.indexes)


def _columns(schema: Schema) -> list[str]:
    return [name for name in ("content", "tool_calls") if name in schema.columns["messages"] and schema.indexes]


def _is_long(cell: str) -> str:
    return f"length(CAST({cell} AS BLOB)) > {LONG}"


def longest_of(schema: Schema, texts: Iterable[tuple[object, bytes]], enough: float) -> float:
    """The seconds of the slowest of these, each a role and a text."""
    return max((seconds(text, has_trigrams(schema, role), enough) for role, text in texts), default=0.0)


def longest_in(connection: sqlite3.Connection, schema: Schema, ids: list[str], enough: float) -> float:
    """The seconds of the slowest text in these sessions."""
    query = "SELECT role, CAST({0} AS BLOB) FROM messages WHERE session_id IN (?) AND {1}"
    texts = (row for name in _columns(schema) for row in select_in(connection, query.format(name, _is_long(name)), ids))
    return longest_of(schema, texts, enough)


def announce_to(connection: sqlite3.Connection, admit: Callable[[object, bytes, bool], None]) -> None:
    """`admit` gets a role, a text and whether that is indexed only later. It raises to stop the statement."""
    connection.create_function(_NAME, 3, admit)
    memo(connection)[_NAME] = True


def announce_writes(connection: sqlite3.Connection, schema: Schema, wanted: bool) -> None:
    """Have each long text announced just before it is written or deleted. The triggers are this connection's alone."""
    for event, versions in _EVENTS.items():
        cells = [(version, f"{version}.{name}") for version in versions for name in _columns(schema)]
        calls = "".join(
            f"SELECT {_NAME}({version}.role, CAST({cell} AS BLOB), 0) WHERE {_is_long(cell)}; "
            for version, cell in cells
        )
        if wanted and calls:
            head = f"CREATE TEMP TRIGGER IF NOT EXISTS {_NAME}_{event} BEFORE {event} ON main.messages"
            connection.execute(f"{head} BEGIN {calls} END")
        else:
            connection.execute(f"DROP TRIGGER IF EXISTS temp.{_NAME}_{event}")


def announce_all(connection: sqlite3.Connection) -> None:
    """Announce every long text of the store, before an index is filled from them."""
    if memo(connection).get(_NAME):
        query = f"SELECT {_NAME}(role, CAST(content AS BLOB), 1) FROM messages WHERE {_is_long('content')}"
        connection.execute(query).fetchall()
