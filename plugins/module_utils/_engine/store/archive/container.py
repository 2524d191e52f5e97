"""One archive file: gzip members in a row, so that zcat reads it all and we can seek to any record.

    header, records..., manifest, trailer

The trailer is stored uncompressed and gives the place and checksum of the header and the manifest.
The manifest gives those of each record; small records share a member. docs/formats.md has the details.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, repeat
from operator import index
from typing import IO, TYPE_CHECKING, NamedTuple

from ...model.errors import BadCopy
from ...model.limits import LINE_BYTES, UNPACKED_BYTES
from ...model.plain import Json
from ...model.units import MIB, size_text
from ..system import files
from ..tables.rows import Row
from . import records
from .records import Item

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

FORMAT = 2
_GZIP = 31
_LEVEL = 1  # higher levels gain a tenth and take twice as long
_TRAILER = re.compile(rb'\{"type":"trailer".*\}\n')
_TAIL_BYTES = 1024
_SMALL_BYTES = MIB // 32  # a record up to this size shares a member
_SHARED_BYTES = MIB // 8  # a shared member is closed at this size
_BATCH_BYTES = MIB  # compressed at a time; a larger record is streamed
_Entered = tuple[Json, tuple[int, ...]]  # an entry, with its record's size, and its start if it shares a member
_LONG_LINE = 4 * MIB  # more of a line is held only once it is known to end within the limit


class Span(NamedTuple):
    offset: int
    length: int
    sha256: str
    size: int | None = None  # of the record, unpacked; format 1 does not say
    start: int | None = None  # of the record in the unpacked member, if it shares one

    @property
    def weight(self) -> int:
        """The bytes of the file that the record takes; a guess, if it shares a member."""
        return self.length if self.start is None else min(self.length, 1 + (self.size or 0) // 4)


class Damaged(BadCopy):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(
            path,
            f"the archive {path} is refused: {why}",
            "Put back a good copy of it, or restore from a backup or another archive with src",
        )


class ArchiveWriter:
    def __init__(self, output: IO[bytes], header: Json, helper: Executor) -> None:
        """The `helper` compresses members while the next rows are read. They are still written here, in order."""
        self._output, self._helper = output, helper
        self._tables = records.Tables(header.get("columns", {}))
        self._packer = zlib.compressobj(_LEVEL, zlib.DEFLATED, _GZIP)
        self._manifest = bytearray()  # packed
        self._shared = bytearray()
        self._sharing: list[_Entered] = []
        self._waiting: list[tuple[bytes, list[_Entered]]] = []  # members that are not compressed yet
        self._packing: tuple[Future[list[bytes]], list[list[_Entered]]] | None = None
        self._header = self._member([records.line({"type": "header", "format": FORMAT, **header})])

    def _member(self, lines: Iterable[bytes], level: int = _LEVEL) -> Span:
        packer, size = zlib.compressobj(level, zlib.DEFLATED, _GZIP), 0

        def packed() -> Iterator[bytes]:
            nonlocal size
            for data in lines:
                size += len(data)
                yield packer.compress(data)
            yield packer.flush()

        return self._write(packed())._replace(size=size)

    def _write(self, pieces: Iterable[bytes]) -> Span:
        offset, digest = self._output.tell(), hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
            self._output.write(piece)
        return Span(offset, self._output.tell() - offset, digest.hexdigest())

    def add(self, items: Iterable[Item], describe: Callable[[], Json]) -> None:
        """Write a record. `describe` is asked for its manifest entry once the items have been read."""
        lines = (records.encode(item, self._tables) for item in items)
        head, size = [], 0
        for data in lines:
            head.append(data)
            size += len(data)
            if size > _BATCH_BYTES:
                self._catch_up()
                place = self._member(chain(head, lines))
                self._enter(describe(), place[:4])
                return
        if size > _SMALL_BYTES:
            self._close_shared()
            self._queue(b"".join(head), [(describe(), (size,))])
        else:
            self._share(describe(), b"".join(head))

    def copy(self, source: Archive, entry: Json) -> None:
        """Takes the record's own bytes only, and nothing of those that it shared a member with."""
        place = Span(*entry["place"])
        if place.start is not None:
            self._share(entry, source.part(place))
            return
        self._catch_up()
        copied = self._write(source.packed(place))[:3]
        self._enter(entry, copied if place.size is None else (*copied, place.size))

    def _share(self, entry: Json, data: bytes) -> None:
        self._sharing.append((entry, (len(data), len(self._shared))))
        self._shared += data
        if len(self._shared) >= _SHARED_BYTES:
            self._close_shared()

    def _close_shared(self) -> None:
        if self._sharing:
            self._queue(bytes(self._shared), self._sharing)
            self._shared, self._sharing = bytearray(), []

    def _queue(self, member: bytes, entries: list[_Entered]) -> None:
        self._waiting.append((member, entries))
        if sum(len(data) for data, _entries in self._waiting) >= _BATCH_BYTES:
            self._hand_over()

    def _hand_over(self) -> None:
        """Write the members that the helper has, and give it those that wait."""
        earlier, waiting, self._packing, self._waiting = self._packing, self._waiting, None, []
        if waiting:
            members = [data for data, _entries in waiting]
            self._packing = self._helper.submit(_compressed, members), [entries for _data, entries in waiting]
        for packed, entries in zip(earlier[0].result(), earlier[1]) if earlier else ():
            member = self._write([packed])[:3]
            for entry, within in entries:
                self._enter(entry, (*member, *within))

    def _catch_up(self) -> None:
        self._close_shared()
        while self._waiting or self._packing:
            self._hand_over()

    def _enter(self, entry: Json, place: tuple[object, ...]) -> None:
        self._manifest += self._packer.compress(records.line({"type": "entry", **entry, "place": place}))

    def finish(self) -> None:
        self._catch_up()
        manifest = self._write([bytes(self._manifest), self._packer.flush()])
        self._member([records.line({"type": "trailer", "header": self._header[:3], "manifest": manifest[:3]})], level=0)


def _compressed(members: list[bytes]) -> list[bytes]:
    packers = (zlib.compressobj(_LEVEL, zlib.DEFLATED, _GZIP) for _each in members)
    return [packer.compress(data) + packer.flush() for packer, data in zip(packers, members)]


@contextmanager
def writing(path: str, header: Json) -> Iterator[ArchiveWriter]:
    """The archive gets its name only once it is on disk and has been read back."""
    from concurrent.futures import ThreadPoolExecutor

    with files.partial(os.path.dirname(path)) as draft:
        with files.output(draft) as output, ThreadPoolExecutor(1) as helper:
            writer = ArchiveWriter(output, header, helper)
            yield writer
            writer.finish()
            output.flush()
            os.fsync(output.fileno())
            if hasattr(os, "posix_fadvise"):  # so that reading back asks the disk, not the cache
                os.posix_fadvise(output.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        Archive(draft).verify()
        files.publish(draft, path)


class Archive:
    def __init__(self, path: str) -> None:
        self.path = path
        with self._refusing("it is cut short or is not an archive"):
            size = os.path.getsize(path)
            with files.reading(path) as source:
                source.seek(max(0, size - _TAIL_BYTES))
                tail = source.read()
            trailer = json.loads(_TRAILER.findall(tail)[-1])
            self._manifest = Span(*trailer["manifest"])
            unpacker = zlib.decompressobj(_GZIP)
            unpacker.decompress(tail[self._manifest.offset + self._manifest.length - size :], _TAIL_BYTES)
            if not unpacker.eof or unpacker.unused_data:
                raise ValueError
            (self.header,) = self._parsed(Span(*trailer["header"]))
            self.run, self.written = str(self.header["run"]), float(self.header["written"])
            self.store = self.header.get("store")
            self.owner, self.sequence = self.header.get("owner"), int(self.header.get("sequence", 0))
            if self.header["format"] > FORMAT:
                raise BadCopy(
                    path,
                    f"the archive {path} was written by a newer release of hermes_ops.sessions",
                    "Upgrade the collection",
                )
            self._tables = records.Tables(self.header.get("columns", {}))

    @contextmanager
    def _refusing(self, why: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, zlib.error):
            raise Damaged(self.path, why) from None

    def packed(self, place: Span) -> Iterator[bytes]:
        """A member's bytes. The checksum is compared at the end, so read to the end before trusting any of it."""
        if place.offset < 0 or place.length < 0:
            raise Damaged(self.path, "a record lies outside the file")
        digest, left = hashlib.sha256(), place.length
        with files.reading(self.path) as source:
            source.seek(place.offset)
            while left and (piece := source.read(min(left, MIB // 4))):
                left -= len(piece)
                digest.update(piece)
                yield piece
        if digest.hexdigest() != place.sha256:
            raise Damaged(self.path, "a checksum does not match, so it was altered")

    def _unpacked(self, place: Span) -> Iterator[bytes]:
        unpacker, total = zlib.decompressobj(_GZIP), 0
        self._require_within_limit(place.size or 0)
        for piece in self.packed(place):
            data = unpacker.decompress(piece, MIB)
            while data:
                total += len(data)
                self._require_within_limit(total)
                if place.size is not None and total > place.size:
                    raise Damaged(self.path, "a record is larger than the manifest says, so it was altered")
                yield data
                data = unpacker.decompress(unpacker.unconsumed_tail, MIB)
        if not unpacker.eof:
            raise Damaged(self.path, "a record is cut short")

    def _require_within_limit(self, size: int) -> None:
        if size > UNPACKED_BYTES:
            raise Damaged(
                self.path,
                f"a record unpacks to more than {size_text(UNPACKED_BYTES)}, which is past the limit on unpacked size",
            )

    def _require_short_lines(self, place: Span) -> None:
        """Measures them without holding any."""
        length = 0
        for data in self._unpacked(place) if place.size is None or place.size > LINE_BYTES else ():
            end = data.find(b"\n")
            if length + (len(data) if end < 0 else end) > LINE_BYTES:
                raise Damaged(
                    self.path, f"a line is longer than {size_text(LINE_BYTES)}, which is past the limit on record size"
                )
            length = length + len(data) if end < 0 else len(data) - data.rfind(b"\n") - 1

    def _parsed(self, place: Span, needles: Sequence[bytes] = ()) -> Iterator[Json]:
        """The lines of a member. With `needles`, a line that has none of them may be left out."""
        pending, measured = bytearray(), False
        for data in self._unpacked(place):
            first, *others = data.split(b"\n")
            pending += first
            if not measured and len(pending) > min(_LONG_LINE, LINE_BYTES):
                self._require_short_lines(place)
                measured = True
            if others:
                yield records.parse(_drained(pending))
                pending += others.pop()
                for each in others:
                    if not needles or any(needle in each for needle in needles):
                        yield records.parse(each.decode())

    def part(self, place: Span) -> bytes:
        """The lines of a record that shares a member."""
        start = place.start or 0
        data = _shared_member(self, _whole_of(place))[start : start + (place.size or 0)]
        if start < 0 or len(data) != place.size or data[-1:] not in (b"", b"\n"):
            raise Damaged(self.path, "a record was altered")
        return data

    def entries(self, naming: Collection[str] = ()) -> Iterator[Json]:
        """The manifest. With `naming`, entries that mention none of those ids may be skipped unparsed."""
        needles = [records.line({"": name})[4:-2] for name in naming] if len(naming) <= 20 else []
        with self._refusing("its manifest is damaged"):
            for entry in map(records.checked_entry, self._parsed(self._manifest, needles)):
                offset, length, sha256, *within = entry["place"]
                entry["place"] = Span(*_member_at(offset, length, sha256), *map(index, within))
                yield entry

    def items(self, entry: Json) -> Iterator[Item]:
        return self.items_at(entry["place"])

    def rows(self, entry: Json) -> Iterator[Row]:
        """The record's rows, without its files, cells and edits."""
        return (item for item in self.items(entry) if isinstance(item, Row))

    def items_at(self, place: Span) -> Iterator[Item]:
        with self._refusing("a record was altered"):
            if place.start is None:
                yield from map(records.decode, self._parsed(place), repeat(self._tables))
            else:
                yield from map(records.decode, records.parse_all(self.part(place).decode()), repeat(self._tables))

    def verify(self) -> int:
        """Read every record back against its checksums, two members at a time. Returns how many records there are."""
        from concurrent.futures import ThreadPoolExecutor

        members: dict[Span, list[int]] = {}  # with where each record in a shared one ends
        count = 0
        with self._refusing("a record was altered"), ThreadPoolExecutor(2) as helpers:
            for count, place in enumerate((each["place"] for each in self.entries()), 1):  # noqa: B007
                if place.start is None:
                    members[place] = []
                elif min(place.start, place.size) < 0:
                    raise ValueError
                else:
                    members.setdefault(_whole_of(place), []).extend([place.start + place.size] if place.size else ())
            list(helpers.map(self._verify_members, (list(members.items())[half::2] for half in (0, 1))))
        return count

    def _verify_members(self, members: Iterable[tuple[Span, list[int]]]) -> None:
        for member, ends in members:
            if ends:
                data = b"".join(self._unpacked(member))
                if any(data[end - 1 : end] != b"\n" for end in ends):
                    raise ValueError
            else:
                sum(map(len, self._unpacked(member)))


def _whole_of(place: Span) -> Span:
    """The member that a record shares, with the most that it can unpack to."""
    return Span(*place[:3], _SHARED_BYTES + _SMALL_BYTES)


@dataclass(frozen=True)
class Record:
    """Reads one record when called. A restore holds one for every conversation, so it is small."""

    __slots__ = ("archive", "place")
    archive: Archive
    place: Span

    def __call__(self) -> Iterator[Item]:
        return self.archive.items_at(self.place)


@lru_cache(maxsize=8)
def _shared_member(archive: Archive, member: Span) -> bytes:
    """Checked whole before any of it is used. Neighbours are mostly read one after another."""
    with archive._refusing("a record was altered"):
        return b"".join(archive._unpacked(member))


@lru_cache(maxsize=1)
def _member_at(offset: int, length: int, sha256: str) -> tuple[int, int, str]:
    """The same objects for all the records of a member."""
    return index(offset), index(length), sha256


def _drained(pending: bytearray) -> str:
    """So that a long line is not held as bytes while it is parsed."""
    text = pending.decode()
    pending.clear()
    return text
