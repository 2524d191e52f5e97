"""Hermes's own automatic prune, as its config.yaml sets it.

Hosts have no YAML library, so two keys are looked up by pattern.
"""

from __future__ import annotations

import re
import sqlite3
from contextlib import suppress

from ...model.storage import Store
from ...model.units import DAY
from ..db.connection import scalar
from ..db.schema import Schema
from ..system import files

_DEFAULT_DAYS = 90.0
_LATELY = 3 * DAY  # where it is on, it runs daily
_BLOCK = re.compile(
    r"""(?:^["']?sessions["']?[ \t]*:[ \t]*\n((?:(?:[ \t].*)?\n)*))|(?:["']?\bsessions["']?[ \t]*:[ \t]*\{([^}]*)\})""",
    re.MULTILINE,
)


def auto_prune_days(store: Store, connection: sqlite3.Connection, schema: Schema, now: float) -> float | None:
    """The age at which Hermes deletes sessions by itself, or None if it does not."""
    text = ""
    with (
        suppress(OSError),
        open(store.file("config.yaml"), encoding="utf-8-sig", errors="replace", opener=files.regular) as config,
    ):
        text = re.sub(r"(?:^|(?<=\s))#.*", "", config.read()) + "\n"
    block = "".join(part for found in _BLOCK.findall(text) for part in found)
    enabled, days = (
        re.search(rf"""\b{key}["']?[ \t]*:[ \t]*["']?([\w.]+)""", block) for key in ("auto_prune", "retention_days")
    )
    prunes = enabled[1].lower() in ("true", "yes", "on", "1") if enabled else _prunes_unasked(connection, schema, now)
    if not prunes:
        return None
    return float(days[1]) if days and re.fullmatch(r"\d+(\.\d+)?", days[1]) else _DEFAULT_DAYS


def _prunes_unasked(connection: sqlite3.Connection, schema: Schema, now: float) -> bool:
    """It was on by default from the release that brought pins until the gateway runtime.

    Its stamp outlives that upgrade.
    """
    query = "SELECT CAST(value AS REAL) FROM state_meta WHERE key = 'last_auto_prune'"
    last = scalar(connection, query) if "state_meta" in schema.columns else None
    if schema.runtime.present or (schema.version or 0) > 31:
        return last is not None and now - last < _LATELY
    return "pinned" in schema.columns["sessions"] or last is not None
