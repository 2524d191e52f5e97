"""Aligned tables for a terminal."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from .plain import Json
from .units import size_text


def aligned(rows: Iterable[Sequence[object]], right: Container[int] = ()) -> list[str]:
    """The first row has the headings. The columns at the `right` positions are figures."""
    cells = [["-" if each is None else str(each) for each in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return [
        "  ".join(
            cell.rjust(width) if at in right else cell.ljust(width) for at, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    ]


def of_copies(copies: Iterable[Json]) -> list[str]:
    """A store's backups and snapshots."""
    rows = (
        (
            each["time"],
            each["kind"],
            each["label"],
            each["schema"],
            each["sessions"],
            each.get("scope") or size_text(each["bytes"]),
            each["name"],
        )
        for each in copies
    )
    return aligned([("Time", "Kind", "Label", "Schema", "Sessions", "Size or scope", "Name"), *rows], right=(3, 4))
