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
    kind: str
    path: str
    opened: Callable[[], AbstractContextManager[Contents]]
    only: str | None = None  # the one session that it holds, where its name tells
