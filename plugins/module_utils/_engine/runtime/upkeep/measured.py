"""Where a store's bytes were, as the last run measured it. It is a cache for `status`, which has to be quick."""

from __future__ import annotations

from contextlib import suppress

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.storage import Store
from ...model.units import DAY
from ...store.notes import maintenance
from ...store.system import files

FORMAT = 1
_NAME, _LONGEST, _GROWTH = "measured.json", 7 * DAY, 0.1


def renew(store: Store, facts: Json, now: float, has_changed: bool) -> None:
    with suppress(EngineError, OSError):
        if "storage" in facts and "ages" in facts:
            kept = {"time": now, **{key: facts[key] for key in ("bytes", "storage", "ages")}}
            files.write_document(maintenance.path(store, _NAME), FORMAT, kept, durable=False)
        elif has_changed:
            files.remove(maintenance.path(store, _NAME))


def recent(store: Store, size: int, now: float) -> Json | None:
    """None unless it is from the last week, and the store has kept about its size."""
    with suppress(EngineError, OSError, LookupError, TypeError):
        noted = files.read_document(maintenance.path(store, _NAME), FORMAT)
        noted = {key: noted[key] for key in ("time", "bytes", "storage", "ages")}
        if 0 <= now - noted["time"] < _LONGEST and abs(size - noted["bytes"]) <= _GROWTH * noted["bytes"]:
            return noted
    return None
