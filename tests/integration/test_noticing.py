"""What only a whole play can notice: a profile that no host has, and a runner that an upgrade left behind."""

import json
import sys
import zipfile

import pytest
import yaml

from plugins.module_utils._engine.model.release import VERSION
from tests.support.homes import Home, run
from tests.support.playbooks import paste, play
from tools import hermes_envs


def test_the_engine_knows_its_release():
    assert yaml.safe_load((hermes_envs.ROOT / "galaxy.yml").read_text())["version"] == VERSION


@pytest.mark.slow
def test_a_restore_fails_only_if_no_host_has_the_profile_or_the_session(tmp_path):
    homes = {name: Home(tmp_path / name) for name in ("one", "two")}
    work = homes["two"].profile("work")
    work.add("old", 200)
    work.ok()
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    hosts = {name: {**local, "hermes_maintenance_homes": [str(home)]} for name, home in homes.items()}
    inventory = tmp_path / "hosts.yml"
    inventory.write_text(json.dumps({"all": {"hosts": hosts}}))
    played = play(tmp_path, "restore.yml", "-i", inventory, run="last", profiles=["default", "wrok"], expect=2)
    assert "No host has a store of the profile wrok." in played.output
    play(tmp_path, "restore.yml", "-i", inventory, run="last", profiles=["work"])
    assert work.ids() == {"old"}
    played = play(tmp_path, "restore.yml", "-i", inventory, ids=["old", "nobody"], expect=2)
    assert "No host that answered has nobody," in played.output
    play(tmp_path, "restore.yml", "-i", inventory, ids=["old"])


@pytest.mark.slow
def test_an_older_runner_is_urgent_and_the_command_replaces_it(home, tmp_path):
    python = str(hermes_envs.python(home.schema))
    run("maintain", [home], schedule="hermes", schedule_time="5 3 * * *", python=python)
    schedule, runner = home.folder / "maintenance/schedule.json", home.folder / "maintenance/runner.pyz"
    schedule.write_text(json.dumps({k: v for k, v in json.loads(schedule.read_text()).items() if k != "release"}))
    runner.write_text("an older one")
    assert f"urgent: {home.path}: its schedule runs release 1.0.0" in (
        play(tmp_path, "report.yml", homes=[home], python=python, fail_on_urgent=True, expect=2).output
    )
    report = json.loads((tmp_path / "report/report.json").read_text())
    (command,) = (finding["command"] for finding in report["attention"] if finding["kind"] == "schedule")
    paste(tmp_path, command)
    facts = home.ok("facts")
    assert facts["stale_runner"] is None and facts["schedule"]["time"] == "5 3 * * *" and zipfile.is_zipfile(runner)
