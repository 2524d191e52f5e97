"""Give free pages back by punching holes under them, a few at a time."""

from __future__ import annotations

import time

from ...model.errors import StoreError
from ...rules.space.strategy import BATCH_SECONDS
from ...store.db import connection as db
from ...store.db import freelist
from ...store.system import holes
from ..job import StoppedEarly
from .write_context import WriteContext

_MOST_WAITS = 12  # in a row, for reads of an older state to end


def punch_free_pages(site: WriteContext) -> None:
    """Raises `holes.Unsupported`, and `StoppedEarly` if a read stays in the way."""
    job, writer = site.job, site.writer
    if not job.findings.is_sound:  # a damaged freelist may name a page that is in use
        raise StoreError("its free pages cannot be trusted, since it was not checked", "Run hermes_vacuum")
    position: int | None = 0
    waits = 0
    while position is not None:
        with writer.settled() as descriptor:
            if descriptor is not None:
                position = _batch(site, descriptor, position)
        waits = waits + 1 if descriptor is None else 0
        if waits > _MOST_WAITS:
            raise StoppedEarly(
                f"free pages were not given back, because {writer.hindrance()}. The next run tries again."
            )
        if position is not None:
            writer.rest()
            job.progress("vacuum", position / db.pages(writer.connection).total_bytes)
            job.check_time()


def _batch(site: WriteContext, descriptor: int, start: int) -> int | None:
    """Returns where to go on, if anything is left. The list is read anew each time: Hermes takes pages from it."""
    writer = site.writer
    spans = freelist.leaf_spans(descriptor, db.pages(writer.connection), start)
    deadline = time.monotonic() + min(BATCH_SECONDS, (writer.max_lock or 1) / 4)
    for offset, length in spans:
        if holes.has_data(descriptor, offset, length):
            holes.punch(descriptor, offset, length)
            if time.monotonic() > deadline:
                return offset + length
    return None
