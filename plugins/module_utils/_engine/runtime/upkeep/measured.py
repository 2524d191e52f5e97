"""Where a store's bytes were, as the last run measured it. It is a cache for `status`, which has to be quick."""

from __future__ import annotations

from contextlib import suppress

from ...model.plain import Json
from ...model.storage import Store
from ...model.units import DAY
from ...store.notes import caches, maintenance
from ...store.system import files

_LONGEST, _GROWTH = 7 * DAY, 0.1
_KEYS = ("bytes", "storage", "ages")


def renew(store: Store, facts: Json, now: float, has_changed: bool) -> None:
    if "storage" in facts and "ages" in facts:
        caches.write(store, caches.MEASURED, {"time": now, **{key: facts[key] for key in _KEYS}})
    elif has_changed:
        with suppress(OSError):
            files.remove(maintenance.path(store, caches.MEASURED))


def last(store: Store, size: int, now: float) -> Json | None:
    """None unless it is from the last week, and the store has kept about its size."""
    with suppress(LookupError, TypeError):
        cached = caches.read(store, caches.MEASURED)
        found = {key: cached[key] for key in ("time", *_KEYS)}
        if 0 <= now - found["time"] < _LONGEST and abs(size - found["bytes"]) <= _GROWTH * found["bytes"]:
            return found
    return None
