"""All that release 1.1.0 recorded in a home is honoured from the first run on."""

import json
import shutil
from functools import partial

import pytest

from tests.support.homes import DAY, NOW
from tests.support.interrupting import at_write, die, in_child, writes_of
from tests.support.released import ReleasedHome110

MERGED, ORIGINALS = "20260527_000000_m45bd01", ["photos0", "photos1", "photos2"]
IN_STORE = {MERGED, "back", "bulky", "case", "chat", "freed", "private"}


@pytest.fixture
def released(tmp_path):
    return ReleasedHome110(tmp_path)


def test_every_archive_and_backup_passes_a_rehearsal(released):
    copies = released.archives() + released.backups()
    assert [path.suffix for path in released.backups()] == [".db", ".gz"] and released.ids() == IN_STORE
    verified = released.ok("info", verify="rehearsal")["verified"]
    assert set(verified["passed"]) == set(map(str, copies)) and verified["faults"] == []


@pytest.mark.parametrize("here", [True, False], ids=["in place", "from another machine"])
def test_the_hold_spares_and_the_released_hold_does_not(tmp_path, here):
    released = ReleasedHome110(tmp_path, here)
    result = released.exactly(prune_after="15d")
    assert result["spared"]["held"] == 1 and "case" in released.ids() and "freed" in result["ids"]["pruned"]
    assert [each["name"] for each in result["holds"]] == ["legal"]


def test_the_restored_session_keeps_its_grace(released):
    assert released.ok()["spared"]["restored"] == 1 and "back" in released.ids()


def test_the_sensitive_session_goes_without_an_archive(released):
    ids = released.ok(prune_after="15d")["ids"]
    assert "private" in ids["pruned"] and "private" not in ids["archived"] and "freed" in ids["archived"]


def test_what_was_pruned_merged_or_erased_is_not_missing(released):
    released.sql("DELETE FROM messages WHERE session_id = 'chat'")
    released.sql("DELETE FROM sessions WHERE id = 'chat'")
    assert released.exactly("restore", missing=True)["ids"]["restored"] == ["chat"]
    assert released.ids() == IN_STORE and not released.holds_text("zebrafish")


def test_pruned_sessions_are_not_missing_even_without_their_archives(released):
    shutil.rmtree(released.folder / "session-archive")
    released.run("restore", missing=True)
    assert released.ids() == IN_STORE


@pytest.mark.parametrize("which", [0, 1], ids=["plain", "compressed"])
def test_the_erased_session_stays_out_of_a_restored_database(released, which):
    released.ok("restore", database=str(released.backups()[which]))
    assert {"old", *ORIGINALS} <= released.ids() and "ann" not in released.ids()
    assert not released.holds_text("zebrafish")
    released.assert_sound()


def test_its_runs_are_undone(released):
    result = released.exactly("restore", run="last")
    assert result["reversed_run"] == "merge" and released.ids() == IN_STORE - {MERGED} | set(ORIGINALS)
    ids = released.exactly("restore", run="nightly")["ids"]
    assert (ids["restored"], ids["unslimmed"]) == (["old"], ["bulky"])
    assert released.sql("SELECT content FROM messages WHERE role = 'tool'") == [("bulky " * 1500,)]


def test_its_backups_are_rotated(released):
    earlier = released.backups()
    result = released.ok("backup", now=NOW + 60 * DAY, backup_count=1)
    assert sorted(result["backups_removed"]) == list(map(str, earlier)) and len(released.backups()) == 1


def test_its_schedule_stays_and_its_history_is_continued(released):
    notes = released.folder / "maintenance"
    policy, history = (notes / "policy.json").read_bytes(), (notes / "history.jsonl").read_bytes()
    assert "missing_sessions" not in released.ok(run_id="today", prune_after="15d")
    schedule = released.ok("facts")["schedule"]
    assert (schedule["kind"], schedule["time"]) == ("cron", "30 3 * * 0")
    assert (notes / "policy.json").read_bytes() == policy
    assert json.loads((notes / "history.jsonl").read_bytes().removeprefix(history))["run"] == "today"


@pytest.mark.slow
def test_a_kill_at_each_write_of_the_first_run_loses_nothing(tmp_path):
    count = len(writes_of(partial(ReleasedHome110(tmp_path / "counted").ok, "backup")))
    assert count > 5
    for number in range(1, count + 1):
        home = ReleasedHome110(tmp_path / "killed")
        plain = str(home.backups()[0])
        assert in_child(partial(at_write, number, die, partial(home.run, "backup"))), number
        assert home.ok("restore", missing=True)["restored"] == 0 and home.ids() == IN_STORE, number
        preview = home.ok(check=True, prune_after="15d")
        assert (preview["spared"]["held"], preview["spared"]["restored"]) == (1, 1), number
        assert {"freed", "private"} <= set(preview["ids"]["pruned"]), number
        assert "private" not in preview["ids"]["archived"], number
        assert home.ok("restore", run="last")["ids"]["restored"] == ORIGINALS, number
        home.ok("restore", database=plain)
        assert "old" in home.ids() and not home.holds_text("zebrafish"), number
        shutil.rmtree(tmp_path / "killed")
