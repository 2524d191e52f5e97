"""How the last runs went, for the facts. It is worked out from the history, and kept in a cache."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from ...config import values
from ...model.enums import Status
from ...model.errors import InputError
from ...model.plain import Json
from ...model.storage import Store
from ...model.units import DAY
from ...store.notes import caches, maintenance
from ...store.system import files

_SIZE_SAMPLES = 60


class Recent(NamedTuple):
    last_run: Json | None = None
    last_maintain: Json | None = None
    last_success: float | None = None
    sizes: list[list[float]] = []  # a time, and the store's size before and after that run
    wal_pending: int | None = None

    def after(self, line: Json) -> Recent:
        brief = {key: line.get(key) for key in ("run", "command", "time", "status", "reason", "summary")}
        found = self._replace(last_run=brief, wal_pending=line.get("wal_pending"))
        if line["command"] != "maintain":
            return found
        if line["status"] != Status.OK:
            return found._replace(last_maintain=brief)
        sample = [values.moment(line["now"]), line.get("bytes_before", 0), line.get("bytes_after", 0)]
        earlier = [*self.sizes]
        if earlier and abs(sample[0] - earlier[-1][0]) < DAY / 2:  # runs close together share one sample
            sample[:2] = earlier.pop()[:2]
        sizes = [*earlier, sample][-_SIZE_SAMPLES:]
        return found._replace(last_maintain=brief, last_success=values.moment(line["time"]), sizes=sizes)


def read(store: Store) -> Recent:
    history, cached = maintenance.path(store, maintenance.HISTORY), caches.read(store, caches.RECENT)
    if cached.pop("history", None) == list(files.signature(history) or ()) and cached.keys() == set(Recent._fields):
        return Recent(**cached)
    found = Recent()
    for line in maintenance.lines(history):
        with suppress(KeyError, InputError):
            found = found.after(line)
    return found


def add(store: Store, line: Json, with_cache: bool) -> None:
    """Append a run's line to the history."""
    earlier = read(store) if with_cache else None
    maintenance.append(store, maintenance.HISTORY, line)
    if earlier:
        signature = files.signature(maintenance.path(store, maintenance.HISTORY))
        caches.write(store, caches.RECENT, {"history": signature, **earlier.after(line)._asdict()})
