"""Schedules that really fire, with the real cron daemon and a real gateway."""

import json
import os
import shlex
import time

import pytest

from plugins.module_utils._engine.host import driver
from tests.support import installs, needs
from tests.support.gateway import gateway, wait_for
from tests.support.homes import DAY, NOW, Home
from tests.support.machine import machine
from tests.support.playbooks import play
from tools import hermes_envs

pytestmark = pytest.mark.slow

AWKWARD = 'it\'s 100% "mine" $HOME'


def add_prunable(home, name):
    home.add(name, (NOW - time.time()) / DAY + 100)


def test_real_cron_fires_the_line_for_an_account_and_for_a_bare_uid(public_path, tmp_path):
    cron = needs.program("cron")
    with machine(public_path, "agent") as host:
        homes = {"agent": Home(public_path / "agent" / AWKWARD), 10000: Home(public_path / "data")}
        for owner, home in homes.items():
            host.give(home.folder, owner)
        options = {
            "homes": list(homes.values()),
            "schedule": "cron",
            "schedule_time": "* * * * *",
            "program": host.playbook,
        }
        before = [home.files() for home in homes.values()]
        assert "a policy is installed" in play(tmp_path, "maintain.yml", "--check", **options).output
        assert not host.crontab("agent") and [home.files() for home in homes.values()] == before

        play(tmp_path, "maintain.yml", **options)
        assert play(tmp_path, "maintain.yml", **options).changed == 0
        assert host.crontab("agent").count("runner.pyz") == 1 and "setpriv --reuid=10000" in host.crontab("root")
        late = homes["agent"].profile("added-later")
        for home in (*homes.values(), late):
            add_prunable(home, "old")
        host.give(homes["agent"].folder, "agent")

        host.start(cron, "-f")
        for owner, home in homes.items():
            log = home.folder / "maintenance/runner.log"
            wait_for(log.exists, "cron to fire", seconds=150)
            assert {path.stat().st_uid for path in home.folder.rglob("*")} == {host.uids.get(owner, owner)}
        assert not any(home.ids() for home in (*homes.values(), late))


def test_real_cron_fires_after_hermes_replaced_the_hosts_only_python(public_path, tmp_path):
    cron = needs.program("cron")
    with machine(public_path, "agent") as host:
        account = public_path / "agent"
        home = Home(account / AWKWARD)
        first = installs.install(home, "3.14.1", account)
        host.give(account, "agent")
        options = {"homes": [home], "schedule": "cron", "schedule_time": "* * * * *", "program": host.playbook}
        play(tmp_path, "maintain.yml", **options)
        marker, line = host.crontab("agent").splitlines()

        # Release 1.0.0 named the interpreter in the line, and installed no python.sh.
        earlier = shlex.join([str(first), "-I", str(home.folder / "maintenance/runner.pyz"), "--quiet"]).replace(
            "%", "\\%"
        )
        (public_path / "earlier").write_text(f"{marker}\n* * * * * {earlier}\n")
        host.run("crontab", "-u", "agent", public_path / "earlier")
        (home.folder / "maintenance/python.sh").unlink()
        play(tmp_path, "maintain.yml", **options)
        assert (
            host.crontab("agent").splitlines() == [marker, line]
            and play(tmp_path, "maintain.yml", **options).changed == 0
        )

        installs.install(home, "3.14.2", account)
        add_prunable(home, "old")
        host.give(account, "agent")
        for python in filter(os.path.exists, ("/usr/bin/python3", "/usr/local/bin/python3")):
            host.run("mount", "--bind", "/dev/null", python)
        host.start(cron, "-f")
        log = home.folder / "maintenance/runner.log"
        wait_for(lambda: log.exists() and log.read_text(), "cron to fire", seconds=150)
        assert "pruned=1" in log.read_text() and not home.ids() and not first.exists()


def test_switching_leaves_exactly_one_schedule_and_none_removes_only_its_own(public_path, tmp_path):
    needs.program("crontab")
    with machine(public_path, "agent") as host:
        home, other = Home(public_path / "agent" / AWKWARD), Home(public_path / "agent/other")
        home.add("old", 100)
        host.give(public_path / "agent", "agent")
        host.stand_in_for_systemd_run()
        (public_path / "theirs").write_text("0 1 * * * /bin/true\n")
        host.run("crontab", "-u", "agent", public_path / "theirs")
        units, policy = host.path("/etc/systemd/system"), home.folder / "maintenance/policy.json"
        hold = [{"name": "legal", "match": {"ids": "x"}, "hold": True}]

        def apply(schedule, *arguments, homes=(home,), **options):
            return play(
                tmp_path, "maintain.yml", *arguments, homes=homes, schedule=schedule, program=host.playbook, **options
            )

        def schedules():
            jobs = home.folder / "cron/jobs.json"
            timers = list(units.glob("timers.target.wants/*"))
            return (
                host.crontab("agent").count("100\\%"),
                len(timers),
                len(json.loads(jobs.read_text())["jobs"]) if jobs.exists() else 0,
            )

        apply("cron", homes=(home, other), prune_after="60d", retention=hold)
        assert schedules() == (1, 0, 0) and "\n0 4 1 * * " in host.crontab("agent")
        installed = policy.read_bytes()
        apply("keep", prune_after="5d")
        assert policy.read_bytes() == installed and schedules() == (1, 0, 0)

        assert 'prune_after: "60d" -> "45d"' in apply("systemd", "--check", prune_after="45d").output
        apply("systemd", prune_after="45d", schedule_time="30 3 1 * mon-fri")
        assert (
            schedules() == (0, 1, 0)
            and apply("systemd", prune_after="45d", schedule_time="30 3 1 * mon-fri").changed == 0
        )
        names = [f"/etc/systemd/system/{path.name}" for path in units.glob("hermes-sessions-*")]
        verified = host.run(needs.program("systemd-analyze"), "verify", "--recursive-errors=no", *names, check=False)
        assert len(names) == 2 and verified.returncode == 0, verified.stderr
        assert f"User={host.uids['agent']}" in next(units.glob("*.service")).read_text()

        apply("hermes", python=hermes_envs.python(), deliver="telegram")
        assert schedules() == (0, 0, 1) and not list(units.glob("hermes-*"))

        apply("none", python=hermes_envs.python())
        assert (
            schedules() == (0, 0, 0)
            and "/bin/true" in host.crontab("agent")
            and "other/maintenance" in host.crontab("agent")
        )
        left = {path.name for path in (home.folder / "maintenance").iterdir()}
        assert {"history.jsonl", "holds.json"} <= left and not left & {
            "runner.pyz",
            "python.sh",
            "policy.json",
            "schedule.json",
        }
        assert home.backups() and home.archives() and not list(home.folder.glob("scripts/*"))


def test_a_real_gateways_cron_fires_the_job(tmp_path):
    home = Home(tmp_path / AWKWARD)
    options = {"schedule": "hermes", "schedule_time": "* * * * *", "python": str(hermes_envs.python())}
    assert driver.run("maintain", {"homes": [str(home)], **options}, False)["changed"]
    add_prunable(home, "old")
    with gateway(home):
        (output,) = wait_for(lambda: list(home.folder.glob("cron/output/*/*.md")), "Hermes's cron to fire", seconds=180)
        wait_for(lambda: "Maintenance Done" in output.read_text(), "its output")
    assert "default: zombies=0 pruned=1" in output.read_text() and not home.ids()


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_each_hermes_release_keeps_one_job_and_lets_it_go(tmp_path, schema):
    home = Home(tmp_path / "home", schema)

    def apply(schedule, **options):
        result = driver.run(
            "maintain",
            {"homes": [str(home)], "python": str(hermes_envs.python(schema)), "schedule": schedule, **options},
            False,
        )
        assert "failed" not in result, result["msg"]
        return result["changed"], [
            job["schedule"]["expr"] for job in json.loads((home.folder / "cron/jobs.json").read_text())["jobs"]
        ]

    assert apply("hermes") == (True, ["0 4 1 * *"])
    assert apply("hermes") == (False, ["0 4 1 * *"])
    assert apply("hermes", schedule_time="daily") == (True, ["0 4 * * *"])
    assert apply("none") == (True, [])
