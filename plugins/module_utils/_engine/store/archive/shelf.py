"""Where a store's archives are, under which names.

The folders are shared with other tools, so only our own names count.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from ...model.errors import BadCopy, StoreError
from ...model.units import iso
from ..system import files
from ..system.failures import explain
from .container import Archive

_NAME = re.compile(r"hermes-sessions-[\w-]+\.\d{3,}\.jsonl\.gz")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def is_archive(path: str) -> bool:
    return bool(_NAME.fullmatch(os.path.basename(path)))


def new_path(root: str, run: str, now: float) -> str:
    paths = (
        os.path.join(root, iso(now)[:10], f"hermes-sessions-{run}.{part:03d}.jsonl.gz") for part in itertools.count(1)
    )
    return next(path for path in paths if not os.path.lexists(path))


def same_place_in(root: str, path: str) -> str:
    """Where an archive from elsewhere belongs."""
    folder, name = os.path.split(path)
    day = os.path.basename(folder)
    return os.path.join(root, day, name) if _DAY.fullmatch(day) else os.path.join(root, name)


def folders(root: str) -> list[str]:
    return [root, *(os.path.join(root, name) for name in files.names_in(root) if _DAY.fullmatch(name))]


def paths(roots: Iterable[str]) -> list[str]:
    return [
        os.path.join(folder, name)
        for root in roots
        for folder in folders(root)
        for name in files.names_in(folder)
        if _NAME.fullmatch(name)
    ]


def open_all(wanted: Iterable[str]) -> tuple[list[Archive], list[BadCopy]]:
    """The archives that open, newest first, and why the others do not."""
    archives, problems = [], []
    for path in wanted:
        try:
            archives.append(Archive(path))
        except (StoreError, OSError) as error:
            problem = explain(error)
            problems.append(BadCopy(path, problem.cause, problem.remedy))
    return sorted(archives, key=lambda each: (each.sequence, each.written, each.path), reverse=True), problems


def remove(path: str) -> None:
    """Remove an archive, and its day's folder if nothing else is in it."""
    files.remove(path)
    if _DAY.fullmatch(os.path.basename(os.path.dirname(path))):
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))


def is_of_run(path: str, run: str) -> bool:
    return os.path.basename(path).startswith(f"hermes-sessions-{run}.")
