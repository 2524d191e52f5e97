"""Molecule on three SSH hosts with different accounts, Hermes releases and profiles."""

import json

import pytest

from tests.support import needs, playbooks
from tests.support.homes import NOW, Home
from tests.support.machine import machine
from tools import hermes_envs

pytestmark = pytest.mark.slow

# Account, schema, profiles, prune_after, and how many of three sessions that leaves.
HOSTS = [
    ("fleet-a", 11, [], "90d", 2),
    ("fleet-b", 14, ["work"], "30d", 1),
    ("fleet-c", 22, ["work", "play"], "never", 3),
]


def test_check_converge_idempotence_and_verify(public_path, tmp_path):
    needs.program("crontab")
    with machine(public_path, *(each[0] for each in HOSTS)) as host:
        hosts = {}
        for account, schema, profiles, age, left in HOSTS:
            home = Home(public_path / account / ".hermes", schema)
            for each in (home, *map(home.profile, profiles)):
                each.add_all((f"s{idle}", idle, {"open": True}) for idle in (3, 50, 100))
            host.give(home.folder, account)
            hosts[account] = {
                "ansible_user": account,
                "hermes_maintenance_homes": [str(home)],
                "hermes_maintenance_python": str(hermes_envs.python(schema)),
                "hermes_maintenance_prune_after": age,
                "expected_schema": schema,
                "expected_sessions": dict.fromkeys(["default", *profiles], left),
            }
        inventory = tmp_path / "inventory.json"
        inventory.write_text(
            json.dumps({"all": {"hosts": hosts, "vars": {**host.start_sshd(), "hermes_maintenance_now": NOW}}})
        )
        playbooks.molecule(tmp_path, inventory, "9 passed", enter=host.enter)
