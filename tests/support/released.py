"""What earlier releases wrote and offered. The files in tests/data are never regenerated.

tests/data/home-1.0.0 is a home of schema 22 at /srv/hermes, and a controller's files, after these runs:

| Run       | What it did                                                                                           |
|-----------|-------------------------------------------------------------------------------------------------------|
| plain     | Backed up the store as it was at first                                                                |
| early     | Pruned `back`, which the run `again` restored                                                         |
| tidy      | Removed the message that `lost` had left                                                              |
| nightly   | Made a compressed backup, pruned `old`, closed `zombie`, slimmed `bulky`, hid `quiet`, held `case`,   |
|           | marked `private` sensitive, and installed its policy and a schedule                                   |
| merge     | Merged `photos0` to `photos2`                                                                         |
| share     | Exported `trip`                                                                                       |
| index     | Wrote the memory index                                                                                |

Then compact.yml proposed to merge `bread0` and `bread1` and to retitle `junk`, report.yml also saw a home
/srv/hermes-old,
and a backup was killed as it began. The proposals end in .txt, so that ansible-lint leaves them as they were written.

tests/data/home-1.1.0 is a home of schema 22 at /srv/hermes on the host `example`, after these runs:

| Run       | What it did                                                                                           |
|-----------|-------------------------------------------------------------------------------------------------------|
| plain     | Backed up the store as it was at first                                                                |
| early     | Held `freed` under the name `audit`, and pruned `back`, which the run `again` restored                |
| release   | Released the hold `audit`                                                                             |
| nightly   | Made a compressed backup, pruned `old`, slimmed `bulky`, held `case`, marked `private` sensitive,     |
|           | and installed its policy and a schedule                                                               |
| forget    | Erased the user 1001, whose session `ann` is still in both backups                                    |
| merge     | Merged `photos0` to `photos2`                                                                         |

No run touched `chat`. The runner, its starter and its cache are left out. Files that end in .packed were gzipped
afterwards, to keep them small.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from plugins.module_utils._engine.config.commands import MODULES
from tools.hermes_envs import ROOT
from tools.result_docs import SECTIONS, always_empty

from . import needs, playbooks
from .homes import Home

DATA = ROOT / "tests/data"
WRITTEN_AT = "/srv/hermes"


class ReleasedHome(Home):
    """That home in `scratch`/hermes, and the controller's files in `scratch`.

    Text files get the new path; all else is as written.
    """

    def __init__(self, scratch):
        self.folder, self.schema = scratch / "hermes", 22
        self.path, self.proposals, self.report = (
            self.folder / "state.db",
            scratch / "proposals.yml.txt",
            scratch / "report/report.json",
        )
        shutil.copytree(DATA / "home-1.0.0", scratch, dirs_exist_ok=True)
        for path in (*self.folder.glob("maintenance/*.json*"), self.proposals, self.report):
            path.write_bytes(path.read_bytes().replace(WRITTEN_AT.encode(), bytes(self.folder)))


class ReleasedHome110(Home):
    """The home of release 1.1.0 in `scratch`/hermes, as if that release had run there, on this machine.

    With `here` false its notes are left as written, so it is a copy that came from another machine.
    """

    def __init__(self, scratch, here=True):
        self.folder, self.schema = scratch / "hermes", 22
        self.path = self.folder / "state.db"
        shutil.copytree(DATA / "home-1.1.0", scratch, dirs_exist_ok=True)
        for path in list(self.folder.rglob("*.packed")):
            path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
            path.unlink()
        if not here:
            return
        for path in (*self.folder.glob("maintenance/*.json*"), *self.folder.glob("backups/*.json")):
            path.write_bytes(path.read_bytes().replace(WRITTEN_AT.encode(), bytes(self.folder)))
        path, machine = self.folder / "maintenance/identity.json", Path("/etc/machine-id")
        identity = json.loads(path.read_text())
        identity["seat"].update(
            inode=path.parent.stat().st_ino,
            host=os.uname().nodename,
            machine=machine.read_text().strip() if machine.exists() else "",
        )
        path.write_text(json.dumps(identity))


def current_runner(scratch):
    """Today's runner.pyz. The module alone writes no crontab line."""
    needs.program("crontab")
    home = Home(scratch / "empty")
    playbooks.tasks(scratch, ("hermes_maintain", {"homes": [home], "schedule": "cron"}))
    return home.folder / "maintenance/runner.pyz"


def offered(scratch, runner):
    """The public surface, as users read it: ansible-doc, the role's files and the runner's --help."""
    modules = [f"hermes_ops.sessions.{path.stem}" for path in sorted(ROOT.glob("plugins/modules/hermes_*.py"))]
    environment = {**playbooks.environment(scratch), "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    documents = json.loads(_output("ansible-doc", "--json", *modules, env=environment))
    for command, each in MODULES.items():  # a page names these in a sentence
        listed = documents[f"hermes_ops.sessions.{each.module}"]["return"]["stores"]["contains"]
        listed.update({key.name: {"type": key.type} for key in SECTIONS["store"] if key.name in always_empty(command)})
    role = ROOT / "roles/hermes_maintenance"
    commands = re.findall(r"^    (\w+)  ", _output(sys.executable, runner, "--help"), re.MULTILINE)
    return {
        "modules": {
            name: {
                "options": dict(_options(each["doc"].get("options", {}))),
                "results": dict(_results(each["return"] or {})),
            }
            for name, each in documents.items()
        },
        "role_variables": {
            name: {"default": value} for name, value in yaml.safe_load((role / "defaults/main.yml").read_text()).items()
        },
        "playbooks": sorted(path.name for path in ROOT.glob("playbooks/[a-z]*.yml")),
        "runner": {"flags": _flags(runner), "commands": {name: _flags(runner, name) for name in commands}},
    }


def _output(*command, env=None):
    return subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def _flags(runner, *command):
    return sorted(set(re.findall(r"--[a-z][a-z-]*", _output(sys.executable, runner, *command, "--help"))))


def _options(options, prefix=""):
    for name, each in options.items():
        stated = {key: each[key] for key in ("choices", "aliases") if key in each}
        yield prefix + name, {"default": each.get("default"), "required": each.get("required", False), **stated}
        yield from _options(each.get("suboptions", {}), f"{prefix}{name}.")


def _results(keys, prefix=""):
    for name, each in keys.items():
        yield prefix + name, each["type"]
        yield from _results(each.get("contains", {}), f"{prefix}{name}.")


def withdrawn(released, current, path=""):
    """What `current` no longer offers. It may offer more, but a default must stay as it was."""
    if isinstance(released, dict) and not path.endswith("/default"):
        for key, value in released.items():
            yield from withdrawn(value, current[key], f"{path}/{key}") if key in current else [f"{path}/{key} is gone"]
    elif isinstance(released, list) and not path.endswith("/default"):
        yield from (f"{path}/{each} is gone" for each in released if each not in current)
    elif released != current and not (released == "raw" and "/results/" in path):  # any type was possible
        yield f"{path} was {released!r} and is {current!r}"
