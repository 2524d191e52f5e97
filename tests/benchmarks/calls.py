"""What users wait for: whole commands on this machine."""

import json
import resource
import statistics
import tempfile
from pathlib import Path

from tests.support import playbooks
from tests.support.homes import Home
from tools import hermes_envs
from tools.hermes_envs import ROOT

from .bench import MADE, median, spread, timed
from .cleanup import NINETY, REPEATS, hermes_run, on_copy
from .recall import cost, installed

ROUNDS = 7


def cpu(work):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def calls():
    """As CPU time, against ping in the same run."""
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


def whole_commands():
    """Pruning 90% of the usual store with a backup and archives, from the prompt to the prompt."""

    def playbook(home):
        options = {"homes": [home], "now": MADE, "prune_after": NINETY, "retention": []}
        return timed(lambda: playbooks.play(home.parent, "maintain.yml", python=str(hermes_envs.python()), **options))[
            0
        ]

    def command(home):
        return cost(home, program, "run", "--now", str(MADE), "--prune-after", str(NINETY), "--retention", "[]")[
            "seconds"
        ]

    ways = {
        "Hermes": lambda home: hermes_run(home, NINETY)["seconds"],
        "`ansible-playbook maintain.yml`": playbook,
        "`hermes-sessions run`": command,
    }
    with tempfile.TemporaryDirectory() as name:
        program = installed(Path(name) / "home")
        rounds = [[{"seconds": on_copy(way)} for way in ways.values()] for _round in range(REPEATS)]
    theirs, *others = zip(*rounds)
    for way, runs in zip([*ways][1:], others):
        yield (
            f"90% goes, through {way}",
            f"{spread(runs)} against {spread(theirs)}: {median(theirs) / median(runs):.1f}×",
        )
