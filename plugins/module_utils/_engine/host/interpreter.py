"""Choose the worker's Python: Hermes's own, so that the SQLite that edits the search index is the one that built it.

This reads files in the home, so it runs as the home's owner.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from ..errors import EngineError
from ..store import trust

_IN_HOME = ("hermes-agent/venv", "hermes-agent/.venv", "venv", ".venv")
_ON_HOST = ("/usr/local/lib/hermes-agent/venv", "/usr/local/lib/hermes-agent/.venv", "/opt/hermes/.venv")
_PYTHON = re.compile(r"python[\d.]*")


def choose(home: str, given: str | None) -> str:
    if given:
        path = os.path.expanduser(given)
        if not os.access(path, os.X_OK) or os.path.isdir(path):
            raise EngineError(f"python: {path} is not a program that uid {os.geteuid()} can run")
        weak = None if os.geteuid() else _weak_spot(path)
        if weak:
            raise EngineError(
                f"python: another account can change {weak}, so root will not run {path}", "Use an interpreter that only root can write"
            )
        return path
    for path in _hermes_pythons(home):
        with suppress(OSError):
            if os.access(path, os.X_OK) and not _weak_spot(path):
                return path
    for path in (sys.executable, "/usr/bin/python3", "/usr/local/bin/python3"):
        if os.access(path, os.X_OK):
            return path
    raise EngineError(f"uid {os.geteuid()} cannot run any Python that was found", "Set python to Hermes's interpreter")


def _weak_spot(python: str) -> str | None:
    """pyvenv.cfg counts too: it says where the standard library comes from."""
    config = os.path.join(os.path.dirname(os.path.dirname(python)), "pyvenv.cfg")
    return trust.weak_spot(python, os.geteuid()) or (trust.weak_spot(config, os.geteuid()) if os.path.exists(config) else None)


def _hermes_pythons(home: str) -> Iterator[str]:
    yield from _of_gateway(home)
    yield from (os.path.join(home, venv, "bin", "python") for venv in _IN_HOME)
    for folder in (os.path.expanduser("~/.local/bin"), *os.get_exec_path()):
        yield from _of_launcher(os.path.join(folder, "hermes"))
    yield from (os.path.join(venv, "bin", "python") for venv in _ON_HOST)


def _of_gateway(home: str) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        with open(os.path.join(home, "gateway.pid"), "rb") as record:
            pid = int(json.loads(record.read(1 << 16))["pid"])
        with open(f"/proc/{pid}/cmdline", errors="surrogateescape") as source:
            program, *arguments = source.read().split("\0")
        if os.path.isabs(program) and _PYTHON.fullmatch(os.path.basename(program)) and "gateway" in arguments:
            yield program


def _of_launcher(launcher: str) -> Iterator[str]:
    """The Python of a `hermes` command: beside it in a virtual environment, or named in its first lines."""
    with suppress(OSError), open(launcher, errors="replace") as script:
        head = script.read(2048)
        folder = os.path.dirname(os.path.realpath(launcher))
        if os.path.exists(os.path.join(folder, os.pardir, "pyvenv.cfg")):
            yield os.path.join(folder, "python")
        for folder, program in re.findall(r"""(/[^\s"']*/bin)/(python[\d.]*|hermes)\b""", head):
            yield os.path.join(folder, "python" if program == "hermes" else program)
