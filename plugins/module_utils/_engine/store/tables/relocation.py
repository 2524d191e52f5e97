"""Make the rows that name their profile or its folder name the place that they are restored to."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from ...model.storage import Store
from ..db import schema as schemas
from ..db.connection import quoted, scalar
from ..hermes.gateway.protocol import field
from .rows import Row


def _changes(connection: sqlite3.Connection, old: Store, new: Store) -> Iterator[tuple[str, str, str, tuple[str, str]]]:
    """Each as a table, an assignment from ?1, a condition on ?2, and the new and old values."""
    columns = schemas.inspect(connection).columns
    for table in (name for name, has in columns.items() if "profile_name" in has and old.profile != new.profile):
        yield quoted(table), "profile_name = ?1", "profile_name = ?2", (new.profile, old.profile)
    if "state_meta" in columns and old.folder != new.folder:
        names_it = f"key GLOB 'gateway.*' AND {field('profile_id')} = ?2"
        yield "state_meta", "value = json_set(value, '$.profile_id', ?1)", names_it, (new.folder, old.folder)


def is_needed(connection: sqlite3.Connection, old: Store, new: Store) -> bool:
    return any(
        scalar(connection, f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", *values)
        for table, _assignment, condition, values in _changes(connection, old, new)
    )


def of_database(connection: sqlite3.Connection, old: Store, new: Store) -> None:
    """A gateway that serves several profiles keeps the others' sessions too. Those keep their names."""
    for table, assignment, condition, values in list(_changes(connection, old, new)):
        connection.execute(f"UPDATE OR IGNORE {table} SET {assignment} WHERE {condition}", values)


def of_row(row: Row, old: str, new: str) -> Row:
    if "profile_name" not in row.columns or row.cell("profile_name") != old:
        return row
    return row._replace(cells=tuple({**row.as_dict(), "profile_name": new}.values()))
