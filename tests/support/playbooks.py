"""Real ansible-playbook."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tools.hermes_envs import ROOT

from .homes import NOW


def environment(scratch):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "HERMES_"))}
    return {
        **clean,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_HOME": str(scratch / "ansible"),
        "ANSIBLE_REMOTE_TMP": str(scratch / "ansible/tmp"),
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_NOCOLOR": "1",
        "PYTHONWARNINGS": "ignore",
    }


class Played:
    def __init__(self, done):
        self.status, self.output = done.returncode, done.stdout
        assert "Traceback" not in self.output, self.output

    @property
    def changed(self):
        return sum(map(int, re.findall(r"\bchanged=(\d+) +unreachable", self.output)))


def play(scratch, playbook, *arguments, expect=0, cwd=ROOT, env=None, program=("ansible-playbook",), **variables):
    """Variables are given without the role's prefix."""
    named = {
        f"hermes_maintenance_{name}": value
        for name, value in {"now": NOW, "schedule": "keep", "report_dir": scratch / "report", **variables}.items()
        if value is not None
    }
    (scratch / "variables.json").write_text(json.dumps(named, default=str))
    command = [*program, str(playbook), "-e", f"@{scratch / 'variables.json'}", *map(str, arguments)]
    played = Played(
        subprocess.run(
            command,
            cwd=cwd,
            env={**environment(scratch), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    )
    assert played.status == expect, played.output
    return played


def paste(scratch, command, expect=0, enter=()):
    """A command that a playbook printed, in a shell."""
    done = subprocess.run(
        [*enter, "sh", "-c", command],
        cwd=scratch,
        env=environment(scratch),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}"
    return Played(done)


def variables_in(command):
    """Those that a printed command gives with -e, without the role's prefix."""
    words, found = shlex.split(command, comments=True), {}
    for given in (word for flag, word in zip(words, words[1:]) if flag == "-e" and word[0] != "@"):
        found.update(json.loads(given) if given[0] == "{" else [given.split("=", 1)])
    return {name.removeprefix("hermes_maintenance_"): value for name, value in found.items()}


def commands_of(page, inventory):
    """The lines of each block of shell commands in a page of the manual."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return [block.replace("INVENTORY", str(inventory)).splitlines() for block in blocks]


def inventory(scratch, **hosts):
    """Hosts that are all this machine, each given as its home or as its variables without the prefix."""
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    listed = {}
    for name, given in hosts.items():
        variables = given if isinstance(given, dict) else {"homes": [given]}
        listed[name] = {
            key if key.startswith("ansible_") else f"hermes_maintenance_{key}": value
            for key, value in variables.items()
        }
    (scratch / "hosts.json").write_text(json.dumps({"all": {"hosts": listed, "vars": local}}, default=str))
    return "-i", scratch / "hosts.json"


def tasks(scratch, *steps, arguments=(), env=None):
    """Run (module, options) pairs on this machine. Returns each result, failed or not, and the output."""
    listed = [
        {f"hermes_ops.sessions.{module}": options, "register": f"step{at}", "ignore_errors": True}
        for at, (module, options) in enumerate(steps)
    ]
    results = "{{ [" + ", ".join(f"step{at}" for at in range(len(steps))) + "] | to_json }}"
    listed.append(
        {
            "ansible.builtin.copy": {"content": results, "dest": str(scratch / "results.json")},
            "check_mode": False,
            "no_log": True,
        }
    )
    (scratch / "tasks.json").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": listed}], default=str)
    )
    played = play(
        scratch,
        scratch / "tasks.json",
        *arguments,
        env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), **(env or {})},
    )
    return json.loads((scratch / "results.json").read_text()), played.output


def molecule(scratch, inventory, verdict, *arguments, enter):
    variables = {**environment(scratch), "HERMES_FLEET_INVENTORY": str(inventory), "NO_COLOR": "1"}
    variables.pop("ANSIBLE_REMOTE_TMP")
    done = subprocess.run(
        [*enter, "molecule", "test", *arguments],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and verdict in done.stdout + done.stderr, (done.stdout + done.stderr)[-6000:]
