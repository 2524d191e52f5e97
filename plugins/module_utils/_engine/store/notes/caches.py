"""The files of a maintenance folder that only save time. Deleting one changes no decision."""

from __future__ import annotations

from contextlib import suppress

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.storage import Store
from ..system import files
from . import maintenance

FORMAT = 1
INDEX, MEASURED, RECENT, COMPACTED = "archive-index.db", "measured.json", "recent.json", "compacted.json"
NAMES = (INDEX, MEASURED, RECENT, COMPACTED, "engine.cache")


def read(store: Store, name: str) -> Json:
    """Empty if it is absent, damaged or of a later release."""
    with suppress(EngineError, OSError):
        return files.read_document(maintenance.path(store, name), FORMAT)
    return {}


def write(store: Store, name: str, content: Json) -> None:
    with suppress(OSError):
        files.write_document(maintenance.path(store, name), FORMAT, content, durable=False)
