"""Read a database file's trees page by page, going on where SQLite would stop.

The layout is in SQLite's fileformat.html.

Use it on a copy only: closing a descriptor of the store itself would drop this process's locks.
"""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, NamedTuple

MAGIC = b"SQLite format 3\0"
SIZES = tuple(1 << bits for bits in range(9, 17))
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_WIDTHS = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)  # of the serial types below 10
_DEEPEST = 40
_UNREADABLE = (ValueError, IndexError, struct.error)


class PageRecord(NamedTuple):
    rowid: int | None  # None in an index, and in a table without rowids
    cells: list[Any]


class Gap(NamedTuple):
    """Rowids above `low` and up to `high` may be missing."""

    low: float = -math.inf
    high: float = math.inf

    def has(self, rowid: float) -> bool:
        return self.low < rowid <= self.high


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for offset in range(8):
        value = value << 7 | data[at + offset] & 0x7F
        if data[at + offset] < 0x80:
            return value, at + offset + 1
    value = value << 8 | data[at + 8]
    return value - (1 << 64) * (value >> 63), at + 9


def _number(data: bytes, at: int, width: int = 4) -> int:
    return int.from_bytes(data[at : at + width], "big")


def _cells(payload: bytes) -> list[Any]:
    """Raises ValueError unless the header accounts for every byte, which chance does not."""
    start, at = _varint(payload, 0)
    cells, end = [], start
    while at < start:
        kind, at = _varint(payload, at)
        width = _WIDTHS[kind] if kind < 12 else (kind - 12) // 2
        cells.append(_value(kind, payload[end : end + width]))
        end += width
    if not cells or at != start or end != len(payload):
        raise ValueError
    return cells


def _value(kind: int, data: bytes) -> Any:
    if kind >= 12:
        return data.decode("utf-8", "surrogateescape") if kind % 2 else data
    if kind == 7:
        return struct.unpack(">d", data)[0]
    return None if not kind else kind - 8 if kind >= 8 else int.from_bytes(data, "big", signed=True)


def stated_size(header: bytes) -> int | None:
    size = _number(header, 16, 2)
    size = 65536 if size == 1 else size
    return size if header.startswith(MAGIC) and size in SIZES and header[21:24] == b"\x40\x20\x20" else None


class PageFile:
    def __init__(self, file: IO[bytes], size: int, reserved: int = 0) -> None:
        self._file, self.size, self._usable = file, size, size - reserved
        self.count = os.fstat(file.fileno()).st_size // size
        self._reached = bytearray(self.count + 1)
        self._distrusts_zeros = False

    def page(self, number: int) -> bytes:
        if not 1 <= number <= self.count:
            raise ValueError
        return os.pread(self._file.fileno(), self._usable, (number - 1) * self.size)

    def _layout(self, number: int) -> tuple[bytes, int, list[int], int]:
        """The page, its kind, where its cells are, and its rightmost child."""
        page, at = self.page(number), 100 if number == 1 else 0
        kind, count = page[at], _number(page, at + 3, 2)
        first = at + (12 if kind < _INDEX_LEAF else 8)
        if kind not in (_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF) or first + 2 * count > len(page):
            raise ValueError
        return page, kind, list(struct.unpack_from(f">{count}H", page, first)), _number(page, at + 8)

    def _record(self, page: bytes, at: int, in_table: bool) -> PageRecord:
        length, at = _varint(page, at)
        rowid, at = _varint(page, at) if in_table else (None, at)
        usable = self._usable
        most, least = usable - 35 if in_table else (usable - 12) * 64 // 255 - 23, (usable - 12) * 32 // 255 - 23
        local = length if length <= most else least + (length - least) % (usable - 4)
        local = local if local <= most else least
        if not 0 < length <= self.count * usable or at + local > usable:
            raise ValueError
        rest = self._overflow(_number(page, at + local), length - local) if local < length else b""
        return PageRecord(rowid, _cells(page[at : at + local] + rest))

    def _overflow(self, number: int, length: int) -> bytes:
        pieces, chain = [], []
        while length > 0:
            page = self.page(number)
            piece = page[4 : 4 + length]
            length -= len(piece)
            chain.append(number)
            number = _number(page, 0)
            pieces.append(piece)
        if number or (self._distrusts_zeros and len(pieces[-1]) > 32 and not any(pieces[-1])):
            raise ValueError  # the chain goes on, or its last page was zeroed
        for each in chain:
            self._reached[each] = 1
        return b"".join(pieces)

    def walk(self, root: int, gaps: list[Gap], is_table: bool = True, is_text: bool = False) -> Iterator[PageRecord]:
        """The tree's records.

        What cannot be read is added to `gaps`. A long row of text never ends in a page of zeros.
        """
        self._distrusts_zeros = is_text
        return self._walk(root, Gap(), gaps, is_table, set())

    def _walk(self, number: int, span: Gap, gaps: list[Gap], is_table: bool, above: set[int]) -> Iterator[PageRecord]:
        try:
            page, kind, places, rightmost = self._layout(number)
            wrong = (kind in (_TABLE_INTERIOR, _TABLE_LEAF)) != is_table or (above and not places)
            if wrong or number in above or len(above) > _DEEPEST:
                raise ValueError
            children = self._children(page, places, rightmost, span, is_table) if kind < _INDEX_LEAF else []
        except _UNREADABLE:
            gaps.append(span)
            return
        self._reached[number] = 1
        for child, within in children:
            yield from self._walk(child, within, gaps, is_table, above | {number})
        if kind != _TABLE_INTERIOR:
            yield from self._records(page, [at + 4 * (kind == _INDEX_INTERIOR) for at in places], span, gaps, is_table)

    def _children(
        self, page: bytes, places: list[int], rightmost: int, span: Gap, is_table: bool
    ) -> list[tuple[int, Gap]]:
        numbers = [*(_number(page, at) for at in places), rightmost]
        if not is_table:
            return [(number, span) for number in numbers]
        edges = [span.low, *(_varint(page, at + 4)[0] for at in places), span.high]
        if edges != sorted(edges):
            raise ValueError
        return [(number, Gap(low, high)) for number, low, high in zip(numbers, edges, edges[1:])]

    def _records(
        self, page: bytes, places: list[int], span: Gap, gaps: list[Gap], is_table: bool
    ) -> Iterator[PageRecord]:
        last = span.low
        for at in places:
            try:
                record = self._record(page, at, is_table)
                if record.rowid is not None and not last < record.rowid <= span.high:
                    raise ValueError
            except _UNREADABLE:
                gaps.append(Gap(last, span.high))
                continue
            last = last if record.rowid is None else record.rowid
            yield record

    def pass_over_free_pages(self, trunk: int) -> None:
        """They may hold rows that were deleted."""
        with suppress(*_UNREADABLE):
            while trunk and not self._reached[trunk]:
                page = self.page(trunk)
                leaves = struct.unpack_from(f">{_number(page, 4)}I", page, 8)
                for number in (trunk, *leaves):
                    self._reached[number] = 1
                trunk = _number(page, 0)

    def loose_leaves(self) -> Iterator[list[PageRecord]]:
        """The records of each leaf of a table that no walk has reached."""
        for number in (each for each in range(2, self.count + 1) if not self._reached[each]):
            with suppress(*_UNREADABLE):
                page, kind, places, _rightmost = self._layout(number)
                if kind == _TABLE_LEAF and (records := list(self._records(page, places, Gap(), [], True))):
                    yield records


def likeliest_size(file: IO[bytes]) -> int | None:
    """For a file whose header is gone: the page size at which the most of its first leaves can be read."""

    def readable(size: int) -> int:
        pages = PageFile(file, size)
        pages.count = min(pages.count, (4 << 20) // size)
        return sum(map(len, pages.loose_leaves()))

    count, size = max((readable(size), size == 4096, size) for size in SIZES)[::2]
    return size if count else None
