"""What the playbooks print, and the two that look back: audit.yml and uninstall.yml."""

import csv
import json
import re

import pytest

from tests.support.homes import NOW
from tests.support.playbooks import inventory, paste, play, tasks, variables_in
from tools import hermes_envs
from tools.hermes_envs import ROOT


def printed(played):
    return [line for line in played.output.splitlines() if line.strip()]


def test_a_preview_and_a_run_print_few_lines_and_end_with_the_outcome(home, tmp_path):
    home.fill(60, 100, size=100)
    home.add("zombie", 5, open=True)
    options = {"homes": [home], "schedule": "hermes", "python": str(hermes_envs.python())}
    for flags, outcome, last in (
        (["--check"], "prune 60 sessions (archived first)", "To do it"),
        ([], "pruned 60 sessions (archived first)", "To undo"),
    ):
        played = play(tmp_path, "maintain.yml", *flags, **options)
        lines = printed(played)
        assert len(lines) <= 25 and "skipped=0" in lines[-1] and lines[-5].startswith(last), played.output
        assert played.output.count(outcome) == 1 and re.search(
            r"The disk (would have|has) \S+ (more|less) room", played.output
        )


@pytest.mark.slow
def test_a_diff_says_what_each_session_is(home, tmp_path):
    home.add("old", 100)
    output = play(tmp_path, "maintain.yml", "--check", "--diff", homes=[home]).output
    assert "- archived, pruned: old (2026-02-21, cli, 2 messages, by prune_after)" in output


@pytest.mark.slow
def test_the_command_that_restores_a_hit_has_only_what_it_needs(home, tmp_path):
    home.add("old", 100, messages=["the lighthouse"])
    home.ok()
    typed = ("-e", "hermes_maintenance_words=lighthouse", "-e", "hermes_maintenance_prune_after=30d")
    (command,) = re.findall(
        r"^To restore old: (.*)$", play(tmp_path, "find.yml", *typed, homes=[home]).output, re.MULTILINE
    )
    assert variables_in(command) == {"ids": "old"}
    paste(tmp_path, command)
    assert home.ids() == {"old"}


@pytest.mark.slow
def test_an_audit_lists_what_went_on_each_host_in_a_range_of_dates(home, tmp_path):
    other = home.__class__(tmp_path / "other")
    home.add("=first", 100)
    other.add("second", 40)
    hosts = inventory(tmp_path, a=home, b={"homes": [other], "prune_after": "30d"})
    play(tmp_path, "maintain.yml", *hosts)
    before = home.files()
    output = play(tmp_path, "audit.yml", *hosts, since="2020-01-01").output
    assert (
        re.search(r"b default +pruned +1 +prune_after +.*prune_after 30d +Ansible, as", output)
        and home.files() == before
    )
    rows = list(csv.DictReader((tmp_path / "report/audit.csv").read_text().splitlines()))
    assert sorted((row["host"], row["id"]) for row in rows) == [("a", "'=first"), ("b", "second")]
    assert "Nothing was removed in that time" in play(tmp_path, "audit.yml", *hosts, until="2020-01-01").output


@pytest.mark.slow
def test_uninstalling_removes_what_was_installed_and_lists_what_stays(home, tmp_path):
    home.add("old", 100)
    remote = {"repository": str(tmp_path / "repository"), "password": "a long secret"}
    options = {"homes": [home], "python": str(hermes_envs.python())}
    play(tmp_path, "maintain.yml", schedule="hermes", recall=True, remote=remote, **options)
    installed = [
        home.folder / "maintenance" / name for name in ("runner.pyz", "credentials.json", "recall.pyz", "engine.cache")
    ]
    installed.append(home.folder / "plugins/hermes-sessions-recall")
    archives, before = home.archives(), home.files()
    assert all(each.exists() for each in installed)
    assert play(tmp_path, "uninstall.yml", "--check", **options).changed and home.files() == before
    output = play(tmp_path, "uninstall.yml", **options).output
    assert not any(each.exists() for each in installed) and home.archives() == archives != []
    assert all(re.search(rf"^  {kind} +1 ", output, re.MULTILINE) for kind in ("backups", "archives", "snapshots"))
    assert not json.loads((home.folder / "cron/jobs.json").read_text())["jobs"]
    assert not play(tmp_path, "uninstall.yml", **options).changed
    home.add("new", 1, messages=["the lighthouse"])
    home.assert_hermes_works("new", "lighthouse")


@pytest.mark.slow
def test_a_module_refuses_the_options_that_only_our_plugins_set(home, tmp_path):
    (result,), _output = tasks(tmp_path, ("hermes_maintain", {"homes": [home], "planning": True}))
    assert result["failed"] and "Unsupported parameters for (hermes_maintain) module: planning" in result["msg"]


@pytest.mark.slow
def test_a_module_runs_in_the_background_and_as_an_ad_hoc_command(home, tmp_path):
    home.add_all([("older", 100, {}), ("old", 50, {})])
    task = {"hermes_ops.sessions.hermes_maintain": {"homes": [str(home)], "now": NOW}, "async": 120, "poll": 1}
    checked = [{**task, "register": "done"}, {"ansible.builtin.assert": {"that": "done.stores[0].pruned == 1"}}]
    (tmp_path / "async.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": checked}]))
    play(
        tmp_path,
        tmp_path / "async.json",
        env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), "ANSIBLE_ASYNC_DIR": str(tmp_path / "async")},
    )
    assert home.ids() == {"old"}
    call = f"ansible localhost -m hermes_ops.sessions.hermes_prune -a 'homes={home} older_than=30d'"
    assert "pruned=1" in paste(tmp_path, f"ANSIBLE_COLLECTIONS_PATH={ROOT}/collections {call}").output
