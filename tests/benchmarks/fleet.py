"""A converged fleet over SSH, against one ping task. Needs root."""

import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.support import playbooks
from tests.support.homes import Home
from tests.support.machine import machine

from .bench import timed
from .cleanup import REPEATS

HOSTS = 30


def fleet():
    for profiles in (1, 10):
        folder = Path(tempfile.mkdtemp(prefix="hermes-fleet-"))
        folder.chmod(0o755)
        try:
            yield f"A converged fleet of {HOSTS} SSH hosts, {profiles} profile(s) each", _measure(folder, profiles)
        finally:
            shutil.rmtree(folder)


def _measure(folder, profiles):
    accounts = [f"host{number}" for number in range(HOSTS)]
    with machine(folder, *accounts) as host:
        for account in accounts:
            home = Home(folder / account / ".hermes")
            for each in (home, *(home.profile(f"p{number}") for number in range(1, profiles))):
                each.fill(20, 1)
            host.give(home.folder, account)
        hosts = {
            account: {"ansible_user": account, "hermes_maintenance_homes": [f"{folder}/{account}/.hermes"]}
            for account in accounts
        }
        (folder / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": host.start_sshd()}}))
        (folder / "ping.json").write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"ping": {}}]}])
        )

        def play(playbook):
            """Each run starts with no SSH connection open."""
            subprocess.run(["pkill", "-f", f"{folder}/control"], check=False)
            arguments = ("-i", folder / "inventory.json")
            return timed(
                lambda: playbooks.play(
                    folder,
                    playbook,
                    *arguments,
                    program=host.playbook,
                    schedule="cron",
                    env={"ANSIBLE_REMOTE_TMP": "~/.tmp"},
                )
            )

        play("maintain.yml")
        rounds = [(play(folder / "ping.json"), play("maintain.yml")) for _repeat in range(REPEATS)]
    assert not any(played.changed for _ping, (_seconds, played) in rounds)
    ping, ours = (statistics.median(seconds for seconds, _played in runs) for runs in zip(*rounds))
    return f"{ours:.1f} s against {ping:.1f} s for one ping: {ours / ping:.1f}×"
