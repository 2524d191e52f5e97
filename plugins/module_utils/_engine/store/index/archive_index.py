"""The search index of a store's archives. It is a cache: whatever it lacks is read from the archives themselves.

The words of sensitive records are left out, and erased records altogether. It cannot forget a word, so it is built
anew whenever an archive has lost a record or the erasures have changed.
"""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache

from ...model.enums import BOOKKEEPING, RecordKind
from ...model.errors import BadCopy
from ...model.plain import Json
from ...model.storage import Store
from ...model.text import content, searching
from ...model.units import MIB
from ..archive.container import Archive, Span
from ..archive.records import Item
from ..db import connection as db
from ..notes import caches
from ..system import files, reserve
from ..tables.rows import Row

FORMAT = 2
_TURNS = 1 << 17  # the most of one record. A turn's rowid is its record's times this, plus its position
_SEAL = slice(68, 72)  # SQLite's application_id, where the checksum of the rest of the file is kept
_IN_MEMORY = 4 * MIB  # of archives, which take a second or two
_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE erasures (digest TEXT);
CREATE TABLE archives (id INTEGER PRIMARY KEY, name TEXT, signature TEXT, sequence INTEGER, run TEXT);
CREATE TABLE records (id INTEGER PRIMARY KEY, archive INTEGER, kind TEXT, is_indexed INTEGER, ids TEXT, entry TEXT);
CREATE INDEX records_not_indexed ON records (id) WHERE NOT is_indexed;
CREATE TABLE sessions (id TEXT, record INTEGER, PRIMARY KEY (id, record)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(text, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE turns USING fts5(text, content='', tokenize=ascii);
"""
Located = tuple[str, Json]
"""The path of an archive, and the manifest's entry for a record."""


def path_of(store: Store) -> str:
    return store.file("maintenance", caches.INDEX)


def searched_text(item: Item) -> str:
    cells = item.as_dict() if isinstance(item, Row) else getattr(item, "before", {})
    return " ".join(str(cells.get(name) or "") for name in ("title", "content", "tool_calls"))


def turns_of(items: Iterable[Item]) -> Iterator[Json]:
    """What the user and the agent said, with the agent's calls of tools and less what was taken back.

    Hermes's own search has the same.
    """
    for cells in (each.as_dict() for each in items if isinstance(each, Row) and each.table == "messages"):
        if (cells.get("active") != 0 or cells.get("compacted")) and cells.get("role") in ("user", "assistant"):
            text = content.said(cells.get("content"), cells.get("tool_calls"))
            yield from [{"role": cells["role"], "time": cells.get("timestamp"), "text": text}] if text else ()


def _signature(path: str) -> str:
    return str(files.signature(path))


def _checksum(path: str) -> tuple[bytes, bytes]:
    """The one that the file has, and the one that it should have."""
    with files.reading(path) as source:
        head = source.read(_SEAL.stop)
        total = zlib.crc32(head[: _SEAL.start])
        while piece := source.read(MIB):
            total = zlib.crc32(piece, total)
    return head[_SEAL], total.to_bytes(4, "big")


@lru_cache(maxsize=16)
def _is_whole(path: str, _signature: str) -> bool:
    """SQLite would not notice most damage to an index, and would give wrong answers."""
    noted, actual = _checksum(path)
    return noted == actual


class Index:
    def __init__(self, connection: sqlite3.Connection, paths: Sequence[str]) -> None:
        """Only what it has of the archives at those `paths`, as they are now, counts."""
        self._connection, now = connection, {(os.path.basename(each), _signature(each)): each for each in paths}
        listed = connection.execute("SELECT id, name, signature FROM archives").fetchall()
        self._paths = {number: now[name, signature] for number, name, signature in listed if (name, signature) in now}
        self.is_stale = len(self._paths) < len(listed)
        self._wanted = set(paths)

    @property
    def lacking(self) -> list[str]:
        return sorted(self._wanted.difference(self._paths.values()))

    @property
    def erasures_digest(self) -> str | None:
        """The digest of the erasures that it was built under."""
        digest: str | None = db.scalar(self._connection, "SELECT max(digest) FROM erasures")
        return digest

    def add(self, path: str, is_erased: Callable[[Json], bool] = lambda _entry: False) -> None:
        """Raises if the archive is damaged."""
        connection, signature, archive = self._connection, _signature(path), Archive(path)
        about = (os.path.basename(path), signature, archive.sequence, archive.run)
        number = connection.execute("INSERT INTO archives VALUES (NULL, ?, ?, ?, ?)", about).lastrowid
        for entry in (each for each in archive.entries() if each["record"] not in BOOKKEEPING and not is_erased(each)):
            is_indexed = not entry.get("sensitive")
            cells = (
                number,
                entry["record"],
                is_indexed,
                json.dumps(entry["ids"]),
                json.dumps({**entry, "place": [*entry["place"]], "missing": archive.header.get("missing", [])}),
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
        titles = " ".join({str(each.get("title") or ""): None for each in entry["sessions"]})
        said[:1] = [f"{searching.prepared(titles)} {first}" for first in said[:1]]
        self._connection.execute("INSERT INTO words(rowid, text) VALUES (?, ?)", (record, " ".join(texts)))
        if entry["record"] == RecordKind.CONVERSATION:
            self._connection.executemany(
                "INSERT INTO turns(rowid, text) VALUES (?, ?)", enumerate(said[:_TURNS], record * _TURNS)
            )

    def _records(self, condition: str, *values: object) -> Iterator[Located]:
        """Newest first."""
        query = f"SELECT records.id FROM records JOIN archives ON archives.id = archive WHERE {condition}"
        for (record,) in self._connection.execute(
            f"{query} ORDER BY sequence DESC, name DESC, records.id", values
        ).fetchall():
            yield from filter(None, [self.record(record)])

    def record(self, number: int) -> Located | None:
        archive, text = self._connection.execute(
            "SELECT archive, entry FROM records WHERE id = ?", (number,)
        ).fetchone()
        entry = json.loads(text)
        return (self._paths[archive], {**entry, "place": Span(*entry["place"])}) if archive in self._paths else None

    def candidates(self, phrases: Iterable[str]) -> Iterator[Located]:
        """The records that may have all the phrases."""
        query = " ".join(f'"{word}"*' for phrase in phrases for word in searching.words(phrase))
        if not query:
            return self._records("1")
        return self._records(
            "records.id IN (SELECT rowid FROM words(?) UNION SELECT id FROM records WHERE NOT is_indexed)", query
        )

    def of_session(self, session: str) -> Iterator[Located]:
        return self._records("records.id IN (SELECT record FROM sessions WHERE id = ?)", ascii(session))

    def sessions(self, kinds: Iterable[str]) -> set[str]:
        listed = self._connection.execute(
            "SELECT archive, ids FROM records WHERE kind IN (SELECT value FROM json_each(?))", (json.dumps([*kinds]),)
        )
        lists = json.loads(f"[{','.join(ids for archive, ids in listed if archive in self._paths)}]")
        return set().union(*lists)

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
        found, path = None, path_of(store)
        with suppress(sqlite3.Error, OSError):  # it is only ever replaced whole, so it needs no locks
            if _is_whole(path, _signature(path)):
                connection = resources.enter_context(closing(db.connect(path, "mode=ro&immutable=1")))
                found = Index(connection, paths) if db.scalar(connection, "PRAGMA user_version") == FORMAT else None
        yield found or _empty(paths)


def in_memory(paths: Sequence[str]) -> Index:
    """Of the last of the `paths`, as many as a search can wait for. The others, and damaged ones, are `lacking`."""
    index, room = _empty(paths), _IN_MEMORY
    for path in reversed(paths):
        with suppress(BadCopy, OSError):
            if files.size_of(path) <= room:
                room -= files.size_of(path)
                index.add(path)
    return index


def bring_up_to_date(
    store: Store,
    paths: Sequence[str],
    erasures_digest: str,
    is_erased: Callable[[Json], bool],
    on_progress: Callable[[float], None],
) -> None:
    """The caller has the store's lock. A damaged archive is left out, and tried again each time.

    An index that was built under another `erasures_digest` may have erased words, so it is built anew.
    """
    path = path_of(store)
    with reading(store, paths) as index:
        lacking = index.lacking
        is_usable = not index.is_stale and index.erasures_digest == erasures_digest and len(lacking) < len(paths)
    if not is_usable:
        files.remove(path)
    wanted = lacking if is_usable else paths
    if not wanted or reserve.spare(store.folder) < 2 * sum(map(files.size_of, [path, *wanted])):
        return  # a cache must not take the last of a disk
    with files.partial(os.path.dirname(path)) as draft:
        if is_usable:
            files.copy(path, draft)
        with db.scratch(draft) as connection:
            connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
            if not is_usable:
                connection.executescript(_SCHEMA)
                connection.execute("INSERT INTO erasures VALUES (?)", (erasures_digest,))
            index = Index(connection, paths)
            for position, each in enumerate(sorted(wanted)):
                on_progress(position / len(wanted))
                connection.execute("BEGIN")
                try:
                    index.add(each, is_erased)
                except (BadCopy, OSError):
                    connection.rollback()
                connection.commit()
        with open(draft, "rb+") as file:
            os.pwrite(file.fileno(), _checksum(draft)[1], _SEAL.start)
        files.publish(draft, path)
