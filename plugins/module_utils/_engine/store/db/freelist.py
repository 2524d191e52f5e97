"""The free pages that have no content, read from the database file itself.

The layout is in SQLite's fileformat.html: a chain of trunk pages, each of which lists leaf pages. The file must be
up to date and stay so, which is what `Writer.settled` gives.
"""

from __future__ import annotations

import os
import re
import sqlite3
import struct
from collections.abc import Iterator

from ...model.errors import REPAIR, StoreError
from ...model.storage import Pages
from . import connection as db

_TRUNK, _LEAF = 1, 2
_LEAVES = re.compile(b"\x02{1,2048}")  # a bound, so that one punch is brief


def leaf_spans(descriptor: int, pages: Pages, start: int) -> Iterator[tuple[int, int]]:
    """The offset and length of each row of leaves, from the offset `start`. The whole list is checked first."""
    found = _LEAVES.finditer(_kinds(descriptor, pages), start // pages.size + 1)
    return (((each.start() - 1) * pages.size, len(each[0]) * pages.size) for each in found)


def _kinds(descriptor: int, pages: Pages) -> bytearray:
    """By page number."""
    kinds = bytearray(pages.total + 1)

    def mark(numbers: tuple[int, ...], kind: int) -> None:
        for number in numbers:
            _require(1 < number <= pages.total and not kinds[number])
            kinds[number] = kind

    trunk, count = struct.unpack(">II", os.pread(descriptor, 8, 32))
    while trunk:
        mark((trunk,), _TRUNK)
        page = os.pread(descriptor, pages.size, (trunk - 1) * pages.size)
        _require(len(page) == pages.size)
        trunk, leaves = struct.unpack_from(">II", page)
        _require(leaves <= pages.size // 4 - 2)
        mark(struct.unpack_from(f">{leaves}I", page, 8), _LEAF)
    _require(count == pages.free == len(kinds) - kinds.count(0))
    return kinds


def _require(sound: bool) -> None:
    if not sound:
        raise StoreError("it is corrupt (its list of free pages does not add up)", REPAIR)


def release(connection: sqlite3.Connection, count: int) -> bool:
    """An incremental vacuum of up to that many pages, inside a transaction. Returns whether any are left."""
    free = db.pages(connection).free
    for _page in range(min(count, free)):  # Python steps such a statement only once, which releases one page
        connection.execute("PRAGMA incremental_vacuum(1)").fetchall()
    return 0 < db.pages(connection).free < free
