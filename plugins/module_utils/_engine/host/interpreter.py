"""Choose the worker's Python: Hermes's own, so that the SQLite that edits the search index is the one that built it.

This reads files in the home, so it runs as the home's owner.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from ..model.errors import EngineError
from ..store.hermes import install as hermes_install
from ..store.system import files

_IN_HOME = ("hermes-agent/venv", "hermes-agent/.venv", "venv", ".venv")
_ON_HOST = ("/usr/local/lib/hermes-agent/venv", "/usr/local/lib/hermes-agent/.venv", "/opt/hermes/.venv")


def choose(home: str, given: str | None) -> str:
    if given:
        path = os.path.expanduser(given)
        if not os.access(path, os.X_OK) or os.path.isdir(path):
            raise EngineError(
                f"python: {path} is not a program that uid {os.geteuid()} can run",
                "Correct python, or leave it out to use Hermes's own",
            )
        weak = None if os.geteuid() else hermes_install.weak_spot(path)
        if weak:
            raise EngineError(
                f"python: another account can change {weak}, so root will not run {path}",
                "Use an interpreter that only root can write",
            )
        return path
    for path in _hermes_pythons(home):
        if hermes_install.may_run(path):
            return path
    for path in (sys.executable, "/usr/bin/python3", "/usr/local/bin/python3"):
        if os.access(path, os.X_OK):
            return path
    raise EngineError(f"uid {os.geteuid()} cannot run any Python that was found", "Set python to Hermes's interpreter")


def _hermes_pythons(home: str) -> Iterator[str]:
    """An update to the layout with launchers can leave the old virtual environment behind, so that comes after them."""
    yield from _of_gateway(home)
    yield from hermes_install.pythons_of(os.path.join(home, hermes_install.OWN_LAUNCHER))
    yield from hermes_install.recorded_python(home)
    yield from (os.path.join(home, venv, "bin", "python") for venv in _IN_HOME)
    for launcher in hermes_install.launchers_on_host():
        yield from hermes_install.pythons_of(launcher)
    yield from (os.path.join(venv, "bin", "python") for venv in _ON_HOST)


def _of_gateway(home: str) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        with files.reading(os.path.join(home, "gateway.pid")) as record:
            pid = int(json.loads(record.read(1 << 16))["pid"])
        with open(f"/proc/{pid}/cmdline", errors="surrogateescape") as source:
            program, *arguments = source.read().split("\0")
        if (
            os.path.isabs(program)
            and hermes_install.PYTHON.fullmatch(os.path.basename(program))
            and "gateway" in arguments
        ):
            yield program
