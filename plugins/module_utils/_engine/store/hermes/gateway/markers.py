"""The markers by which the gateway runtime refuses a deleted id, and the tombstones that Hermes's own prune leaves."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Container, Iterable, Mapping

from ....model.units import DAY
from ...db.connection import select_in
from . import protocol, references
from .protocol import MARKER, field, under

LIFETIME = 7 * DAY


def retire(connection: sqlite3.Connection, ids: Iterable[str], moment: float) -> None:
    """Mark the ids for a week.

    A permanent marker stays as it is. With no tombstones, a late retry is refused, not run again.
    """
    value = json.dumps({"retired_at": moment, "own": True, "expires": True})
    connection.executemany(
        f"INSERT INTO state_meta(key, value) VALUES (?, ?) ON CONFLICT(key) DO UPDATE SET value = excluded.value "
        f"WHERE {field('expires', of='state_meta.value')}",
        ((MARKER + name, value) for name in ids),
    )


def revive(connection: sqlite3.Connection, ids: list[str]) -> None:
    """Let the ids take turns again. Hermes's next prune would trip over a tombstone beside a live ledger row."""
    _delete(connection, (MARKER + name for name in ids))
    drop_tombstones(connection, ids)


def drop_tombstones(connection: sqlite3.Connection, ids: Iterable[str]) -> None:
    """The results beside them hold the last reply of each turn."""
    dead = references.of(connection).tombstones
    _delete(connection, (key for name in ids for key in dead.get(name, ())))


def is_marker(cells: Mapping[str, object]) -> bool:
    return str(cells.get("key")).startswith(MARKER)


def left_by(connection: sqlite3.Connection, ids: Iterable[str]) -> tuple[str, str, list[str]]:
    """Selects the tombstones of deleted sessions, with their markers."""
    dead = references.of(connection).tombstones
    return "state_meta", "key", sorted(key for name in ids if name in dead for key in (MARKER + name, *dead[name]))


def with_tombstones(connection: sqlite3.Connection) -> set[str]:
    return set(references.of(connection).tombstones)


def expired(connection: sqlite3.Connection, before: float, routed: Container[str]) -> list[str]:
    """The ids whose expiring markers were made before that time."""
    made = under(connection, MARKER, f"substr(key, {len(MARKER) + 1}), {field('retired_at')}, {field('expires')}")
    old = (name for name, moment, expires in made if expires and isinstance(moment, (int, float)) and moment < before)
    return [name for name in old if name not in routed]


def expire(connection: sqlite3.Connection, before: float, routed: Container[str]) -> None:
    """Remove those markers. One with tombstones stays until they have been archived."""
    dead = references.of(connection).tombstones
    _delete(connection, (MARKER + name for name in expired(connection, before, routed) if name not in dead))


def fences(connection: sqlite3.Connection, profile: str, ids: Iterable[str]) -> list[str]:
    """The keys by which the home's own store refuses a named profile's routes to these ids."""
    keys = (f"{protocol.FENCE}{profile}:{name}" for name in ids)
    return [row[0] for row in select_in(connection, "SELECT key FROM state_meta WHERE key IN (?)", keys)]


def lift_fences(connection: sqlite3.Connection, profile: str, ids: Iterable[str]) -> None:
    _delete(connection, fences(connection, profile, ids))


def _delete(connection: sqlite3.Connection, keys: Iterable[str]) -> None:
    connection.executemany("DELETE FROM state_meta WHERE key = ?", ((key,) for key in keys))
