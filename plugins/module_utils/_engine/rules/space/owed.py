"""The work on a store's space that a delete leaves to do, as `Owed.pending` lists it."""

from __future__ import annotations

from collections.abc import Iterable

VACUUM = "vacuum"


def merge(index: str) -> str:
    return f"merge {index}"


def merge_begun(index: str) -> str:
    return f"merging {index}"


def after_deleting(pending: Iterable[str], indexes: Iterable[str]) -> list[str]:
    return sorted({*pending, VACUUM, *map(merge, indexes)})


def without(pending: Iterable[str], *done: str) -> list[str]:
    return sorted(set(pending) - set(done))
