"""find.yml, export.yml and erase.yml, and a plan in a file, on several hosts."""

import json
import re
import socket

import pytest

from tests.support.homes import Home
from tests.support.playbooks import inventory, paste, play
from tools.hermes_envs import ROOT

pytestmark = pytest.mark.slow

SAID = "my walrus is called zqzqname"


@pytest.fixture
def homes(tmp_path):
    """Ann has a chat in the store of one host, one in an archive of another, and one that only a backup has."""
    one, two = Home(tmp_path / "one"), Home(tmp_path / "two")
    hers = {"user_id": "ann", "messages": [SAID, "noted"]}
    one.add_all([("here", 5, {**hers, "title": "zqzqtitle"}), ("lost", 5, hers), ("bob", 5, {"user_id": "bob"})])
    one.ok("backup")
    for table, column in (("messages", "session_id"), ("sessions", "id")):
        one.sql(f"DELETE FROM {table} WHERE {column} = 'lost'")
    two.add("archived", 100, **hers)
    two.ok()
    return {"one": one, "two": two}


@pytest.mark.parametrize("asked", [{"words": "walrus"}, {"match": {"user": "ann"}}], ids=["words", "match"])
def test_find_ends_with_the_commands_that_restore_each_hit(homes, tmp_path, asked):
    output = play(tmp_path, "find.yml", *inventory(tmp_path, **homes), **asked).output
    assert sorted(re.findall(r"default  (\w+)  in (\w+)", output)) == [
        ("archived", "archive"),
        ("here", "store"),
        ("lost", "backup"),
    ]
    assert "Found: 3, on 2 of 2 hosts." in output and "zqzq" not in output and not (tmp_path / "report").exists()
    for command in re.findall(r"^To restore \w+: (.*)$", output, re.MULTILINE):
        paste(tmp_path, command)
    assert (homes["one"].search("walrus"), homes["two"].search("walrus")) == ({"here", "lost"}, {"archived"})


def test_export_says_where_the_files_are(homes, tmp_path):
    played = play(tmp_path, "export.yml", *inventory(tmp_path, **homes), match={"user": "ann"}, from_archives=True)
    for home in homes.values():
        (path,) = home.folder.glob("session-exports/*.jsonl")
        assert str(path) in played.output and SAID in path.read_text() and "bob" not in path.read_text()


def test_erase_leaves_a_record_of_what_went_what_stays_and_who_was_away(homes, tmp_path):
    theirs = homes["two"].write("state-snapshots/20260101-000000/state.db", homes["two"].backups()[0].read_bytes())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        hosts, before = inventory(tmp_path, **homes, away={**away, "homes": ["/none"]}), homes["one"].files()
        preview = play(tmp_path, "erase.yml", *hosts, "--check", match={"user": "ann"}, expect=2).output
        assert "would erase 2" in preview and homes["one"].files() == before and not (tmp_path / "report").exists()
        output = play(tmp_path, "erase.yml", *hosts, match={"user": "ann"}, expect=2).output
    (path,) = (tmp_path / "report").iterdir()
    record = json.loads(path.read_text())
    assert f"Record: {path}" in output and "zqzq" not in output + path.read_text()
    assert [(each["host"], each["erased"], each["found_afterwards"]) for each in record["stores"]] == [
        ("one", ["here", "lost"], []),
        ("two", ["archived"], []),
    ]
    assert [each["host"] for each in record["not_reached"]] == ["away"] and not record["complete"]
    ((kind, left),) = ((copy["kind"], copy["path"]) for each in record["stores"] for copy in each["still_held_by"])
    assert kind == "unchecked" and str(theirs).startswith(left)
    everything = [each for home in homes.values() for each in home.folder.rglob("*") if each.is_file()]
    assert [each for each in everything if b"zqzq" in each.read_bytes()] == [theirs] and homes["one"].ids() == {"bob"}


def test_an_erase_that_a_hold_stops_is_recorded_as_incomplete_and_a_title_is_withheld(homes, tmp_path):
    hold = [{"name": "case", "match": {"ids": "here"}, "hold": True}]
    play(tmp_path, "erase.yml", homes=[homes["one"]], match={"title": "zqzqtitle"}, retention=hold, expect=2)
    (text,) = (each.read_text() for each in (tmp_path / "report").iterdir())
    (store,) = json.loads(text)["stores"]
    assert (store["protected"], store["found_afterwards"]) == ({"here": "held"}, ["here"]) and "zqzq" not in text


def last_line(output):
    """Of the summary."""
    return re.search(r"^(The erase .*)\n(ok: .*\n)*\n", output, re.MULTILINE)[1]


def test_text_that_is_only_named_is_said_in_words_and_does_not_fail_the_playbook(homes, tmp_path):
    home = homes["one"]
    log = home.write("logs/agent.log", SAID)
    output = play(tmp_path, "erase.yml", homes=[home], match={"user": "ann"}).output
    assert last_line(output) == "The erase is not complete (places that still have the text: 1)."
    (record,) = (json.loads(each.read_text()) for each in (tmp_path / "report").iterdir())
    assert f"is still in {log}: " in output and not record["complete"] and log.read_text() == SAID
    log.unlink()
    output = play(tmp_path, "erase.yml", homes=[home], match={"user": "ann"}).output
    assert last_line(output) == "The erase is complete: no file or copy has the text any more."


def test_an_erase_takes_no_more_than_its_plan(homes, tmp_path):
    home = homes["one"]
    arguments = (*inventory(tmp_path, one=home), "-e", "hermes_maintenance_plan=plan.json", "--check")
    output = play(tmp_path, ROOT / "erase.yml", *arguments, cwd=tmp_path, match={"user": "ann"}).output
    assert last_line(output).startswith("The erase would be complete")
    home.add("since", 3, user_id="ann")
    (command,) = re.findall("^To apply it: (.*)$", output, re.MULTILINE)
    output = paste(tmp_path, command, expect=2).output
    assert "since (not_planned)" in output and last_line(output).startswith("The erase is not complete")
    assert home.ids() == {"bob", "since"} and "zqzq" not in (tmp_path / "plan.json").read_text()


@pytest.mark.parametrize("playbook", ["restore.yml", "compact.yml"])
def test_a_playbook_that_cannot_honour_a_plan_refuses_it(home, tmp_path, playbook):
    before = home.files()
    output = play(tmp_path, playbook, homes=[home], plan=tmp_path / "plan.json", expect=2).output
    assert "can be bound by hermes_maintenance_plan" in output and home.files() == before


@pytest.mark.parametrize("playbook", ["erase.yml", "export.yml", "restore.yml", "maintain.yml"])
def test_a_filter_that_would_be_ignored_is_refused(home, tmp_path, playbook):
    home.add("old", 100)
    before, match = home.files(), None if playbook == "maintain.yml" else {"source": "cli"}
    assert "_words" in play(tmp_path, playbook, homes=[home], match=match, words="walrus", expect=2).output
    assert home.files() == before


def test_a_preview_prints_the_command_that_applies_its_plan(homes, tmp_path):
    homes["one"].add("planned", 100)
    arguments = (*inventory(tmp_path, **homes), "-e", "hermes_maintenance_plan=plan.json", "--check", "--limit", "one")
    output = play(tmp_path, ROOT / "maintain.yml", *arguments, cwd=tmp_path).output
    homes["one"].add("due since", 100)
    (command,) = re.findall("^To apply it: (.*)$", output, re.MULTILINE)
    assert "1 due but not in the plan" in paste(tmp_path, command).output
    assert homes["one"].ids() == {"here", "bob", "due since"}
    assert "plan.json lacks two" in paste(tmp_path, command.replace("--limit one", "--limit two"), expect=2).output
