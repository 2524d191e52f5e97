"""Release 1.0.0, which the figures for "before" come from, and a way to run either engine and see what it costs."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import hermes_envs

from .bench import MADE

COMMIT = "6d98394"
ROOT = Path(__file__).resolve().parents[2]
_DRIVE = """
import json, sys, time
from plugins.module_utils._engine.host import driver
started = time.perf_counter()
(store,) = driver.run(*json.load(sys.stdin))["stores"]
print(json.dumps({**store, "seconds": time.perf_counter() - started}))
"""


def tree():
    folder = hermes_envs.CACHE / f"before-{COMMIT}"
    if not folder.exists():
        packed = subprocess.run(["git", "archive", COMMIT, "plugins"], cwd=ROOT, capture_output=True, check=True)
        with tempfile.TemporaryDirectory(dir=hermes_envs.CACHE) as scratch:
            draft = Path(scratch) / "tree"
            draft.mkdir()
            subprocess.run(["tar", "-x", "-C", draft], input=packed.stdout, check=True)
            shutil.move(draft, folder)
    return folder


def _run(root, home, command, check, options):
    with tempfile.NamedTemporaryFile("r") as usage:
        worker = {
            "worker_command": ["/usr/bin/time", "-f", "%M %U %S %O", "-o", usage.name],
            "worker_home": str(home),
            "python": str(hermes_envs.python()),
        }
        request = json.dumps([command, {"homes": [str(home)], "now": MADE, **worker, **options}, check])
        answer = subprocess.run(
            [sys.executable, "-c", _DRIVE], cwd=root, input=request, stdout=subprocess.PIPE, text=True, check=True
        )
        store = json.loads(answer.stdout)
        assert store["status"] == "ok", store["reason"]
        peak, user, system, blocks = map(float, usage.read().split())
    return {**store, "peak": peak * 1024 / 1e6, "cpu": user + system, "written": blocks * 512}


def before(home, command="maintain", check=False, **options):
    """The store's result, with `seconds` and the worker's `cpu` seconds, `peak` MB and bytes `written`."""
    return _run(tree(), home, command, check, options)


def today(home, command="maintain", check=False, **options):
    """The same for the working tree."""
    return _run(ROOT, home, command, check, options)
