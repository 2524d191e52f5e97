"""The command hermes-sessions: from the working tree in a child process, or installed as users get it."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from pathlib import Path
from typing import NamedTuple

from plugins.module_utils import _engine
from plugins.module_utils._engine.cli import main
from tools.hermes_envs import ROOT

from .homes import NOW

_CRONTAB = """#!/bin/sh
[ "$1" = - ] && exec cat >"$0.tab"
[ -e "$0.tab" ] && exec cat "$0.tab"
echo "no crontab for you" >&2
exit 1
"""


class Said(NamedTuple):
    out: str
    err: str

    def __contains__(self, text):
        return text in self.out + self.err


def fake_crontab(folder, monkeypatch):
    """Returns the file that stands for the account's crontab."""
    folder.mkdir()
    (folder / "crontab").write_text(_CRONTAB)
    (folder / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "crontab.tab"


@cache
def _load_the_engine():
    """Once, and not in each child."""
    for module in pkgutil.walk_packages(_engine.__path__, f"{_engine.__name__}."):
        importlib.import_module(module.name)


def typed(*words, status=0, answer="", now=NOW, first=lambda: None):
    """Run the command in a fork, which stays under this Python. `first` is called there before it."""
    _load_the_engine()
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
        paths[0].write_text(answer)
        if not (child := os.fork()):
            code = 99
            try:
                for number, path in enumerate(paths):
                    os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
                    setattr(sys, path.name, os.fdopen(number, "w" if number else "r", encoding="utf-8"))
                os.environ["HERMES_SESSIONS_RESTARTED"] = "1"
                sys.argv = ["hermes-sessions", *(["--now", str(now)] if now else []), *map(str, words)]
                first()
                code = main.main()
            except SystemExit as stop:
                code = stop.code
            except BaseException:  # noqa: BLE001
                traceback.print_exc()
            finally:
                try:
                    sys.stdout.flush()
                    sys.stderr.flush()
                finally:
                    os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said = Said(*(path.read_bytes().decode() for path in paths[1:]))
    assert code == status and "Traceback" not in said and "This is a bug" not in said, f"{code}: {said.out}{said.err}"
    return said


def _call(*command, cwd="/"):
    done = subprocess.run([*map(str, command)], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def wheel(folder):
    _call(ROOT / ".venv/bin/uv", "build", "--no-cache", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a repository of the working tree, so that what is not committed yet is tested too."""
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        _call("git", *step.split(), cwd=folder)
    return f"git+file://{folder}"


def installed(folder, python, source):
    """The command in a new virtual environment."""
    _call(python, "-m", "venv", folder)
    _call(folder / "bin/pip", "install", "--no-cache-dir", source)
    return folder / "bin/hermes-sessions"
