"""Work that is counted in pages, in as many transactions as the writer's limits call for."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...model.errors import LimitReached, NoRoom
from ...rules.space.strategy import BATCH_SECONDS
from ...store.db import connection as db
from ...store.db import freelist, search
from ...store.db.connection import Connection
from ...store.db.schema import SearchIndex
from .write_context import WriteContext

_FIRST_PAGES, _MOST_LIVE_PAGES, _IDLE_PAGES = 200, 4000, 8000


def rounds(site: WriteContext, work: Callable[[Connection, int], bool]) -> Iterator[bool]:
    """Run `work` on some pages at a time until it returns False. Yields what it returned after each commit."""
    writer, live, most = site.writer, _FIRST_PAGES, _IDLE_PAGES
    while True:
        pages = min(most, live if writer.held else _IDLE_PAGES)
        try:
            with writer.transaction(smallest=pages == 1) as connection:
                is_left = work(connection, pages)
        except LimitReached as reached:
            if pages == 1 and not (isinstance(reached, NoRoom) and site.find_room()):
                raise
            most = max(1, pages // 4)
        else:
            yield is_left
            if not is_left:
                return
            aim = min(BATCH_SECONDS, (writer.max_lock or 1) / 4)
            live = int(min(_MOST_LIVE_PAGES, max(2, live * min(2, aim / max(writer.last_lock, 1e-3)))))
            most = min(_IDLE_PAGES, most + 1 + most // 8)
            site.job.check_time()
        writer.rest()


def merge_index(site: WriteContext, index: SearchIndex, is_begun: bool = False) -> Iterator[bool]:
    """Merge a search index into one segment. Yields after each commit whether there was still work."""
    if not is_begun:
        list(site.in_slices([index], lambda _index: 1, lambda connection, _one: search.unsettle(connection, index)))

    def merge_some(connection: Connection, pages: int) -> bool:
        return search.merge_step(connection, index, pages, first=not is_begun)

    for worked in rounds(site, merge_some):
        is_begun = True
        yield worked


def release_pages(site: WriteContext) -> None:
    """An incremental vacuum, in short transactions."""
    total = db.pages(site.writer.connection).free
    for _is_left in rounds(site, freelist.release) if total else ():
        site.job.progress("vacuum", max(0.0, 1 - db.pages(site.writer.connection).free / total))
