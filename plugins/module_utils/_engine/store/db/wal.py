"""Read a WAL's state from its header and from the wal-index, without a checkpoint.

The layout is in SQLite's walformat.html. Call `inspect` only while this process has no connection to the store.
"""

from __future__ import annotations

import os
import struct

from ...model.storage import WalState
from ..system import files

_WAL_HEADER, _FRAME_HEADER, _INDEX_HEADER = 32, 24, 48
_MAGIC = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_ATTEMPTS = 3  # a writer may be between the two copies of the index header


def inspect(path: str) -> WalState:
    real = os.path.realpath(path)
    for _attempt in range(_ATTEMPTS):
        try:
            index = _head(real + "-shm", 2 * _INDEX_HEADER + 4)
            state = parse(_head(real + "-wal", _WAL_HEADER), index, files.size_of(real + "-wal"))
        except OSError as error:
            return WalState(files.size_of(real + "-wal"), None, None, 0, f"{error.strerror}: {error.filename}")
        if not state.problem:
            break
    return state


def _head(path: str, size: int) -> bytes:
    try:
        with open(path, "rb", buffering=0, opener=files.regular) as source:
            return source.read(size)
    except FileNotFoundError:
        return b""


def parse(header: bytes, index: bytes, size: int) -> WalState:
    if not size:
        return WalState()
    if len(header) < _WAL_HEADER or header[:4] not in _MAGIC:
        return WalState(size, None, None, 0, "the WAL has no valid header")
    page_size = struct.unpack_from(">I", header, 8)[0]
    problem = _index_problem(index)
    if problem is None:
        frames, backfilled = (
            struct.unpack_from("=I", index, 16)[0],
            struct.unpack_from("=I", index, 2 * _INDEX_HEADER)[0],
        )
        if frames and index[32:40] != header[16:24]:
            problem = "the wal-index belongs to another WAL"
        elif backfilled > frames or _WAL_HEADER + frames * (page_size + _FRAME_HEADER) > size:
            problem = "the wal-index names more frames than the WAL has"
        else:
            return WalState(size, frames, backfilled, page_size)
    return WalState(size, None, None, page_size, problem)


def _index_problem(index: bytes) -> str | None:
    if len(index) < 2 * _INDEX_HEADER + 4 or not index[12]:
        return "the wal-index is missing or was never filled"
    if index[:_INDEX_HEADER] != index[_INDEX_HEADER : 2 * _INDEX_HEADER]:
        return "the two copies of the wal-index header differ"
    *words, first, second = struct.unpack_from("=12I", index)
    low = high = 0
    for even, odd in zip(words[::2], words[1::2]):
        low = (low + even + high) & 0xFFFFFFFF
        high = (high + odd + low) & 0xFFFFFFFF
    return None if (low, high) == (first, second) else "the wal-index header fails its checksum"


def has_reset_race(version: tuple[int, ...]) -> bool:
    """Whether a commit during the start of a checkpoint can corrupt a store under this SQLite."""
    backported = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not backported
