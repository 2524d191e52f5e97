"""The main job through real ansible-playbook, judged by real Hermes."""

import re
import shlex
import subprocess

import pytest

from tests.support import playbooks
from tests.support.documented import PRIVATE, undocumented
from tests.support.homes import NOW, SCHEMAS, Home
from tests.support.playbooks import play
from tools import generate, hermes_envs


def named(output, action):
    """Session ids by store, from --diff."""
    sections = re.split(r"^=== (.*)$", output, flags=re.MULTILINE)
    return {
        path: set(re.findall(rf"^[- ] (?:archived, )?{action}: (\S+)(?: \(.*\))?$", text, re.MULTILINE))
        for path, text in zip(sections[1::2], sections[2::2])
    }


def test_preview_run_quiet_second_run_and_undo_on_every_schema(tmp_path):
    homes = [Home(tmp_path / f"it's schéma {schema}", schema, sample=True) for schema in SCHEMAS]
    homes.append(homes[0].profile("work"))
    homes[-1].add("zombie", 200, open=True)
    files, rows, ids = ([getattr(home, look)() for home in homes] for look in ("files", "rows", "ids"))
    still_open = [{row[0] for row in home.sql("SELECT id FROM sessions WHERE ended_at IS NULL")} for home in homes]

    preview = play(tmp_path, "maintain.yml", "--check", "--diff", homes=homes[:-1])
    assert [home.files() for home in homes] == files
    assert "stays: " in preview.output and "To undo" not in preview.output

    real = play(tmp_path, "maintain.yml", homes=homes[:-1])
    for home, before, was_open in zip(homes, ids, still_open):
        assert before - home.ids() == named(preview.output, "pruned")[str(home.path)] != set()
        closed = was_open - {row[0] for row in home.sql("SELECT id FROM sessions WHERE ended_at IS NULL")}
        assert closed == named(preview.output, "closed")[str(home.path)] != set()
        home.assert_sound()
    assert re.search(r" work: Made a backup, closed 1 session\b.* pruned 1 session \(archived first\)", real.output)
    assert "Total: 6 stores" in real.output
    assert play(tmp_path, "maintain.yml", homes=homes[:-1]).changed == 0

    undo = shlex.split(re.search(r"^To undo: (.*)$", real.output, re.MULTILINE)[1])
    assert "hermes_maintenance_homes" in undo[-1]
    subprocess.run(
        undo,
        cwd=tmp_path,
        env=playbooks.environment(tmp_path),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    assert [home.rows() for home in homes] == rows


@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_real_hermes_lists_resumes_searches_and_appends_afterwards(tmp_path, schema):
    home = Home(tmp_path / "home", schema)
    home.path.unlink()
    hermes_envs.make_store(home.folder, 40, schema, now=NOW)
    home.add("kept", 1 / 24, began=200, messages=["about the lighthouse", "yes"])
    home.add("gone", 100, messages=["about the harbour", "yes"])
    result = home.exactly()
    canaries = [f"ZQZQ{name[-6:]}" for name in result["ids"]["pruned"] if name != "gone"]
    assert len(canaries) > 20 and not any(home.holds_text(each) for each in canaries)
    home.assert_hermes_works("kept", "lighthouse")
    home.ok("restore", ids="gone")
    home.assert_hermes_works("gone", "harbour")
    home.assert_sound()


def test_a_bad_store_fails_the_run_after_the_others_are_maintained_and_reported(home, tmp_path):
    home.add("a", 100)
    home.profile("broken").path.write_bytes(b"garbage" * 1000)
    played = play(tmp_path, "maintain.yml", homes=[home], expect=2)
    assert "pruned 1 session" in played.output and "broken: Failed." in played.output
    assert played.output.count("Damage to the header") == 1 and "SQLite reports" not in played.output


def test_a_mistyped_inventory_never_falls_back_to_this_machine(home, tmp_path):
    home.add("a", 100)
    assert "has no hosts" in play(tmp_path, "maintain.yml", "-i", tmp_path / "typo.ini", homes=[home], expect=4).output
    assert home.ids() == {"a"}


@pytest.mark.slow
def test_every_module_runs_and_returns_only_documented_keys(home, tmp_path):
    home.add("zombie", 100, open=True)
    home.add("old", 50)
    steps = {
        "facts": {"gather_subset": ["all"]},
        "backup": {},
        "close": {},
        "archive": {"older_than": "10d"},
        "prune": {"older_than": 60},
        "vacuum": {},
        "maintain": {"prune_after": "30 days"},
        "restore": {"ids": ["old"]},
        "info": {"match": {"source": "cli"}, "verify": "rehearsal"},
        "export": {},
        "erase": {"match": {"ids": "zombie"}},
    }
    results, _output = playbooks.tasks(
        tmp_path,
        *(
            (generate.COMMANDS[name].module, {"homes": [home], "now": NOW, **options})
            for name, options in steps.items()
        ),
    )
    assert [(each["failed"], each["changed"]) for each in results] == [
        (False, generate.COMMANDS[name].writes) for name in steps
    ]
    assert results[0]["ansible_facts"]["hermes_sessions"]["stores"][0]["sessions"] == 2
    for name, result in zip(steps, results):
        assert not undocumented(name, {"stores": result["stores"]}) and not PRIVATE & result["stores"][0].keys(), name
    assert home.ids() == {"old"}


def test_the_restore_playbook_brings_back_what_is_missing_and_says_from_where(home, tmp_path):
    home.add("a", 1)
    backup = home.ok("backup")["backup"]
    home.sql("DELETE FROM messages")
    output = play(tmp_path, "restore.yml", "--diff", homes=[home], missing="true").output
    assert f"+ restored: a from {backup}" in output and len(home.sql("SELECT id FROM messages")) == 2


@pytest.mark.slow
def test_a_store_of_hermes_0_23_is_pruned_and_put_back_and_says_what_it_leaves(tmp_path):
    home = Home(tmp_path / "home", 33, sample=True)
    rows, ids = home.rows(), home.ids()
    preview = play(tmp_path, "maintain.yml", "--check", "--diff", homes=[home])
    assert "pruned 14 sessions" in play(tmp_path, "maintain.yml", homes=[home]).output
    assert ids - home.ids() == named(preview.output, "pruned")[str(home.path)]
    play(tmp_path, "restore.yml", homes=[home], run="last")
    assert home.rows() == rows

    home.sql("UPDATE schema_version SET version = 34")
    output = play(tmp_path, "maintain.yml", "--check", homes=[home], restore_grace=0).output
    assert "17 past their age stay, because schema 34 is newer than 33. Upgrade" in output
    assert "17 sessions are past their age but stay" in (tmp_path / "report/report.html").read_text()
