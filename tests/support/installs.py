"""Hermes's layout with launchers and a Python of its own, around a copy of the system's Python and the code of Hermes
0.19.
"""

import json
import shlex
import shutil
from pathlib import Path

from tools import hermes_envs


def write_launcher(path, *command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)
    return path


def install(folder, version, account=None):
    """Install or update as Hermes does: the launchers keep their paths and the earlier Python goes.

    Returns the new Python.
    """
    tools, entry = Path(folder, "tools"), f"python-{version}-linux-x64"
    shutil.rmtree(tools, ignore_errors=True)
    python = tools / entry / "bin/python3"
    python.parent.mkdir(parents=True)
    shutil.copy(hermes_envs.python(), python)
    (tools / "facts.json").write_text(json.dumps({"packages": {"python": {"entry": entry}}}))
    (packages,) = hermes_envs.python().parent.parent.glob("lib/*/site-packages")
    program = f"import sys\nsys.path.insert(0, {str(packages)!r})\nfrom hermes_cli.main import main\nsys.exit(main())\n"
    launcher = write_launcher(Path(folder, "hermes-agent/.hermes/bin/hermes"), python, "-I", "-c", program)
    if account:
        write_launcher(account / ".local/bin/hermes", launcher)
    return python
