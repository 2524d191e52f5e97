"""The search index of a store's archives. It is a cache: whatever it lacks is read from the archives themselves.

It cannot forget a word, so it is built anew whenever an archive has lost a record. Sensitive records are not indexed.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from ...model import content, searching
from ...model.enums import BOOKKEEPING, RecordKind
from ...model.errors import StoreError
from ...model.plain import Json
from ...model.storage import Store
from ..archive.container import Archive, Place
from ..archive.records import Item
from ..db import connection as db
from ..system import files
from ..tables.rows import Row

FORMAT = 1
NAME = "archive-index.db"
_TURNS = 1 << 17  # the most of one record. A turn's rowid is its record's times this, plus its position
_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE archives (id INTEGER PRIMARY KEY, name TEXT, signature TEXT, sequence INTEGER, run TEXT);
CREATE TABLE records (id INTEGER PRIMARY KEY, archive INTEGER, kind TEXT, is_indexed INTEGER, ids TEXT, entry TEXT);
CREATE INDEX records_not_indexed ON records (id) WHERE NOT is_indexed;
CREATE TABLE sessions (id TEXT, record INTEGER, PRIMARY KEY (id, record)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(text, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE turns USING fts5(text, content='', tokenize=ascii);
"""
Found = tuple[str, Json]
"""The path of an archive, and the manifest's entry for a record."""


def path_of(store: Store) -> str:
    return store.file("maintenance", NAME)


def searched_text(item: Item) -> str:
    cells = item.as_dict() if isinstance(item, Row) else getattr(item, "before", {})
    return " ".join(str(cells.get(name) or "") for name in ("title", "content", "tool_calls"))


def turns_of(items: Iterable[Item]) -> Iterator[Json]:
    """What the user and the agent said, less what was taken back. Hermes's own search has the same."""
    for cells in (each.as_dict() for each in items if isinstance(each, Row) and each.table == "messages"):
        is_shown = cells.get("active") != 0 or cells.get("compacted")
        if is_shown and cells.get("role") in ("user", "assistant") and (text := content.text_of(cells.get("content"))):
            yield {"role": cells["role"], "time": cells.get("timestamp"), "text": text}


def _signature(path: str) -> str:
    return str(files.signature(path))


class Index:
    def __init__(self, connection: sqlite3.Connection, paths: Sequence[str]) -> None:
        """Only what it has of the archives at those `paths`, as they are now, counts."""
        self._connection, now = connection, {(os.path.basename(each), _signature(each)): each for each in paths}
        listed = connection.execute("SELECT id, name, signature FROM archives").fetchall()
        self._paths = {number: now[name, signature] for number, name, signature in listed if (name, signature) in now}
        self.is_stale = len(self._paths) < len(listed)
        self.lacking = sorted(set(paths).difference(self._paths.values()))

    def add(self, path: str) -> None:
        """Raises if the archive is damaged."""
        connection, signature, archive = self._connection, _signature(path), Archive(path)
        about = (os.path.basename(path), signature, archive.sequence, archive.run)
        number = connection.execute("INSERT INTO archives VALUES (NULL, ?, ?, ?, ?)", about).lastrowid
        for entry in (each for each in archive.entries() if each["record"] not in BOOKKEEPING):
            is_indexed = not entry.get("sensitive")
            cells = (
                number,
                entry["record"],
                is_indexed,
                json.dumps(entry["ids"]),
                json.dumps({**entry, "place": [*entry["place"]]}),
            )
            record = connection.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?)", cells).lastrowid or 0
            connection.executemany(
                "INSERT OR IGNORE INTO sessions VALUES (?, ?)", ((ascii(each), record) for each in entry["ids"])
            )
            if is_indexed:
                self._add_text(record, entry, archive.items(entry))
        self._paths[number] = path

    def _add_text(self, record: int, entry: Json, items: Iterable[Item]) -> None:
        texts: list[str] = []

        def noted(item: Item) -> Item:
            texts.append(searching.prepared(searched_text(item)))
            return item

        said = [searching.prepared(each["text"]) for each in turns_of(map(noted, items))]
        self._connection.execute("INSERT INTO words(rowid, text) VALUES (?, ?)", (record, " ".join(texts)))
        if entry["record"] == RecordKind.CONVERSATION:
            self._connection.executemany(
                "INSERT INTO turns(rowid, text) VALUES (?, ?)", enumerate(said[:_TURNS], record * _TURNS)
            )

    def _records(self, condition: str, *values: object) -> Iterator[Found]:
        """Newest first."""
        query = f"SELECT records.id FROM records JOIN archives ON archives.id = archive WHERE {condition}"
        for (record,) in self._connection.execute(
            f"{query} ORDER BY sequence DESC, name DESC, records.id", values
        ).fetchall():
            yield from filter(None, [self.record(record)])

    def record(self, number: int) -> Found | None:
        archive, text = self._connection.execute(
            "SELECT archive, entry FROM records WHERE id = ?", (number,)
        ).fetchone()
        entry = json.loads(text)
        return (self._paths[archive], {**entry, "place": Place(*entry["place"])}) if archive in self._paths else None

    def candidates(self, phrases: Iterable[str]) -> Iterator[Found]:
        """The records that may have all the phrases."""
        query = " ".join(f'"{word}"*' for phrase in phrases for word in searching.words(phrase))
        if not query:
            return self._records("1")
        return self._records(
            "records.id IN (SELECT rowid FROM words(?) UNION SELECT id FROM records WHERE NOT is_indexed)", query
        )

    def of_session(self, session: str) -> Iterator[Found]:
        return self._records("records.id IN (SELECT record FROM sessions WHERE id = ?)", ascii(session))

    def sessions(self, kinds: Iterable[str]) -> set[str]:
        listed = self._connection.execute(
            "SELECT archive, ids FROM records WHERE kind IN (SELECT value FROM json_each(?))", (json.dumps([*kinds]),)
        )
        return {name for archive, ids in listed if archive in self._paths for name in json.loads(ids)}

    def ranked(self, query: str) -> Iterator[tuple[float, int, int]]:
        """The best turns first, each as its score, its record and its position. `query` is in FTS5's syntax."""
        for rowid, score in self._connection.execute("SELECT rowid, rank FROM turns(?) ORDER BY rank", (query,)):
            yield (score, *divmod(rowid, _TURNS))


def _empty(paths: Sequence[str]) -> Index:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.executescript(_SCHEMA)
    return Index(connection, paths)


@contextmanager
def reading(store: Store, paths: Sequence[str]) -> Iterator[Index]:
    """One that is absent, damaged or of another format is as good as empty."""
    with ExitStack() as resources:
        found = None
        with suppress(sqlite3.Error, OSError):  # it is only ever replaced whole, so it needs no locks
            connection = resources.enter_context(closing(db.connect(path_of(store), "mode=ro&immutable=1")))
            found = Index(connection, paths) if db.scalar(connection, "PRAGMA user_version") == FORMAT else None
        yield found or _empty(paths)


def in_memory(paths: Sequence[str]) -> Index:
    index = _empty(paths)
    for path in paths:
        with suppress(StoreError, OSError):
            index.add(path)
    return index


def bring_up_to_date(store: Store, paths: Sequence[str], on_progress: Callable[[float], None]) -> None:
    """The caller has the store's lock. A damaged archive is left out, and tried again each time."""
    path = path_of(store)
    with reading(store, paths) as index:
        is_usable, lacking = (
            os.path.exists(path) and not index.is_stale and len(index.lacking) < len(paths),
            index.lacking,
        )
    if is_usable and not lacking:
        return
    if not is_usable:
        files.remove(path)
    with files.partial(os.path.dirname(path)) as draft:
        if is_usable:
            files.copy(path, draft)
        with db.scratch(draft) as connection:
            connection.executescript(
                "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;" + ("" if is_usable else _SCHEMA)
            )
            index = Index(connection, paths)
            for position, each in enumerate(index.lacking):
                on_progress(position / len(index.lacking))
                connection.execute("BEGIN")
                try:
                    index.add(each)
                except StoreError:
                    connection.rollback()
                connection.commit()
        files.publish(draft, path)
