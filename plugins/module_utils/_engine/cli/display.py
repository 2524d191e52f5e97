"""How the command prints: plain text, remedies in its own words, and a progress bar."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from ..config.options import OPTIONS
from ..model.plain import Json
from .arguments import flag

_BAR = 24
# Controls, the marks that reorder a line, and what is not Unicode.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# The engine's remedies name playbooks, modules and variables. These say the same for the command, which is \0.
_EQUIVALENTS = {
    r"hermes_restore and ids": "`\0 restore ID`",
    r"restore\.yml and -e hermes_maintenance_ids=([\w,:-]+)": "`\0 restore \\1`",
    r"hermes_restore and missing=true": "`\0 restore --missing`",
    r"hermes_restore and database=last|(?<=run's backup with )hermes_restore": "`\0 restore --database last`",
    r"hermes_restore and run=([\w-]*)": "`\0 undo \\1`",
    r"(?<=undo this run with )hermes_restore": "`\0 undo`",
    r"restore\.yml and src": "`\0 restore --src PATH`",
    r"hermes_sessions_info, or with the runner's find": "`\0 find`",
    r"hermes_sessions_info": "`\0 run --dry-run`",
    r"hermes_vacuum(?: with vacuum: always)?": "`\0 vacuum --vacuum always`",
    r"tidy_after, or hermes_tidy": "tidy_after",
    r"verify\.yml --check": "`\0 verify --dry-run`",
    r"add your usual inventory and variables, .*`": "run `\0 schedule`",
    r"maintain\.yml(?= to install)": "`\0 schedule`",
    r"\bmaintain\.yml": "`\0 run`",
    r"(?<![\w/.-])(backup|verify|repair|rebuild|find)\.yml": "`\0 \\1`",
    r"gather_subset=health": "`\0 status --gather-subset health`",
    r"Set hermes_maintenance_remote_install: true, or install": "Install",
    r"Correct it in homes, or leave homes empty to discover them|correct homes": "name the right one with --home",
    r"(?<=\. )name(?= the right one)": "Name",
    r"(?<=Name it with )homes and profiles": "--profile",
    r", or keep (?:if something else runs the playbook|with AWX)": "",
    r"\b([Uu]se) schedule: (\w+)": "\\1 `\0 schedule \\2`",
    r"with --check\b": "with --dry-run",
    r"\bbackup: false": "--no-backup",
    r"still_held_by says": "The lines above say",
}
_SETTING = re.compile(r"\b([Ss])et (\w+): (\w+)")
_OPTION = re.compile(r"(?<![\w/.`-])(?:(?:backup|archive|temp)_dir|backup_every|from_ho(?:st|me))(?![\w/:-])")
_TEXT = ("examples", "conversations", "in_archives", "in_copies", "file_diffs", "ids", "removals")


def write(text: str, stream: TextIO | None = None) -> None:
    """As UTF-8 whatever cron's locale is, and with nothing that a terminal would obey."""
    output = (stream or sys.stdout).buffer
    output.write(_UNSAFE.sub("?", text).encode() + b"\n")
    output.flush()


def reworded(value: Any, program: str) -> Any:
    """A message or a whole result, less what conversations and files say."""
    if isinstance(value, dict):
        return {key: each if key in _TEXT else reworded(each, program) for key, each in value.items()}
    if isinstance(value, list):
        return [reworded(each, program) for each in value]
    if not isinstance(value, str) or " " not in value:
        return value
    for pattern, words in _EQUIVALENTS.items():
        value = re.sub(pattern, words, value)
    return _OPTION.sub(lambda found: flag(found[0]), _SETTING.sub(_as_a_flag, value)).replace("\0", program)


def _as_a_flag(found: re.Match[str]) -> str:
    if found[2] not in OPTIONS:
        return found[0]
    words = {"true": flag(found[2]), "false": flag(f"no_{found[2]}")}.get(found[3], f"{flag(found[2])} {found[3]}")
    return f"{'Add' if found[1] == 'S' else 'add'} {words}"


@contextmanager
def progress_bar(enabled: bool) -> Iterator[Callable[[Json], None]]:
    def draw(progress: Json) -> None:
        sys.stderr.write(
            f"\r\x1b[K{progress['profile']}: "
            f"{progress['step']:<8} [{'#' * round(progress['done'] * _BAR):<{_BAR}}] {progress['done']:.0%}"
        )
        sys.stderr.flush()

    try:
        yield draw if enabled else lambda _progress: None
    finally:
        if enabled:
            sys.stderr.write("\r\x1b[K")
