"""Find many fragments of text in many pieces of data, with the host's grep.

Both are first reduced to lower case, with a space for every other ASCII byte. So a piece is one line of plain text, and
any grep will do. Fragments reach it through a pipe, and never a file or its arguments.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Generic, TypeVar, cast

from ...model.errors import StoreError
from ...model.units import MIB

T = TypeVar("T")
_PLAIN = bytes(each if each > 127 or chr(each).isalnum() else 32 for each in bytes(range(256)).lower())
_BATCH_BYTES, _BATCH_PIECES = 4 * MIB, 10_000
_SHORT = 9  # bytes. A shorter word turns up by chance, so it counts only alone, and not in base64


def _plain(data: bytes) -> bytes:
    """Without NULs, ASCII text in UTF-16 is found too."""
    return data.translate(_PLAIN, b"\0")


def _spellings(fragment: str) -> Iterator[bytes]:
    """As it is, in JSON, in JSON inside JSON, and at each of the three places that base64 can put it."""
    raw, escaped = fragment.encode(errors="replace"), json.dumps(fragment)[1:-1].encode()
    for each in dict.fromkeys((raw, escaped, escaped.replace(b"\\", b"\\\\"))):
        yield each + b" " if len(raw) < _SHORT else each
    for skipped in range(3) if len(raw) >= _SHORT else ():
        encoded = base64.b64encode(bytes(skipped) + raw)
        yield encoded[(0, 2, 3)[skipped] : (skipped + len(raw)) * 4 // 3]


def _starts_a_word(needle: bytes, line: bytes) -> bool:
    """grep is not asked this, since it is much slower with patterns that begin with a space."""
    padded = b" %s " % line
    return any(before + needle in padded for before in (b" ", b" n", b" t"))


class Matcher(Generic[T]):
    """Calls `on_hit` with the label of each piece that has fragments, and with those. `finish` waits for the last."""

    def __init__(self, fragments: Iterable[str], on_hit: Callable[[T, set[str]], None]) -> None:
        self._on_hit = on_hit
        self._needles: dict[bytes, set[str]] = {}
        for fragment in fragments:
            for each in _spellings(fragment):
                self._needles.setdefault(_plain(each), set()).add(fragment)
        self._dropped = 0
        self._batch: list[tuple[T, bytes]] = []
        self._size = 0
        self._running: tuple[_Grep, list[tuple[T, bytes]], int] | None = None

    def drop(self, fragments: Iterable[str]) -> None:
        """Look for these no more."""
        for each in (spelling for fragment in fragments for spelling in _spellings(fragment)):
            self._dropped += bool(self._needles.pop(_plain(each), None))

    def feed(self, label: T, data: bytes) -> None:
        self._batch.append((label, _plain(data)))
        self._size += len(data)
        if self._size >= _BATCH_BYTES or len(self._batch) >= _BATCH_PIECES:
            self._hand_over()

    def finish(self) -> None:
        self._hand_over()
        self._hand_over()

    def _hand_over(self) -> None:
        """grep works on one batch while the next is being read."""
        while self._running:
            (grep, batch, dropped), self._running = self._running, None
            hits = grep.result()
            for line, needles in hits.items():
                if found := self._fragments_in(batch[line][1], needles):
                    self._on_hit(batch[line][0], found)
            if self._dropped != dropped:  # a match hides those that overlap it
                self._start([batch[line] for line in hits])
        self._start(self._batch)
        self._batch, self._size = [], 0

    def _fragments_in(self, line: bytes, needles: set[bytes]) -> set[str]:
        return {
            fragment
            for needle in needles
            for fragment in self._needles.get(needle, ())
            if len(fragment.encode(errors="replace")) >= _SHORT or _starts_a_word(needle, line)
        }

    def _start(self, batch: list[tuple[T, bytes]]) -> None:
        if batch and self._needles:
            self._running = _Grep([*self._needles], [data for _label, data in batch]), batch, self._dropped


class _Grep:
    def __init__(self, needles: Sequence[bytes], lines: Sequence[bytes]) -> None:
        theirs, ours = os.pipe()
        try:
            self._process = subprocess.Popen(
                ["grep", "-n", "-o", "-F", "-f", f"/dev/fd/{theirs}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[theirs],
                env={"LC_ALL": "C", "PATH": f"{os.environ.get('PATH', '')}:/usr/bin:/bin"},
            )
        finally:
            os.close(theirs)
        threading.Thread(target=self._write, args=(ours, needles, lines), daemon=True).start()

    def _write(self, pipe: int, needles: Sequence[bytes], lines: Sequence[bytes]) -> None:
        stdin = cast(IO[bytes], self._process.stdin)
        with suppress(BrokenPipeError), stdin as data:  # its exit status says why
            with open(pipe, "wb") as patterns:
                patterns.write(b"\n".join(needles) + b"\n")
            data.write(b" \n".join([*lines, b""]))

    def result(self) -> dict[int, set[bytes]]:
        """What matched, by the position of the line."""
        found: dict[int, set[bytes]] = {}
        with cast(IO[bytes], self._process.stdout) as output:
            for line in output:
                number, _colon, needle = line.rstrip(b"\n").partition(b":")
                found.setdefault(int(number) - 1, set()).add(needle)
        if self._process.wait() not in (0, 1):
            raise StoreError("grep failed, so the text could not be searched for", "Check that grep -F -o works")
        return found
