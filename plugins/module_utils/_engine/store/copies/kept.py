"""A copy that lists plain sessions. Each kind has a reader beside this file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from ...model.sessions import Session
from ..tables.rows import Row


class Contents(NamedTuple):
    sessions: Mapping[str, Session]
    read: Callable[[list[str]], Iterator[Row]]
    missing: frozenset[str] = frozenset()  # fields that it cannot be filtered by


class Kept(NamedTuple):
    """A backup, an archive, a snapshot, or one of Hermes's copies."""

    kind: str
    path: str
    opened: Callable[[], AbstractContextManager[Contents]]
    only: str | None = None  # the one session that it holds, where its name tells
    is_own: bool = True  # beyond doubt
    sequence: int | None = None  # its place among the store's copies. Hermes's have none
    label: str | None = None
