"""Hermes's own automatic prune and its back end, as its config.yaml sets them.

Hosts have no YAML library, so these keys are looked up by pattern.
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
_BLOCK = r"""(?:^["']?NAME["']?[ \t]*:[ \t]*\n((?:(?:[ \t].*)?\n)*))|(?:["']?\bNAME["']?[ \t]*:[ \t]*\{([^}]*)\})"""


def _settings(store: Store, section: str, *keys: str) -> list[str | None]:
    text = ""
    with (
        suppress(OSError),
        open(store.file("config.yaml"), encoding="utf-8-sig", errors="replace", opener=files.regular) as config,
    ):
        text = re.sub(r"(?:^|(?<=\s))#.*", "", config.read()) + "\n"
    block = "".join(part for found in re.findall(_BLOCK.replace("NAME", section), text, re.MULTILINE) for part in found)
    found = (re.search(rf"""\b{key}["']?[ \t]*:[ \t]*["']?([\w.]+)""", block) for key in keys)
    return [each[1].lower() if each else None for each in found]


def other_back_end(store: Store) -> str | None:
    """Where Hermes keeps its sessions, if that is not the store."""
    (provider,) = _settings(store, "persistence", "provider")
    return None if provider in ("sqlite", "sqlite3", "default", "null", "none") else provider


def auto_prune_days(store: Store, connection: sqlite3.Connection, schema: Schema, now: float) -> float | None:
    """The age at which Hermes deletes sessions by itself, or None if it does not."""
    enabled, days = _settings(store, "sessions", "auto_prune", "retention_days")
    if not (enabled in ("true", "yes", "on", "1") if enabled else _prunes_unasked(connection, schema, now)):
        return None
    return float(days) if days and re.fullmatch(r"\d+(\.\d+)?", days) else _DEFAULT_DAYS


def _prunes_unasked(connection: sqlite3.Connection, schema: Schema, now: float) -> bool:
    """It was on by default from the release that brought pins until the gateway runtime.

    Its stamp outlives that upgrade.
    """
    query = "SELECT CAST(value AS REAL) FROM state_meta WHERE key = 'last_auto_prune'"
    last = scalar(connection, query) if "state_meta" in schema.columns else None
    if schema.runtime.present or (schema.version or 0) > 31:
        return last is not None and now - last < _LATELY
    return "pinned" in schema.columns["sessions"] or last is not None
