"""How the command prints: plain text, remedies in its own words, and a progress bar."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from ..model.plain import Json

_BAR = 24
# The engine's remedies name playbooks and modules. These are the commands that do the same.
_EQUIVALENTS = {
    r"hermes_restore and ids": "restore ID",
    r"restore\.yml and -e hermes_maintenance_ids=([\w,:-]+)": r"restore \1",
    r"hermes_restore and missing=true": "restore --missing",
    r"hermes_restore and database=last": "restore --database last",
    r"hermes_restore and run=([\w-]+)": r"undo \1",
    r"(?<=undo this run with )hermes_restore": "undo",
    r"(?<=run's backup with )hermes_restore": "restore --database last",
    r"restore\.yml and src": "restore --src PATH",
    r"hermes_sessions_info, or with the runner's find": "find",
    r"hermes_sessions_info": "run --dry-run",
    r"hermes_vacuum(?: with vacuum: always)?": "run --vacuum always --prune-after never",
    r"verify\.yml --check": "verify --dry-run",
    r"maintain\.yml(?= to install)": "schedule",
    r"(?<!playbook )(?<!or with )maintain\.yml": "run",
    r"(?<!playbook )\b(backup|verify|repair|rebuild|find)\.yml": r"\1",
}


def write(text: str, stream: TextIO | None = None) -> None:
    """As UTF-8 whatever cron's locale is, and with nothing that a terminal would obey."""
    clean = "".join(each if each.isprintable() or each == "\n" else "?" for each in text)
    output = (stream or sys.stdout).buffer
    output.write(clean.encode() + b"\n")
    output.flush()


def reworded(message: str, program: str) -> str:
    for pattern, words in _EQUIVALENTS.items():
        message = re.sub(pattern, f"`\0{words}`", message)
    return message.replace("\0", f"{program} ")


@contextmanager
def progress_bar(enabled: bool) -> Iterator[Callable[[Json], None] | None]:
    def draw(progress: Json) -> None:
        sys.stderr.write(
            f"\r\x1b[K{progress['profile']}: "
            f"{progress['step']:<8} [{'#' * round(progress['done'] * _BAR):<{_BAR}}] {progress['done']:.0%}"
        )
        sys.stderr.flush()

    try:
        yield draw if enabled else None
    finally:
        if enabled:
            sys.stderr.write("\r\x1b[K")
