"""One archive file: gzip members in a row, so that zcat reads it all and we can seek to any record.

    header, records..., manifest, trailer

The trailer is stored uncompressed and gives the place and checksum of the header and the manifest.
The manifest gives those of each record. docs/formats.md has the details.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from ...model.errors import BadCopy
from ...model.limits import LINE_BYTES, UNPACKED_BYTES
from ...model.plain import Json
from ...model.units import MIB, size_text
from ..system import files
from . import records
from .records import Item

FORMAT = 2
_GZIP = 31
_LEVEL = 1  # higher levels gain a tenth and take twice as long
_TRAILER = re.compile(rb'\{"type":"trailer".*\}\n')
_TAIL_BYTES = 1024


class Place(NamedTuple):
    offset: int
    length: int
    sha256: str


class Damaged(BadCopy):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(
            path,
            f"the archive {path} is refused: {why}",
            "Put back a good copy of it, or restore from a backup or another archive with src",
        )


class ArchiveWriter:
    def __init__(self, output: IO[bytes], header: Json) -> None:
        self._output = output
        self._manifest: list[bytes] = []
        self._header = self._member([records.line({"type": "header", "format": FORMAT, **header})])

    def _member(self, lines: Iterable[bytes], level: int = _LEVEL) -> Place:
        packer = zlib.compressobj(level, zlib.DEFLATED, _GZIP)

        def packed() -> Iterator[bytes]:
            yield from map(packer.compress, lines)
            yield packer.flush()

        return self._write(packed())

    def _write(self, pieces: Iterable[bytes]) -> Place:
        offset, digest = self._output.tell(), hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
            self._output.write(piece)
        return Place(offset, self._output.tell() - offset, digest.hexdigest())

    def add(self, items: Iterable[Item], describe: Callable[[], Json]) -> None:
        """Write a record. `describe` is asked for its manifest entry once the items have been read."""
        place = self._member(map(records.encode, items))
        self._enter(describe(), place)

    def copy(self, source: Archive, entry: Json) -> None:
        self._enter(entry, self._write(source.packed(Place(*entry["place"]))))

    def _enter(self, entry: Json, place: Place) -> None:
        self._manifest.append(records.line({"type": "entry", **entry, "place": place}))

    def finish(self) -> None:
        trailer = {"type": "trailer", "header": self._header, "manifest": self._member(self._manifest)}
        self._member([records.line(trailer)], level=0)


@contextmanager
def writing(path: str, header: Json) -> Iterator[ArchiveWriter]:
    """The archive gets its name only once it is on disk and has been read back."""
    with files.partial(os.path.dirname(path)) as draft:
        with open(draft, "wb") as output:
            writer = ArchiveWriter(output, header)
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
            with open(path, "rb") as source:
                source.seek(max(0, size - _TAIL_BYTES))
                tail = source.read()
            trailer = json.loads(_TRAILER.findall(tail)[-1])
            self._manifest = Place(*trailer["manifest"])
            unpacker = zlib.decompressobj(_GZIP)
            unpacker.decompress(tail[self._manifest.offset + self._manifest.length - size :], _TAIL_BYTES)
            if not unpacker.eof or unpacker.unused_data:
                raise ValueError
            (self.header,) = map(records.parse, self._lines(Place(*trailer["header"])))
            self.run, self.written = str(self.header["run"]), float(self.header["written"])
            self.owner, self.sequence = self.header.get("owner"), int(self.header.get("sequence", 0))
            if self.header["format"] > FORMAT:
                raise BadCopy(
                    path,
                    f"the archive {path} was written by a newer release of hermes_ops.sessions",
                    "Upgrade the collection",
                )

    @contextmanager
    def _refusing(self, why: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, zlib.error):
            raise Damaged(self.path, why) from None

    def packed(self, place: Place) -> Iterator[bytes]:
        """A member's bytes. The checksum is compared at the end, so read to the end before trusting any of it."""
        if place.offset < 0 or place.length < 0:
            raise Damaged(self.path, "a record lies outside the file")
        digest, left = hashlib.sha256(), place.length
        with open(self.path, "rb") as source:
            source.seek(place.offset)
            while left and (piece := source.read(min(left, MIB // 4))):
                left -= len(piece)
                digest.update(piece)
                yield piece
        if digest.hexdigest() != place.sha256:
            raise Damaged(self.path, "a checksum does not match, so it was altered")

    def _unpacked(self, place: Place) -> Iterator[bytes]:
        unpacker, total = zlib.decompressobj(_GZIP), 0
        for piece in self.packed(place):
            data = unpacker.decompress(piece, MIB)
            while data:
                total += len(data)
                if total > UNPACKED_BYTES:
                    raise Damaged(
                        self.path,
                        f"a record unpacks to more than {size_text(UNPACKED_BYTES)}, "
                        "which is past the limit on unpacked size",
                    )
                yield data
                data = unpacker.decompress(unpacker.unconsumed_tail, MIB)
        if not unpacker.eof:
            raise Damaged(self.path, "a record is cut short")

    def _lines(self, place: Place) -> Iterator[bytes]:
        pending = bytearray()
        for data in self._unpacked(place):
            first, *others = data.split(b"\n")
            pending += first
            if len(pending) > LINE_BYTES:
                raise Damaged(
                    self.path, f"a line is longer than {size_text(LINE_BYTES)}, which is past the limit on record size"
                )
            if others:
                yield bytes(pending)
                pending = bytearray(others.pop())
                yield from others

    def entries(self, naming: Iterable[str] | None = None) -> Iterator[Json]:
        """The manifest. With `naming`, entries that mention none of those ids may be skipped unparsed."""
        needles = [] if naming is None else [records.line({"": name})[4:-2] for name in naming]
        with self._refusing("its manifest is damaged"):
            for data in self._lines(self._manifest):
                if not 0 < len(needles) <= 20 or any(needle in data for needle in needles):
                    entry = records.checked_entry(records.parse(data))
                    yield {**entry, "place": Place(*entry["place"])}

    def items(self, entry: Json) -> Iterator[Item]:
        with self._refusing("a record was altered"):
            yield from map(records.decode, self._lines(entry["place"]))

    def verify(self) -> int:
        """Read every record back against its checksums. Returns how many there are."""
        count = 0
        for entry in self.entries():
            count += 1
            with self._refusing("a record was altered"):
                sum(map(len, self._unpacked(entry["place"])))
        return count
