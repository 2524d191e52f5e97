"""notify_command. A message that it did not take is kept, reported, and offered again by the next run or check."""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import suppress

from ...model.errors import EngineError
from ...model.plain import Json
from ...model.storage import Store
from ...model.units import iso
from ...store.notes import maintenance
from ...store.system import files, trust

FORMAT = 1
_SECONDS, _LONGEST = 60, 100_000


def _path(home: str) -> str:
    return maintenance.path(Store(home, "default"), "undelivered.json")


def _undelivered(home: str) -> Json:
    with suppress(EngineError, OSError):
        return files.read_document(_path(home), FORMAT)
    return {}


def heading(home: str) -> str:
    return f"Hermes session maintenance on {os.uname().nodename}, in {home}"


def send(home: str, command: str, text: str = "") -> str | None:
    """Send what is still undelivered, and then this. Returns how it failed.

    The text goes on stdin, so that nothing in it reaches the shell.
    """
    waiting = str(_undelivered(home).get("text") or "")
    text = waiting if text[:_LONGEST] in waiting else "\n\n".join(filter(None, [waiting, text[:_LONGEST]]))
    try:
        status = subprocess.run(
            ["/bin/sh", "-c", command], input=text.encode(errors="replace") + b"\n", timeout=_SECONDS, check=False
        ).returncode
        error = f"notify_command ended with status {status}" if status else None
    except subprocess.TimeoutExpired:
        error = f"notify_command did not end within {_SECONDS} s"
    with suppress(OSError):  # a full disk must not hide the message itself
        if error:
            files.write_document(
                _path(home), FORMAT, {"time": iso(time.time()), "error": error, "text": text[-_LONGEST:]}
            )
        else:
            files.remove(_path(home))
    return error


def failure(home: str) -> str | None:
    noted = _undelivered(home)
    if not noted:
        return None
    return (
        f"{noted.get('error')} at {noted.get('time')}, so nobody got that message. "
        "Correct it and run maintain.yml, which sends the message again."
    )


def catch_up(home: str, command: str | None, replaces_policy: bool) -> None:
    """Where the policy no longer has a command, nobody wants the message."""
    if not _undelivered(home) or (os.geteuid() == 0 and trust.weak_spot(_path(home))):
        return
    if command:
        send(home, command)
    elif replaces_policy:
        files.remove(_path(home))
