"""Each kind of finding goes once the command that the report gives for it is pasted into a shell."""

import json
import shutil

import pytest

from plugins.plugin_utils import _invocation
from plugins.plugin_utils._report.model import FindingKind
from tests.support.homes import Home
from tests.support.playbooks import inventory, paste, play
from tests.support.troubles import OF_A_RUN, troubled_fleet

ONE_HOST = "report/one-host"
ELSEWHERE = {FindingKind.NOT_RUN, FindingKind.SCHEDULE}  # below, and in test_noticing.py


def findings(scratch, folder="report"):
    return json.loads((scratch / folder / "report.json").read_text())["attention"]


@pytest.mark.slow
def test_every_kind_of_trouble(tmp_path):
    with troubled_fleet(tmp_path) as fleet:
        of_a_run = ("--limit", ",".join(OF_A_RUN))
        play(tmp_path, "maintain.yml", *fleet.inventory(), *of_a_run)
        found = findings(tmp_path)
        play(tmp_path, "report.yml", *fleet.inventory(), "--limit", "all,!" + ",!".join(OF_A_RUN), expect=2)
        found += findings(tmp_path)
        own = [each for each in found if each["kind"] == each["host"].partition(".")[0].replace("_", " ")]
        assert {each["host"] for each in own} == fleet.hosts.keys() - {"well"}, found
        assert {each["kind"] for each in own} == set(FindingKind) - ELSEWHERE
        assert {each["host"] for each in found if each not in own} <= {"unfinished"}, found

        page = (tmp_path / "report/report.html").read_text()
        fleet.do_what_only_a_person_can()
        for each in own:
            assert f" --limit {each['host']}" in each["command"]
            paste(tmp_path, each["command"])
        assert (tmp_path / "report/report.html").read_text() == page
        del fleet.hosts["no_store"]["profiles"]  # as that command has shown
        play(tmp_path, "report.yml", *fleet.inventory(), "--limit", "unfinished")
        (unchecked,) = findings(tmp_path, ONE_HOST)
        assert "health was not checked" in unchecked["text"] and paste(tmp_path, unchecked["command"])
        assert not findings(tmp_path, ONE_HOST)
        del fleet.hosts["unfinished"]["max_duration"]
        for playbook in ("report.yml", "maintain.yml"):
            play(tmp_path, playbook, *fleet.inventory())
            assert not [each["text"] for each in findings(tmp_path)]
        assert (tmp_path / "mail/inbox").exists()
        assert all("chat" in home.ids() for name, home in fleet.homes.items() if name != "damage.index")


@pytest.mark.slow
def test_a_host_that_was_not_run_and_a_home_that_went(tmp_path):
    homes = {name: Home(tmp_path / name) for name in ("canary", "later", "retired")}
    for home in homes.values():
        home.fill(3, 100)
    hosts = inventory(
        tmp_path,
        canary={"homes": [homes["canary"]], "max_delete": 1},
        later={"homes": [*map(homes.get, ["later", "retired"])]},
    )
    play(tmp_path, "maintain.yml", *hosts, serial=1, expect=2)
    (command,) = (each["command"] for each in findings(tmp_path) if each["kind"] == "not run")
    assert paste(tmp_path, command) and not findings(tmp_path, ONE_HOST) and not homes["later"].ids()

    shutil.rmtree(homes["retired"].folder)
    homes["retired"].folder.mkdir()
    play(tmp_path, "report.yml", *hosts, "--limit", "later")
    ((kind, command),) = ((each["kind"], each["command"]) for each in findings(tmp_path, ONE_HOST))
    assert kind == "vanished" and paste(tmp_path, command)
    play(tmp_path, "report.yml", *hosts)
    assert not [each for each in findings(tmp_path) if each["host"] == "later"]


def test_an_empty_host_is_not_told_to_set_what_is_set(tmp_path):
    (tmp_path / "empty").mkdir()
    output = play(tmp_path, "report.yml", homes=[tmp_path / "empty"]).output
    assert "Hermes has not run in the homes that are set" in output and "ame its folder" not in output


def test_a_command_repeats_the_way_in_and_the_policy_but_no_secret():
    given = [
        "hermes_maintenance_prune_after='6 months' ansible_become_password=hush",
        '{"hermes_maintenance_overrides": [{"remote": {"repository": "rest:http://a:hush@b"}}], "awx_job_id": 7}',
        "@/etc/policy.yml",
    ]
    arguments = {"extra_vars": given, "become": True, "connection": "ssh", "vault_ids": ["a@prompt"], "check": True}
    invocation = _invocation.read(arguments, ["hosts"], "/p", "report.yml")
    assert "prune_after" not in invocation.command("backup.yml", "web 1", {})
    assert invocation.command("maintain.yml", "web 1", {}) == (
        "ansible-playbook /p/maintain.yml -i hosts --become --vault-id a@prompt "
        """-e '{"hermes_maintenance_prune_after": "6 months"}' -e @/etc/policy.yml --limit 'web 1'"""
        "  # and your -e for ansible_become_password, hermes_maintenance_overrides"
    )
