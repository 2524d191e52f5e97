"""An archive, read like any other copy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ..archive import records
from ..archive.container import Archive
from ..tables.rows import Row
from .kept import Contents, Kept


def as_copy(path: str) -> Kept:
    return Kept("archive", path, partial(_opened, path))


@contextmanager
def _opened(path: str) -> Iterator[Contents]:
    archive = Archive(path)

    def read(ids: list[str]) -> Iterator[Row]:
        for entry in (each for each in archive.entries(naming=ids) if not set(ids).isdisjoint(each["ids"])):
            yield from archive.rows(entry)

    summaries = (records.from_summary(each) for entry in archive.entries() for each in entry["sessions"])
    yield Contents({each.id: each for each in summaries}, read, frozenset(archive.header.get("missing", ())))
