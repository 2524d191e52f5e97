"""Files in every released format keep opening. The samples in tests/data are never regenerated."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from tests.support.homes import DAY, NOW, Home
from tests.support.released import ReleasedHome

SAMPLES = Path(__file__).parents[2] / "data/format-1"


def test_archives_holds_and_state_of_format_1_still_work(tmp_path):
    home = Home(tmp_path / "home", 14)
    shutil.copytree(SAMPLES, home.folder, dirs_exist_ok=True)
    assert home.ok("facts")["last_run"]["run"] == "second"
    assert home.exactly("restore", run="last")["ids"]["restored"] == ["chat"]
    assert home.sql("SELECT content, reasoning FROM messages ORDER BY id") == [
        ("Привет", b"\x00\xff"),
        ("bulky " * 500, None),
    ]
    assert home.exactly("restore", run="first")["ids"]["reopened"] == ["chat"]
    assert (home.folder / "sessions/chat.jsonl").read_text() == "a transcript"
    home.add("case", 200, title="LEGAL")
    assert home.ok(now=NOW + DAY)["spared"] == {"held": 1, "restored": 1}


@pytest.fixture
def released(tmp_path):
    return ReleasedHome(tmp_path)


@pytest.fixture
def at_first(released, tmp_path):
    """The rows before any run, read from the plain backup without the engine."""
    first = Home(tmp_path / "first")
    shutil.copyfile(released.backups()[0], first.path)
    return first.rows()


def test_every_archive_and_backup_of_1_0_0_is_listed_and_passes_a_rehearsal(released):
    lines = [
        json.loads(line) for path in released.archives() for line in gzip.decompress(path.read_bytes()).splitlines()
    ]
    assert {each["record"] for each in lines if each["type"] == "entry"} == {
        "conversation",
        "orphans",
        "cells",
        "edits",
        "created",
    }
    assert [path.suffix for path in released.backups()] == [".db", ".gz"]
    info = released.ok("info", verify="rehearsal", words="lighthouse", titles=True)
    assert set(info["verified"]["passed"]) == set(map(str, released.archives() + released.backups()))
    assert [(each["id"], each["title"]) for each in info["in_archives"]] == [("old", "Lighthouse notes")]


def test_a_conversation_archived_by_1_0_0_comes_back_with_its_file(released):
    assert released.exactly("restore", ids="old")["ids"]["restored"] == ["old"]
    assert released.sql("SELECT content, reasoning FROM messages WHERE session_id = 'old' ORDER BY id") == [
        ("Привет, when was the lighthouse built?", None),
        ("In 1871.", b"\x00\xff"),
    ]
    assert (released.folder / "sessions/old.jsonl").read_text() == "a transcript"
    released.assert_sound()


def test_undoing_the_runs_of_1_0_0_gives_back_every_cell(released, at_first):
    assert released.exactly("restore", run="last")["reversed_run"] == "merge"
    released.exactly("restore", run="nightly")
    released.exactly("restore", run="tidy")
    assert released.rows() == at_first


@pytest.mark.parametrize("which", [0, 1], ids=["plain", "compressed"])
def test_a_backup_of_1_0_0_gives_back_a_session_or_the_database(released, at_first, which):
    backup = released.backups()[which]
    shutil.rmtree(released.folder / "session-archive")
    assert released.ok("restore", src=str(backup), ids="old")["ids"]["restored"] == ["old"]
    released.ok("restore", database=str(backup))
    assert released.rows()["sessions"] == at_first["sessions"] and released.search("lighthouse") == {"old"}


def test_backups_of_1_0_0_are_rotated_by_their_receipts(released):
    earlier = released.backups()
    result = released.ok("backup", now=NOW + 60 * DAY, backup_count=1)
    assert sorted(result["backups_removed"]) == list(map(str, earlier))
    assert not any(path.exists() or Path(f"{path}.json").exists() for path in earlier)


def test_the_state_schedule_and_progress_of_1_0_0_are_in_the_facts(released):
    facts = released.ok("facts")
    assert facts["last_run"]["run"] == "index" and facts["last_backup"] == "2026-05-31T23:53:00Z"
    assert (facts["schedule"]["kind"], facts["schedule"]["time"]) == ("cron", "30 3 * * 0")
    assert (facts["progress"]["run"], facts["progress"]["step"]) == ("killed", "backup")


def test_the_marks_of_1_0_0_still_protect_and_its_history_is_continued(released):
    history = released.folder / "maintenance/history.jsonl"
    before = history.read_bytes()
    result = released.ok(prune_after="15d", run_id="today")
    assert result["spared"] == {"held": 1, "restored": 1, "not_due": 6} and {"case", "back"} <= released.ids()
    assert {"private", "quiet"} <= set(result["ids"]["pruned"])  # one that Hermes's user had hidden would stay
    assert "quiet" in result["ids"]["archived"] and "private" not in result["ids"]["archived"]
    assert (
        history.read_bytes().startswith(before)
        and json.loads(history.read_bytes().removeprefix(before))["run"] == "today"
    )


def test_the_memory_index_of_1_0_0_is_added_to(released):
    released.add(
        "new", 1, title="Beehive weight", messages=["How heavy is the beehive in June", "About thirty kilograms."]
    )
    assert released.exactly("dream")["ids"]["indexed"] == ["new"]
    page = (released.folder / "maintenance/memory-index.md").read_text()
    assert "Beehive weight" in page and "Lisbon on foot" in page


def test_erasing_reaches_the_exports_archives_and_memory_index_of_1_0_0(released):
    result = released.ok("erase", match={"ids": ["trip", "old"]})
    assert result["still_held_by"]["exports"] == [str(path) for path in released.folder.glob("session-exports/*")] != []
    assert not any(b"lighthouse" in gzip.decompress(path.read_bytes()) for path in released.archives())
    assert not any("Lisbon" in path.read_text() for path in released.folder.glob("maintenance/memory-index.*"))
