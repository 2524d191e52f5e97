"""Run an engine, this one or an earlier release's, as if on a given machine at a given time.

This file is also the script that runs an earlier engine, so at the top it imports only the standard library.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest import mock

RELEASES = {"1.0.0": "6d98394", "1.1.0": "9a119c8"}
_ENGINE = "plugins/module_utils/_engine"


@cache
def _readers_of_the_machine_id(root):
    paths = (path for path in Path(root, _ENGINE).rglob("*.py") if "\nMACHINE_ID = " in path.read_text("utf-8"))
    return [".".join(path.relative_to(root).with_suffix("").parts) for path in paths]


def pretend(root, name, machine_id, offset):
    """`name` and `offset` are functions that give the host's name and its clock's error. `machine_id` is a file."""
    stack, system, clock = ExitStack(), os.uname(), time.time
    stack.enter_context(mock.patch("os.uname", lambda: os.uname_result((system[0], name(), *system[2:]))))
    stack.enter_context(mock.patch("time.time", lambda: clock() + offset()))
    for module in _readers_of_the_machine_id(root):
        stack.enter_context(mock.patch(f"{module}.MACHINE_ID", str(machine_id)))
    return stack


def _extracted(release):
    from tests.support.needs import need
    from tools.hermes_envs import CACHE, ROOT

    folder = CACHE / f"engine-{RELEASES[release]}"
    if not folder.exists():
        packed = subprocess.run(["git", "-C", ROOT, "archive", RELEASES[release], _ENGINE], capture_output=True)
        need(packed.returncode == 0, "the project's git history")
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = tempfile.mkdtemp(dir=CACHE)
        subprocess.run(["tar", "-x", "-C", draft], input=packed.stdout, check=True)
        try:
            os.rename(draft, folder)
        except OSError:  # another test was quicker
            shutil.rmtree(draft)
    return folder


def run_earlier(release, command, options, machine_id, offset):
    """The stores' results. Options that the release did not have are left out."""
    request = [str(_extracted(release)), command, options, os.uname().nodename, str(machine_id), offset]
    done = subprocess.run([sys.executable, "-I", __file__], input=json.dumps(request), capture_output=True, text=True)
    assert done.returncode == 0, f"release {release} crashed: {done.stderr}"
    return json.loads(done.stdout)


def _answer(root, command, options, name, machine_id, offset):
    sys.path.insert(0, root)
    from plugins.module_utils._engine.config.commands import COMMANDS
    from plugins.module_utils._engine.host import driver, launch

    assert driver.__file__.startswith(root)
    known = {key: value for key, value in options.items() if key in COMMANDS[command].options}
    with pretend(root, lambda: name, machine_id, lambda: offset):
        return driver.run(command, known, False, worker=launch.run_here)["stores"]


if __name__ == "__main__":
    json.dump(_answer(*json.load(sys.stdin)), sys.stdout)
