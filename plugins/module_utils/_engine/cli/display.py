"""What the runner prints."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..model.plain import Json
from ..model.units import size_text

_BAR = 24


def write(text: str) -> None:
    """As UTF-8 whatever cron's locale is, and with nothing that a terminal would obey."""
    clean = "".join(each if each.isprintable() or each == "\n" else "?" for each in text)
    sys.stdout.buffer.write(clean.encode() + b"\n")


def render(command: str, result: Json, check: bool) -> str:
    stores = result["stores"]
    if command == "facts":
        return "\n".join(map(_status, stores))
    if command == "info":
        return "\n".join(line for store in stores for line in _found(store)) or "Nothing found."
    title = f"Session {'Maintenance' if command == 'maintain' else command.title()}" + (" Preview" if check else "")
    return "\n".join(
        [f"=== {title} Start ===", *(f"  {store['summary']}" for store in stores), f"=== {title} Done ==="]
    )


def _status(store: Json) -> str:
    if store["status"] != "ok":
        return f"{store['profile']}: {store['status']}: {store['reason']}"
    last, schedule, progress = store["last_run"], store["schedule"], store["progress"]
    lines = [
        f"{store['profile']}: {size_text(store['bytes'])}, {store['sessions']} sessions, {store['messages']} messages, "
        f"WAL urgency {store['wal']['urgency']}",
        f"  last run: {last['time']} {last['command']} {last['status']} ({last['run']})"
        if last
        else "  last run: never",
        f"  last backup: {store['last_backup'] or 'never'}",
        *([f"  last snapshot in the remote: {store['last_remote']}"] if store["last_remote"] else []),
        *([f"  next run: {schedule['next']} ({schedule['kind']})"] if schedule else []),
        *([f"  running now: {progress['step']} {progress['done']:.0%}"] if progress and progress["running"] else []),
    ]
    return "\n".join(lines)


def _found(store: Json) -> Iterator[str]:
    if store["status"] != "ok":
        yield f"{store['profile']}: {store['status']}: {store['reason']}"
    for place, key in (("in store", "conversations"), ("archived", "in_archives"), ("in", "in_copies")):
        for each in store.get(key, ()):
            where = f"{place} {each['kind']}" if key == "in_copies" else place
            yield (
                f"{store['profile']}  {each['id']}  {where}  {(each['last_active'] or 'undated')[:10]}  "
                f"{each['title'] or ''}"
            ).rstrip()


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
