"""From the report's finding to a store that works, with the commands that are printed."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.damage import overwrite, pages_of
from tests.support.homes import Home
from tests.support.playbooks import paste, play
from tests.support.released import current_runner

pytestmark = pytest.mark.slow


def test_the_report_finds_each_damaged_store_and_its_command_mends_it(tmp_path):
    home = Home(tmp_path / "home")
    hurt = {"a": "messages", "b": "session_model_usage", "c": "messages_fts_content"}
    for name, tree in hurt.items():
        profile = home.profile(name)
        profile.fill(20, 10)
        overwrite(profile, pages_of(profile, tree)[1][-1])

    def damage(expect):
        play(tmp_path, "report.yml", homes=[home], expect=expect)
        found = json.loads((tmp_path / "report/report.json").read_text())["attention"]
        return {each["path"].split("/")[-2]: each["command"] for each in found if each["kind"] == "damage"}

    findings = damage(expect=2)
    assert findings.keys() == hurt.keys()
    for name, command in findings.items():
        assert f"repair: {'rewrite' if name == 'c' else 'salvage'}" in paste(tmp_path, f"{command} --diff").output
    assert not damage(expect=0)


def test_the_runner_names_its_own_command_and_that_mends_the_store(tmp_path):
    home = Home(tmp_path / "home")
    home.write("maintenance/policy.json", json.dumps({"format": 1, "options": {"prune_after": 90}}))
    shutil.copy(current_runner(tmp_path), home.folder / "maintenance")
    home.fill(20, 500)
    overwrite(home, pages_of(home, "messages_fts_trigram_data")[1][-1])
    runner = [sys.executable, home.folder / "maintenance/runner.pyz", "--json"]
    failed = subprocess.run(runner, capture_output=True, text=True)
    reason = json.loads(failed.stdout)["stores"][0]["reason"]
    command = shlex.split(reason.partition("Mend it with: ")[2].rpartition(" (")[0])
    assert "repairs=1" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(subprocess.run([*runner, "backup"], capture_output=True, check=True).stdout)["stores"][0][
        "backup"
    ]
    assert json.loads(subprocess.run(runner, capture_output=True, check=True).stdout)["stores"][0]["pruned"] == 20
