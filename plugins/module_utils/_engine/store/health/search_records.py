"""Read the records that FTS5 keeps about an index, to find faults that its own check misses."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from ..db.connection import quoted, scalar

_TOTALS, _STRUCTURE = 1, 10  # their ids in the index's data table
_SECOND_FORMAT = b"\xff\0\0\1"


def stale_segments(connection: sqlite3.Connection, index: str) -> set[int]:
    """The ids that have rows in the index's `_idx` table and no segment. A write fails once it is given such an id."""
    stale = {row[0] for row in connection.execute(f"SELECT DISTINCT segid FROM {quoted(index + '_idx')}")}
    record = _record(connection, index, _STRUCTURE)[4:]
    width = 8 if record.startswith(_SECOND_FORMAT) else 3
    # Three numbers come first. Each level then has one, its count of segments, and `width` for each, the id first.
    numbers = list(_numbers(record.removeprefix(_SECOND_FORMAT)))[3:]
    while len(numbers) >= 2:
        end = 2 + numbers[1] * width
        stale.difference_update(numbers[2:end:width])
        del numbers[:end]
    return stale


def miscount(connection: sqlite3.Connection, index: str) -> int:
    """How many more rows the index has counted than it holds. A row that is added twice is counted twice."""
    connection.execute("SAVEPOINT counted")  # which makes FTS5 write its totals
    connection.execute("RELEASE counted")
    held: int = scalar(connection, f"SELECT count(*) FROM {quoted(index + '_docsize')}")
    return next(_numbers(_record(connection, index, _TOTALS)), 0) - held


def _record(connection: sqlite3.Connection, index: str, key: int) -> bytes:
    return scalar(connection, f"SELECT CAST(block AS BLOB) FROM {quoted(index + '_data')} WHERE id = ?", key) or b""


def _numbers(record: bytes) -> Iterator[int]:
    value = 0
    for byte in record:
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            yield value
            value = 0
