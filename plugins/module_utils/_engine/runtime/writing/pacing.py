"""How many pages one transaction may take on: few beside a holder, and never more than the disk has room for."""

from __future__ import annotations

from ...rules.space.strategy import BATCH_SECONDS
from ...store.db import connection as db
from ...store.system import files
from .worksite import Worksite

_FIRST_PAGES, _MOST_LIVE_PAGES, _IDLE_PAGES = 200, 4000, 8000


class Pace:
    def __init__(self, site: Worksite, yielding: float = 1.0) -> None:
        """`yielding` is the pages asked for per page touched: a merge counts only those that survive it."""
        self.site, self.live, self.yielding = site, _FIRST_PAGES, yielding

    def pages(self) -> int:
        path = self.site.job.store.path
        room = int((files.free_space(path)[1] + files.size_of(path + "-wal")) * self.yielding / (4 * 4096))
        return max(1, min(room, self.live if self.site.writer.held else _IDLE_PAGES))

    def rest(self) -> None:
        writer = self.site.writer
        aim = min(BATCH_SECONDS, (writer.max_lock or 1) / 4)
        self.live = int(min(_MOST_LIVE_PAGES, max(2, self.live * min(2, aim / max(writer.last_lock, 1e-3)))))
        writer.rest()


def release_pages(site: Worksite) -> None:
    """An incremental vacuum, in short transactions."""
    writer, pace = site.writer, Pace(site)
    total = db.pages(writer.connection).free
    for _step in range(total):  # a bound, since Hermes may free pages too
        writer.release_pages(pace.pages())
        free = db.pages(writer.connection).free
        if not free:
            return
        site.job.progress("vacuum", max(0.0, 1 - free / total))
        pace.rest()
        site.job.check_time()
