"""What Ansible's users wait for: whole commands on this machine, as CPU time against ping in the same run."""

import json
import resource
import statistics
import tempfile
from pathlib import Path

from tests.support import playbooks
from tests.support.homes import Home
from tools.hermes_envs import ROOT

ROUNDS = 7


def cpu(work):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def calls():
    with tempfile.TemporaryDirectory() as name:
        scratch, collections = Path(name), {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
        home = Home(scratch / "home")
        home.fill(20, -365)
        for file, task in (
            ("ping", {"ping": {}}),
            ("call", {"hermes_ops.sessions.hermes_maintain": {"homes": [str(home)]}}),
        ):
            (scratch / f"{file}.json").write_text(
                json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}])
            )
        cases = {
            "ping": (scratch / "ping.json",),
            "`hermes_maintain` with nothing to do": (scratch / "call.json",),
            "`maintain.yml --check`": ("maintain.yml", "--check"),
        }

        def play(arguments):
            return cpu(lambda: playbooks.play(scratch, *arguments, env=collections, homes=[home], schedule="cron"))

        playbooks.play(scratch, "maintain.yml", homes=[home])
        rounds = [[play(each) for each in cases.values()] for _round in range(ROUNDS)]
    ping, *ours = map(statistics.median, zip(*rounds))
    for case, seconds in zip([*cases][1:], ours):
        yield case, f"{seconds:.2f} s of CPU against {ping:.2f} s for ping: {seconds / ping:.2f}×"
