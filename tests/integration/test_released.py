"""Release 1.0.0's options, results and commands are still offered, and today's runner and playbooks take over its
files.
"""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.homes import NOW
from tests.support.playbooks import play
from tests.support.released import DATA, WRITTEN_AT, ReleasedHome, current_runner, offered, withdrawn

pytestmark = pytest.mark.slow
NEVER_RETURNED = {  # by these modules, although 1.0.0 documented them there
    "proof": "backup dream export restore",
    "strategy": "backup dream export restore",
    "wal": "backup dream export restore sessions_info",
    "undated": "backup compact dream erase export restore retitle",
    "backup_reused": "close dream erase export restore",
}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return current_runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def released(tmp_path):
    return ReleasedHome(tmp_path)


def test_all_that_1_0_0_offered_is_still_offered(runner, tmp_path):
    released = json.loads((DATA / "released-1.0.0.json").read_text())
    for name, module in released["modules"].items():
        short = name.rpartition(".hermes_")[2]
        for key in (key for key, modules in NEVER_RETURNED.items() if short in modules.split()):
            del module["results"][f"stores.{key}"]
        for option in ("entries", "propose"):  # marked "Not for playbooks"
            module["options"].pop(option, None)
    assert list(withdrawn(released, offered(tmp_path, runner))) == []


def test_a_removal_or_another_default_is_noticed_and_an_addition_is_not():
    before = {"keep": {"default": ["a"]}, "old": {"default": 1}, "flags": ["--json", "--now"]}
    after = {"keep": {"default": ["a", "b"]}, "new": {"default": 1}, "flags": ["--json", "--all"]}
    assert list(withdrawn(before, after)) == [
        "/keep/default was ['a'] and is ['a', 'b']",
        "/old is gone",
        "/flags/--now is gone",
    ]


def test_the_runner_follows_the_policy_of_1_0_0_and_undoes_its_runs(released, runner):
    def run(*arguments):
        command = [sys.executable, "-I", installed, "--json", "--now", str(NOW), *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)["stores"][0]

    installed = shutil.copy(runner, released.folder / "maintenance")
    assert run("status")["schedule"]["time"] == "30 3 * * 0"
    assert [each["id"] for each in run("find", "lighthouse")["in_archives"]] == ["old"]
    for name, idle, source in (("due", 130, "cli"), ("young", 100, "cli"), ("chat", 40, "slack")):
        released.add(name, idle, source=source)
    result = run()
    assert (result["ids"]["pruned"], result["ids"]["hidden"]) == (["due"], ["chat"]) and result["backup"].endswith(
        ".db.gz"
    )
    assert run("undo", "nightly")["ids"]["restored"] == ["old"]
    assert run("restore", "due")["ids"]["restored"] == ["due"]


def test_the_proposals_of_1_0_0_are_applied(released, tmp_path):
    play(tmp_path, "compact.yml", homes=[released], proposals=released.proposals)
    assert not {"bread0", "bread1"} & released.ids()
    assert len(released.search("acetone")) == 1
    assert released.sql("SELECT title FROM sessions WHERE id = 'junk'") == [("Descale espresso machine citric acid",)]


def test_unedited_proposals_of_1_0_0_are_known_by_their_checksum_and_renewed(released, tmp_path):
    shutil.copy(DATA / "home-1.0.0/proposals.yml.txt", released.proposals)
    play(tmp_path, "compact.yml", "--check", homes=[released], proposals=released.proposals)
    text = released.proposals.read_text()
    assert str(released.path) in text and f"store: {WRITTEN_AT}" not in text


def test_a_home_known_to_the_report_of_1_0_0_is_not_forgotten(released, tmp_path):
    homes = [str(released), f"{released}-old"]
    play(tmp_path, "report.yml", homes=homes, expect=2)
    report = json.loads(released.report.read_text())
    assert {each["status"] for each in report["stores"]} == {"ok", "failed"}
    assert report["known_homes"]["localhost"]["homes"] == homes
