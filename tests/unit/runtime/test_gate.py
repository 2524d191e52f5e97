"""What keeps a copy from being destroyed: vanished sessions, a hold, a clock that has jumped."""

import os
import shutil
import time

import pytest

from tests.support import tasks
from tests.support.homes import DAY, NOW, empty_store, run

HOLD = [{"name": "legal", "match": {"title": "case*"}, "hold": True}]


def nights(home, count, start=1, **options):
    results = []
    for night in range(start, start + count):
        home.add(f"due{night}", 100)
        results.append(home.exactly(now=NOW + night * DAY, **options))
    return results


def delete_in_hermes(home, *names):
    for name in names:
        home.sql("DELETE FROM messages WHERE session_id = ?", name)
        home.sql("DELETE FROM sessions WHERE id = ?", name)


def test_a_wiped_store_is_noticed_and_its_backups_stay_until_that_is_settled(home):
    recent = home.fill(12, 1, prefix="recent", size=20)
    full = nights(home, 1)[0]["backup"]
    shutil.copyfile(empty_store(22), home.path)
    for result in nights(home, 5, start=40):
        assert result["missing_sessions"] == 12 and full in result["warnings"][0]
    assert os.path.exists(full) and len(home.backups()) == 4
    home.ok("restore", src=full, ids=recent)
    (settled,) = nights(home, 1, start=50)
    assert "missing_sessions" not in settled and full in settled["backups_removed"]


def test_deleting_the_named_backups_settles_a_loss_that_was_meant(home):
    home.fill(4, 1, size=20)
    full = nights(home, 1)[0]["backup"]
    shutil.copyfile(empty_store(22), home.path)
    assert home.ok()["missing_sessions"] == 4
    os.unlink(full)
    assert home.ok()["warnings"] == []


def test_our_own_large_prune_is_no_alarm(home):
    home.fill(30, 50, size=20)
    home.ok()
    assert home.ok(prune_after=10)["pruned"] == 30
    assert home.ok()["warnings"] == []


@pytest.mark.parametrize("compress", [False, True])
def test_a_held_session_outlives_its_backups(home, compress):
    home.fill(5, 1, size=20)
    home.add("case", 1, title="Case 7")
    backups = [each["backup"] for each in nights(home, 2, compress=compress)]
    delete_in_hermes(home, "case")
    nights(home, 4, start=40, retention=HOLD, compress=compress)
    assert not any(map(os.path.exists, backups))
    assert home.ok("restore", ids="case")["ids"]["restored"] == ["case"]


def held_archives(home):
    return [path for path in home.archives() if "-held-" in path.name]


def test_a_held_chat_has_one_record_while_it_grows_and_none_once_the_hold_is_released(home):
    home.add("case", 1, title="Case 7")
    for turn in range(3):
        home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('case', 'user', ?, ?)", turn, NOW)
        assert home.exactly(retention=HOLD)["changed"] and len(held_archives(home)) == 1
    home.sql("DELETE FROM messages WHERE content = '2'")
    home.exactly()
    assert len(held_archives(home)) == 2  # the earlier one has a turn that the later lacks
    delete_in_hermes(home, "case")
    assert "under the hold 'legal' and have left the store" in str(home.ok()["warnings"])
    assert home.ok("restore", check=True, ids="case")["messages"] == 5
    assert home.exactly(retention=[{"name": "legal", "hold": False}])["expired"] == 0 and not held_archives(home)


def clock_at(monkeypatch, moment):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + moment - start)
    start = real()


def test_one_run_with_the_clock_ten_years_ahead_destroys_nothing(home, monkeypatch):
    policy = {"archive_keep": 30, "retention": [{"match": {"source": "cron"}, "delete_after": 7, "archive": False}]}
    home.add("run", 1, source="cron")
    home.add("chat", 1)
    before = nights(home, 2, **policy)
    with monkeypatch.context() as patch:
        clock_at(patch, NOW + 3650 * DAY)
        jumped = home.exactly(now=NOW + 3650 * DAY, **policy)
    assert jumped["clock_jumped"] and (jumped["expired"], jumped["backups_removed"], jumped["spared"]) == (
        0,
        [],
        {"clock": 1},
    )
    assert all(os.path.exists(each["backup"]) for each in before)
    assert home.ok("restore", run="last")["ids"]["restored"] == ["chat"]
    after = nights(home, 3, start=3, **policy)
    assert "clock_jumped" not in after[0] and not os.path.exists(jumped["backup"])
    assert home.ok("restore", check=True, database="last")["database"] == after[-1]["backup"]


def test_a_clock_that_stays_where_it_jumped_is_believed_after_two_weeks(home):
    home.add("old", 900)
    home.ok(now=NOW - 700 * DAY, archive_keep=30)
    assert [home.ok(now=NOW + day * DAY)["expired"] for day in (0, 13, 14)] == [0, 0, 1]


def test_a_clock_that_jumps_back_does_not_shorten_an_archives_life(home):
    home.ok()
    home.add("old", 900)
    assert home.ok(now=NOW - 700 * DAY, archive_keep=30)["pruned"] == 1
    assert [home.ok(now=NOW + day * DAY)["expired"] for day in (1, 31)] == [0, 1]


def test_a_hold_on_a_merged_session_covers_its_originals(home):
    originals = tasks.restarted(home)
    (merged,) = home.ok("compact", archive_keep=10)["ids"]["created"]
    held = home.exactly(now=NOW + 20 * DAY, retention=[{"name": "legal", "match": {"ids": merged}, "hold": True}])
    assert held["expired"] == 0 and held["holds"] == [{"name": "legal", "in_store": 1, "in_archives": 3}]
    assert "hold legal: 1 in store, 3 in archives" in held["summary"]
    assert home.run("erase", match={"ids": originals[0]})["protected"][originals[0]] == "held"
    assert home.ok("restore", ids=originals)["restored"] == 3


def test_a_hold_on_an_archived_owner_covers_its_delegate_in_the_store(home):
    home.add("owner", 100, title="Case 7")
    home.add("helper", 50, parent="owner", source="subagent")
    assert home.ok()["ids"]["pruned"] == ["owner"]
    assert home.exactly(retention=HOLD, prune_after=10)["spared"] == {"held": 1}


def test_a_hold_that_matches_nothing_is_a_warning(home):
    assert "the hold 'legal' matches nothing" in home.ok(retention=HOLD)["warnings"][0]
    assert home.ok("facts")["holds"] == [{"name": "legal", "in_store": 0, "in_archives": 0}]
    elsewhere = [{"name": "legal", "hold": False}, {"name": "work", "match": {"profile": "work"}, "hold": True}]
    assert "matches nothing" not in str(home.ok(retention=elsewhere)["warnings"])


@pytest.mark.parametrize(("age", "pruned"), [(100, 0), (-100, 1)])
def test_only_a_policy_newer_than_a_hold_releases_it(home, age, pruned):
    home.add("case", 100, title="Case 7")
    home.ok(retention=HOLD)
    result = run(
        "maintain", [home], extra={"policy_time": time.time() - age}, retention=[{"name": "legal", "hold": False}]
    )
    assert result["totals"]["pruned"] == pruned and ("so the mark stands" in str(result["warnings"])) != pruned
