"""Where Hermes is installed: its launchers, and the Pythons that they start. Launchers are read here, never run.

This reads files in the home, so it runs as the home's owner.
"""

from __future__ import annotations

import codecs
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from ..system import files, trust

PYTHON = re.compile(r"python[\d.]*")
OWN_LAUNCHER = "hermes-agent/.hermes/bin/hermes"
_MOST_LAUNCHERS = 5


def launchers_on_host() -> list[str]:
    """Cron's PATH has neither of the folders that Hermes's installer uses."""
    folders = (os.path.expanduser("~/.local/bin"), *os.get_exec_path(), "/usr/local/bin")
    return [os.path.join(folder, "hermes") for folder in dict.fromkeys(folders) if os.path.isabs(folder)]


def pythons_of(launcher: str) -> Iterator[str]:
    """The Python of a `hermes` command: where its launchers lead, beside it in a virtual environment, or named in its
    first lines.
    """
    for program in _chain(launcher):
        if PYTHON.fullmatch(os.path.basename(program)):
            yield program
        elif in_virtual_environment(os.path.realpath(program)):
            yield os.path.join(os.path.dirname(os.path.realpath(program)), "python")
    for folder, program in re.findall(r"""(/[^\s"']*/bin)/(python[\d.]*|hermes)\b""", _head(launcher)):
        yield os.path.join(folder, "python" if program == "hermes" else program)


def recorded_python(home: str) -> Iterator[str]:
    """The one that Hermes's package manager has installed in the home."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        entry = json.loads(_head(os.path.join(home, "tools", "facts.json"), 1 << 20))["packages"]["python"]["entry"]
        yield os.path.join(home, "tools", entry, "bin", "python3")


def in_virtual_environment(program: str) -> bool:
    return os.path.exists(_venv_config(program))


def weak_spot(program: str) -> str | None:
    """pyvenv.cfg counts too: it says where the standard library comes from."""
    paths = [program, *([_venv_config(program)] if in_virtual_environment(program) else [])]
    return next(filter(None, (trust.weak_spot(path, os.geteuid()) for path in paths)), None)


def may_run(program: str) -> bool:
    """It is there, and no other account can change it."""
    with suppress(OSError, ValueError):
        return os.path.isfile(program) and os.access(program, os.X_OK) and not weak_spot(program)
    return False


def may_launch(launcher: str) -> bool:
    return all(map(may_run, _chain(launcher)))


def _venv_config(program: str) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(program)), "pyvenv.cfg")


def _chain(launcher: str) -> list[str]:
    """The launcher, the program that it hands over to, and so on."""
    chain = [launcher]
    while len(chain) <= _MOST_LAUNCHERS and (following := _handed_to(chain[-1])):
        chain.append(following)
    return chain


def _handed_to(launcher: str) -> str | None:
    """Only the first word after `exec` is read: the rest is a long quoted program."""
    script = _head(launcher)
    line = re.search(r"^exec +", script, re.MULTILINE)
    if line and script.startswith("#!"):
        words = shlex.shlex(script[line.end() :], posix=True)
        words.whitespace_split, words.commenters = True, ""
        with suppress(ValueError):
            program = words.get_token() or ""
            return program if os.path.isabs(program) else None
    return None


def _head(path: str, size: int = 4096) -> str:
    """No codec is named: once root is given up, the module's Python may be unable to import one."""
    if os.path.isfile(path):  # opening a pipe would wait for ever
        with suppress(OSError), files.reading(path) as source:
            return os.fsdecode(source.read(size).removeprefix(codecs.BOM_UTF8))
    return ""
