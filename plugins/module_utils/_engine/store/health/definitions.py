"""A store's schema as rows of text, and what its search indexes should be."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from ..db import triggers
from ..db.connection import quoted, scalar
from ..db.schema import SearchIndex
from .pages import Gap, PageFile

SHADOWS = ("data", "idx", "content", "docsize", "config")
_KINDS = ("table", "index", "view", "trigger")
_SEARCH_NAME = re.compile(r"\b(messages_fts(?:_trigram|_cjk)?)(?:_(?:insert|delete|update|data|config))?\b")
_TOKENIZERS = {"messages_fts_trigram": "trigram", "messages_fts_cjk": "cjk_unicode61"}


class Entry(NamedTuple):
    kind: str
    name: str
    table: str
    root: int
    sql: str | None

    @property
    def is_virtual(self) -> bool:
        return self.kind == "table" and not self.root

    @property
    def has_rowids(self) -> bool:
        return self.kind == "table" and not re.search(
            r"\)[\w\s,]*WITHOUT\s+ROWID[\w\s,]*$", self.sql or "", re.IGNORECASE
        )


def entries(connection: sqlite3.Connection) -> dict[int, Entry]:
    return {row[0]: Entry(*row[1:]) for row in connection.execute("SELECT rowid, * FROM sqlite_master ORDER BY rowid")}


def _as_entry(cells: list[object]) -> Entry | None:
    shape: tuple[Any, ...] = (str, str, str, int, (str, type(None)))
    fits = (
        len(cells) == len(shape)
        and all(isinstance(cell, kind) for cell, kind in zip(cells, shape))
        and cells[0] in _KINDS
    )
    return Entry(*cells) if fits and str(cells[4] or "CREATE").upper().startswith("CREATE") else None  # type: ignore[arg-type]


def read_from_pages(file: PageFile, gaps: list[Gap]) -> list[Entry]:
    """Each name once, in the schema's order. Leaves are looked for all over the file if its first page is hurt."""
    records = list(file.walk(1, gaps, is_text=True))
    if gaps:
        records += (
            each for leaf in file.loose_leaves() for each in leaf if any(gap.has(each.rowid or 0) for gap in gaps)
        )
    found: dict[tuple[str, str], Entry] = {}
    for entry in filter(None, (_as_entry(each.cells) for each in sorted(records, key=lambda each: each.rowid or 0))):
        found.setdefault((entry.kind, entry.name), entry)
    return list(found.values())


def unloadable(listed: dict[int, Entry]) -> Iterator[int]:
    """The entries that stand twice, or that SQLite cannot make sense of."""
    seen = set()
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as trial:
        for rowid, entry in listed.items():
            try:
                if entry[:2] in seen:
                    raise sqlite3.IntegrityError
                seen.add(entry[:2])
                if entry.sql and not entry.is_virtual and not entry.name.startswith("sqlite_"):
                    trial.execute(entry.sql)
            except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
                if not re.match("no such (function|collation)", str(error)):  # another tool's, which only it can use
                    yield rowid


def search_names(listed: Iterable[Entry]) -> list[str]:
    """Hermes's search indexes of which any part is there."""
    return sorted({found[1] for each in listed if (found := _SEARCH_NAME.fullmatch(each.name))})


def is_search_name(name: str) -> bool:
    """True for a name that Hermes gives to a search index, or to one of its triggers."""
    return bool(_SEARCH_NAME.fullmatch(name))


def is_of_search(name: str, indexes: Iterable[str]) -> bool:
    return any(name in (index, *(f"{index}_{part}" for part in SHADOWS)) for index in indexes)


def intended(connection: sqlite3.Connection, name: str) -> SearchIndex | None:
    """The index that the store's triggers are written for, whatever is there. None if they are not understood."""
    present = scalar(connection, "SELECT sql FROM sqlite_master WHERE name = ? AND type = 'table'", name)
    every = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    own = tuple(each for each in every if re.search(rf"\b{name}\b", each[1]))
    for inline in (True, False):
        index = SearchIndex(name, present or "", inline, own)
        if recipe := triggers.recipe(connection, index):
            keeps_text = present and not re.search(r"\bcontent\s*=", present, re.IGNORECASE)
            has_columns = all(each.strip() in index.sql.lower() for each in recipe.columns.split(",")[1:])
            return (
                index
                if has_columns and bool(keeps_text) == inline
                else index._replace(sql=_definition(connection, index, recipe))
            )
    return None


def _definition(connection: sqlite3.Connection, index: SearchIndex, recipe: triggers.Recipe) -> str:
    parts = [column.strip() for column in recipe.columns.split(",")[1:]]
    if not index.inline:
        view = scalar(connection, "SELECT name FROM sqlite_master WHERE name = ?", f"{index.name}_src")
        parts += [f"content='{view or 'messages'}'", "content_rowid='id'"]
    if index.name in _TOKENIZERS:
        parts.append(f"tokenize='{_TOKENIZERS[index.name]}'")
    return f"CREATE VIRTUAL TABLE {index.name} USING fts5({', '.join(parts)})"


def remove_entries(connection: sqlite3.Connection, where: str, *values: object) -> None:
    """Inside a transaction. The change of the schema's version makes every other connection read it again."""
    connection.execute("PRAGMA writable_schema = ON")
    connection.execute(f"DELETE FROM sqlite_master WHERE {where}", values)
    connection.execute(f"PRAGMA schema_version = {scalar(connection, 'PRAGMA schema_version') + 1:d}")
    connection.execute("PRAGMA writable_schema = RESET")


def columns_of(connection: sqlite3.Connection, table: str) -> list[tuple[str, str, bool, int, int]]:
    """The name, type, NOT NULL, place in the key and kind of generation of each column."""
    return [
        (row[1], row[2].upper(), row[3], row[5], row[6])
        for row in connection.execute(f"PRAGMA table_xinfo({quoted(table)})")
    ]
