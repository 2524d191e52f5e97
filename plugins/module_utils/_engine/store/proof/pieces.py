"""Read any file as pieces to search: a database row by row and as bytes, and whatever is packed inside another file."""

from __future__ import annotations

import gzip
import io
import os
import sqlite3
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import IO, Any, NamedTuple, cast

from ...model.errors import EngineError
from ...model.units import MIB
from ..archive import records, shelf
from ..archive.container import Archive
from ..backup import tables
from ..db import connection as db
from ..db.connection import quoted
from ..system import files
from ..tables.rows import Row

SIDECARS = ("-wal", "-journal", "-shm")
_SQLITE, _GZIP, _ZIP = b"SQLite format 3\0", b"\x1f\x8b\x08", b"PK\x03\x04"
_PACKERS = {_GZIP: "gzip", b"BZh9": "bz2", b"\xfd7zXZ\0": "lzma"}
_UNKNOWN_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"7z\xbc\xaf": "7z", b"Rar!\x1a": "rar", b"\x04\x22\x4d\x18": "lz4"}
_PIECE, _OVERLAP, _ROWS, _DEPTH = MIB // 4, 1024, 200, 6
_FAULTS = (OSError, EOFError, ValueError, RuntimeError, ImportError, EngineError, sqlite3.Error, zlib.error)

Belongs = Callable[[Row], bool]


class Spot(NamedTuple):
    """Where a piece is."""

    path: str
    inside: str | None = None  # the member of a zip or tar file
    table: str | None = None
    columns: tuple[str, ...] = ()
    belongs: Belongs | None = None  # whether a row is of the erased sessions
    ids: Sequence[str] = ()  # of a record in one of our archives
    is_raw: bool = False  # the bytes of a database, with its indexes and deleted rows


class Piece(NamedTuple):
    spot: Spot
    cells: tuple[Any, ...] = ()

    @property
    def row(self) -> Row:
        cells = (each.decode(errors="surrogateescape") if isinstance(each, bytes) else each for each in self.cells)
        return Row(self.spot.table or "", self.spot.columns, tuple(cells))


class PieceReader(NamedTuple):
    """Nothing in this process may have one of the databases open, or it would lose its locks."""

    feed: Callable[[Piece, bytes], None]
    unread: Callable[[Spot, str], None]  # with the cause
    belonging: Callable[[sqlite3.Connection], Belongs]
    temp_folder: str

    def file(self, path: str, spot: Spot, depth: int = 0) -> None:
        try:
            if shelf.is_archive(path):
                self._archive(Archive(path), spot)
                return
            with files.reading(path) as source:
                head = source.read(len(_SQLITE))
                source.seek(0)
                if head.startswith(_ZIP):
                    self._zip(source, spot, depth)
                elif head != _SQLITE:
                    self._stream(source, spot, depth)
            if head == _SQLITE:
                self._database(path, spot)
        except FileNotFoundError:  # it went meanwhile
            return
        except (*_FAULTS, zipfile.BadZipFile, tarfile.TarError) as error:
            self.unread(spot, str(getattr(error, "cause", None) or getattr(error, "strerror", None) or error))

    def _archive(self, archive: Archive, spot: Spot) -> None:
        for entry in archive.entries():
            record = spot._replace(ids=entry["ids"])
            self.feed(Piece(record), records.line(entry["sessions"]))
            for item in archive.items(entry):
                if isinstance(item, Row):
                    piece = Piece(record._replace(table=item.table, columns=item.columns), item.cells)
                    self.feed(piece, _bytes_of(item.cells))
                else:
                    self.feed(Piece(record), getattr(item, "data", None) or records.line(item._asdict()))

    def _zip(self, source: IO[bytes], spot: Spot, depth: int) -> None:
        with zipfile.ZipFile(source) as packed:
            for member in packed.infolist():
                with packed.open(member) as content:
                    self._stream(content, _within(spot, member.filename), depth + 1)

    def _stream(self, source: IO[bytes], spot: Spot, depth: int) -> None:
        head = source.read(_PIECE)
        whole = cast(IO[bytes], io.BufferedReader(_Continued(head, source)))
        packer = next((name for sign, name in {**_PACKERS, **_UNKNOWN_PACKERS}.items() if head.startswith(sign)), None)
        if depth > _DEPTH or packer in _UNKNOWN_PACKERS.values():
            self.unread(spot, "it is packed too many times over" if depth > _DEPTH else f"it is packed with {packer}")
        elif packer:
            self._stream(import_module(packer).open(whole), spot, depth + 1)
        elif head.startswith((_SQLITE, _ZIP)):  # these cannot be read in one pass
            with tempfile.TemporaryDirectory(dir=files.existing_ancestor(self.temp_folder)) as folder:
                with files.output(path := os.path.join(folder, "unpacked")) as output:
                    files.pour(whole, output)
                self.file(path, spot, depth + 1)
        elif head[257:262] == b"ustar":
            with tarfile.open(fileobj=whole, mode="r|") as tar:
                for member in tar:
                    if member.isfile() and (content := tar.extractfile(member)):
                        self._stream(content, _within(spot, member.name), depth + 1)
        else:
            self._bytes(head, source, spot)

    def _bytes(self, data: bytes, rest: IO[bytes], spot: Spot) -> None:
        piece = Piece(spot)
        self.feed(piece, data)
        while more := rest.read(_PIECE):
            data = data[-_OVERLAP:] + more
            self.feed(piece, data)

    def _database(self, path: str, spot: Spot) -> None:
        """The rows first: the other conversations among them show which fragments are not distinctive."""
        try:
            db.read(path, lambda connection: self._rows(connection, spot))
        finally:
            for name in (path, *(os.path.realpath(path) + each for each in SIDECARS[:2])):
                with suppress(FileNotFoundError), files.reading(name) as source:
                    self._bytes(b"", source, spot._replace(is_raw=True))

    def _rows(self, connection: sqlite3.Connection, spot: Spot) -> None:
        belongs = self.belonging(connection)
        for table in _tables(connection):
            columns = tuple(tables.columns_of(connection, table))
            here = spot._replace(table=table, columns=columns, belongs=belongs)
            for cells in _rows_of(connection, table, columns):
                # pylint: disable-next=unidiomatic-typecheck
                self.feed(Piece(here, cells), b" ".join([_unpacked(each) for each in cells if type(each) is bytes]))


def _tables(connection: sqlite3.Connection) -> list[str]:
    """Without search indexes, whose text is in the file's bytes."""
    listed = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    parts = {f"{name}_{part}" for name, page in listed if not page for part in ("data", "idx", "content", "docsize")}
    return sorted((name for name, page in listed if page and name not in parts), key=lambda name: name != "messages")


def _rows_of(connection: sqlite3.Connection, table: str, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """With text as bytes. In short reads, since a long one can keep the database's writer waiting."""
    rowid, names, decode = tables.rowid_of(connection, table), ", ".join(map(quoted, columns)), connection.text_factory
    connection.text_factory = bytes
    try:
        if not rowid:
            yield from connection.execute(f"SELECT {names} FROM {quoted(table)}")
            return
        query = f"SELECT {rowid}, {names} FROM {quoted(table)} WHERE {rowid} > ? ORDER BY {rowid} LIMIT {_ROWS}"
        last, before = float("-inf"), None
        while last != before:
            before = last
            for last, *cells in connection.execute(query, (before,)):  # noqa: B007 - the next read starts after it
                yield tuple(cells)
    finally:
        connection.text_factory = decode


def _unpacked(cell: bytes) -> bytes:
    if cell.startswith(_GZIP):
        with suppress(*_FAULTS), gzip.GzipFile(fileobj=io.BytesIO(cell)) as packed:
            return packed.read(16 * MIB)
    return cell


def _bytes_of(cells: Sequence[Any]) -> bytes:
    return b" ".join(
        records.raw_bytes(each) if isinstance(each, str) else each for each in cells if isinstance(each, (str, bytes))
    )


def _within(spot: Spot, member: str) -> Spot:
    return spot._replace(inside=f"{spot.inside}/{member}" if spot.inside else member)


class _Continued(io.RawIOBase):
    """A stream with its first bytes put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
