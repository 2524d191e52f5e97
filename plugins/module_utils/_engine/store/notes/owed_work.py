"""state.json: the work that a run has begun and that a later one must finish if it is killed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...model.plain import Json
from ...model.storage import Store
from ..system import files
from . import maintenance

FORMAT = 2  # earlier releases refuse it, since they would miss what the log records
NAME = "state.json"


class Owed(NamedTuple):
    pending: Sequence[str] = []  # see rules/space/owed.py
    repair_copy: str | None = None  # saved for a repair that is not finished
    pending_files: dict[str, list[Any]] | None = None  # archived transcripts, by session
    pending_spill: list[Any] | None = None
    slices: Json | None = None  # only from release 1.1.0; see runtime/unfinished_work.py
    needs_rewrite: bool = False
    dead_share: float = 0.0  # of the search index, whose merge was put off
    dead_until: float = 0.0  # when the first archive of those words expires


def document(store: Store) -> Json:
    return files.read_document(maintenance.path(store, NAME), FORMAT)


def of(content: Json) -> Owed:
    return Owed(**{name: content[name] for name in Owed._fields if content.get(name) is not None})


def write(store: Store, owed: Owed, others: Json) -> None:
    """`others` are keys that a later release wrote."""
    unusual = {name: value for name, value in owed._asdict().items() if value != Owed._field_defaults[name]}
    files.write_document(maintenance.path(store, NAME), FORMAT, {**others, **unusual})
