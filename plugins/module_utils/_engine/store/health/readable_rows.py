"""The rows that a damaged file still holds, table by table, and what is known of those that it does not."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...model.plain import Json
from ..db.connection import quoted
from . import definitions, oddities
from .definitions import Entry
from .pages import Gap, PageFile, PageRecord

_NOT_TEXT = re.compile(r"[\ud800-\udfff]+")
_MOST_ODD_BYTES = 3  # a text that was cut inside a character. More is another page's content
ROWID = "rowid"


@dataclass
class Table:
    entry: Entry
    stored: list[tuple[str, str, bool, int, int]]  # its columns, in the order of a record
    gaps: list[Gap] = field(default_factory=list)
    key: tuple[str, ...] = (ROWID,)
    expected: set[tuple[Any, ...]] | None = None  # every row's key, where an index that is whole tells
    witnessed: tuple[str, ...] = ()  # the columns of that index, where its key is the rowid
    indexed: dict[Any, tuple[Any, ...]] = field(default_factory=dict)  # their cells, by rowid

    @property
    def alias(self) -> str | None:
        """The column that is the rowid."""
        keys = [column for column in self.stored if column[3]]
        return keys[0][0] if len(keys) == 1 and keys[0][1] == "INTEGER" and self.entry.has_rowids else None

    def fits(self, record: PageRecord) -> bool:
        """A row from before a column was added is shorter."""
        if not len(self.stored) >= len(record.cells) >= min(len(self.stored), 2 + len(self.stored) // 4):
            return False
        return all(
            cell is None
            if name == self.alias
            else not required
            if cell is None
            else kind != "TEXT" or isinstance(cell, (str, bytes))
            for (name, kind, required, _key, _generated), cell in zip(self.stored, record.cells)
            if name != "active"
        )

    def row(self, record: PageRecord) -> Json | None:
        """None if some of its text is not its own."""
        cells = {column[0]: cell for column, cell in zip(self.stored, record.cells) if not column[4]}
        if record.rowid is not None:
            cells[self.alias or ROWID] = record.rowid
        for name, cell in cells.items() if self.entry.name in oddities.READ_BY_HERMES else ():
            if isinstance(cell, str) and not cell.isascii() and (odd := _NOT_TEXT.findall(cell)):
                if sum(map(len, odd)) > _MOST_ODD_BYTES:
                    return None
                cells[name] = _NOT_TEXT.sub("\ufffd", cell)
        return cells

    def key_of(self, row: Json) -> tuple[Any, ...]:
        return tuple(row.get(self.alias or ROWID) if name == ROWID else row.get(name) for name in self.key)

    def may_have_lost(self, row: Json) -> bool:
        """An id alone does not tell: after a database restore, Hermes gives the same ones to other messages."""
        if self.expected is not None:
            key = self.key_of(row)
            cells = zip(self.witnessed, self.indexed.get(key[0], ()))
            return key in self.expected and all(row.get(name, cell) == cell for name, cell in cells if name != "active")
        rowid = row.get(self.alias or ROWID)
        return any(rowid is None or gap.has(rowid) for gap in self.gaps)

    def under_its_id_here(self, row: Json) -> Json:
        """A copy's message, with the id that it has had since Hermes wrote it again, as /retry does."""
        found = self._ids_by_time.get((row.get("session_id"), row.get("timestamp")), ())
        if len(found) != 1 or self.may_have_lost(row):
            return row
        return {**row, "id": found[0], **({"display_order": found[0]} if "display_order" in row else {})}

    @cached_property
    def _ids_by_time(self) -> dict[tuple[Any, Any], list[int]]:
        found: dict[tuple[Any, Any], list[int]] = {}
        for rowid, cells in (
            self.indexed.items() if self.entry.name == "messages" and "timestamp" in self.witnessed else ()
        ):
            named = dict(zip(self.witnessed, cells))
            found.setdefault((named.get("session_id"), named["timestamp"]), []).append(rowid)
        return found


def table(target: sqlite3.Connection, entry: Entry) -> Table:
    """`target` has it already, empty."""
    columns = [column for column in definitions.columns_of(target, entry.name) if column[4] != 2]
    return Table(
        entry, columns if entry.has_rowids else sorted(columns, key=lambda column: column[3] or len(columns) + 1)
    )


def rows(file: PageFile, of: Table) -> Iterator[Json]:
    """A root of -1 stands for one that is not known."""
    for record in file.walk(of.entry.root, of.gaps, of.entry.has_rowids, of.entry.name in oddities.READ_BY_HERMES):
        row = of.row(record) if len(record.cells) <= len(of.stored) and (not of.gaps or of.fits(record)) else None
        if row is None:
            of.gaps.append(Gap() if record.rowid is None else Gap(record.rowid - 1, record.rowid))
        else:
            yield row


def find_witness(file: PageFile, target: sqlite3.Connection, of: Table, listed: list[Entry]) -> None:
    """An index that is whole names every row that the table should have, and none that was deleted."""
    roots = {
        each.name: each.root
        for each in listed
        if each.kind == "index" and each.table == of.entry.name and each.root > 0
    }
    indexes = target.execute(f"PRAGMA index_list({quoted(of.entry.name)})").fetchall()
    usable = [each[1] for each in indexes if each[1] in roots and not each[4] and (of.alias or each[3] == "pk")]
    columns = {name: tuple(row[2] for row in target.execute(f"PRAGMA index_info({quoted(name)})")) for name in usable}
    for name in sorted(usable, key=lambda name: "timestamp" not in columns[name]):
        gaps: list[Gap] = []
        entries = [tuple(each.cells) for each in file.walk(roots[name], gaps, is_table=False)]
        if not gaps and of.alias:
            of.expected, of.witnessed = {each[-1:] for each in entries}, columns[name]
            of.indexed = {each[-1]: each[:-1] for each in entries}
        elif not gaps:
            of.key, of.expected = columns[name], {each[:-1] for each in entries}
        if not gaps:
            return


def loose_rows(file: PageFile, hurt: list[Table]) -> Iterator[tuple[Table, Json]]:
    """From leaves under a page that is destroyed. A leaf that could be of two tables is passed over."""
    for leaf in file.loose_leaves() if hurt else ():
        fitting = [each for each in hurt if each.entry.has_rowids and all(map(each.fits, leaf))]
        exact = [each for each in fitting if any(len(record.cells) == len(each.stored) for record in leaf)]
        candidates = [
            each for each in exact or fitting if any(each.may_have_lost(each.row(record) or {}) for record in leaf)
        ]
        for of in candidates if len(candidates) == 1 else ():
            for record in (each for each in leaf if any(gap.has(each.rowid or 0) for gap in of.gaps)):
                if (row := of.row(record)) and of.may_have_lost(row):
                    yield of, row
