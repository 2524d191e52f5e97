"""Beside another process that has the store open."""

import os
import time

import pytest

from plugins.module_utils._engine.rules.space import strategy
from plugins.module_utils._engine.store.db import wal, writer
from plugins.module_utils._engine.store.system import holders
from plugins.module_utils._engine.store.tables import rows
from tests.support.holders import holding
from tests.support.homes import NOW
from tests.support.interrupting import at_step, watched


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0.02)


def live_messages(home):
    return home.sql("SELECT count(*) FROM messages WHERE session_id = 'live'")[0][0]


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.parametrize(("staying", "method"), [(5, "rebuild"), (200, "batches")])
def test_a_writer_that_commits_throughout_loses_nothing(home, journal, staying, method):
    home.fill(100, 100, size=8000)
    home.fill(staying, 1, prefix="new", size=8000)
    home.add("live", 0, open=True, messages=[])
    home.sql(f"PRAGMA journal_mode = {journal}")
    with holding(home) as holder, holder.appending():
        result = home.ok(max_lock=10)
    assert (result["pruned"], result["strategy"]["delete"], result["strategy"]["held"]) == (100, method, True)
    assert result["backup"] and result["proof"]["by_others"]["messages"] > 0
    assert live_messages(home) == holder.written
    assert home.sql("PRAGMA journal_mode") == [(journal,)]
    home.assert_sound()


def test_a_large_delete_beside_a_holder_is_cut_into_many_transactions(home, monkeypatch):
    home.fill(300, 100, size=8000)
    home.fill(500, 1, prefix="new", size=8000)
    batches, delete = [], rows.delete
    monkeypatch.setattr(rows, "delete", lambda *arguments: batches.append(len(arguments[2])) or delete(*arguments))
    with holding(home):
        assert home.ok("prune", older_than=90, backup=False)["pruned"] == 300
    assert len(batches) > 3 and batches[0] < 20


WAKINGS = {
    "a message": f"INSERT INTO messages(session_id, role, content, timestamp) VALUES ('tip', 'user', 'back', {NOW})",
    "an edit of the same length": "UPDATE messages SET content = upper(content) WHERE session_id = 'root'",
    "a reopening": "UPDATE sessions SET ended_at = NULL WHERE id = 'tip'",
    "a route": """INSERT INTO gateway_routing VALUES ('', 'key', '{"session_id": "tip"}', 0)""",
    "a continuation": (
        f"INSERT INTO sessions(id, source, started_at, parent_session_id) VALUES ('next', 'cli', {NOW}, 'tip')"
    ),
    "a table that refers to it": "CREATE TABLE stars AS SELECT 'root' AS session_id",
}


@pytest.mark.parametrize("staying", [0, 20])
@pytest.mark.parametrize("waking", WAKINGS)
def test_a_conversation_that_wakes_between_plan_and_apply_is_skipped_whole(home, waking, staying):
    home.add("root", 200, end_reason="compression")
    home.add("tip", 190, parent="root")
    home.add("helper", 195, parent="tip", source="subagent")
    home.add("other", 190)
    home.fill(staying, 1)
    result = watched(home, at_step("prune", lambda: home.sql(WAKINGS[waking])))
    assert (result["ids"]["pruned"], result["spared"]["changed"]) == (["other"], 3)
    assert {"root", "tip", "helper"} <= home.ids()
    home.assert_sound()


def test_a_zombie_that_wakes_is_not_closed(home):
    home.add("tip", 200, open=True)
    result = watched(home, at_step("closed", lambda: home.sql(WAKINGS["a message"])))
    assert (result["closed"], result["pruned"]) == (0, 0) and home.sql("SELECT ended_at FROM sessions") == [(None,)]


def slow_rebuild(monkeypatch, action):
    refill = writer.search._refill_inline
    monkeypatch.setattr(writer.search, "_refill_inline", lambda *arguments: (action(), refill(*arguments)))


def test_a_rebuild_that_overruns_is_rolled_back_and_done_in_batches(home, monkeypatch):
    home.fill(400, 100, size=100)
    home.fill(200, 1, prefix="new", size=100)
    slow_rebuild(monkeypatch, lambda: time.sleep(1.5))
    with holding(home):
        assert home.ok(check=True, max_lock=2)["strategy"]["delete"] == "rebuild"
        result = home.ok(max_lock=2)
    assert (result["pruned"], result["strategy"]["delete"]) == (400, "batches")
    home.assert_sound()


def test_a_long_step_on_an_idle_store_gives_way_when_a_holder_appears(home, monkeypatch):
    home.fill(400, 100, size=100)
    home.fill(200, 1, prefix="new", size=100)
    slow_rebuild(monkeypatch, lambda: time.sleep(0.8))
    assert home.ok(check=True, max_lock=1)["strategy"]["held"] is False
    arrived, find = [], holders.find
    monkeypatch.setattr(holders, "find", lambda path: find(path)._replace(known=not arrived))
    slow_rebuild(monkeypatch, lambda: arrived.append(True))
    result = home.ok(max_lock=1)
    assert (result["pruned"], result["strategy"]["delete"]) == (400, "batches")


def test_a_vacuum_that_cannot_fit_is_skipped_with_the_remedy_and_done_once_the_store_is_idle(home, monkeypatch):
    home.fill(5, 100)
    home.fill(20, 1, prefix="new")
    monkeypatch.setattr(strategy, "_VACUUM_KEPT", 1e5)
    with holding(home):
        result = home.exactly(punch_holes=False)
    assert (result["pruned"], result["strategy"]["vacuum"]) == (5, "skipped")
    assert "service_action: stop" in result["warnings"][0]
    assert home.exactly(punch_holes=False)["strategy"]["vacuum"] == "full"


def test_the_switch_to_incremental_vacuum_can_be_turned_off(home):
    home.add("a", 100)
    home.add("b", 50)
    home.ok(incremental_vacuum=False, vacuum="always")
    assert home.sql("PRAGMA auto_vacuum") == [(0,)]
    home.ok(prune_after=10, vacuum="always")
    assert home.sql("PRAGMA auto_vacuum") == [(2,)]


def test_max_duration_stops_between_steps_and_later_runs_carry_on(home):
    home.fill(60, 100, prefix="zqzqgone", size=8000)
    home.fill(100, 1, prefix="new", size=8000)
    later = home.profile("later")
    later.add("a", 100)
    with holding(home):
        first = home.ok(max_duration="0.001s")
        assert (
            first["complete"] is False
            and 0 < first["pruned"] < 60
            and first["spared"]["not_reached"] == 60 - first["pruned"]
        )
        assert later.ids() == {"a"}
        home.assert_sound()
        for _run in range(60):
            if not home.ok(max_duration="0.001s", backup=False)["changed"]:
                break
    assert len(home.ids()) == 100 and not home.holds_text("zqzqgone") and not later.ids()


def test_every_holder_is_named_even_after_one_has_stopped(home):
    with holding(home) as dashboard:
        with holding(home) as gateway:
            assert {each["pid"] for each in home.ok("facts")["holders"]} == {gateway.pid, dashboard.pid}
        assert [each["pid"] for each in home.ok("facts")["holders"]] == [dashboard.pid]
        home.add("a", 100)
        assert home.ok()["wal"]["method"] == "passive"


def test_without_proc_lsof_finds_holders_and_without_either_they_are_unknown(home, monkeypatch):
    from tests.support import needs

    needs.program("lsof")
    monkeypatch.setattr(holders, "PROC", "/nowhere")
    with holding(home) as holder:
        assert [each["pid"] for each in home.ok("facts")["holders"]] == [holder.pid]
    monkeypatch.setenv("PATH", "/nowhere")
    home.add("a", 100)
    assert home.ok("facts")["holders_known"] is False and home.ok()["strategy"]["held"] is True


def test_a_holder_that_lost_its_locks_keeps_its_wal(home):
    home.add("a", 100)
    home.add("live", 0, open=True, messages=[])
    with holding(home) as holder:
        holder.do("append(); open(path).close(); open(path + '-shm').close()")
        inode = os.stat(f"{home.path}-wal").st_ino
        home.ok("facts")
        assert home.ok()["pruned"] == 1
        assert os.stat(f"{home.path}-wal").st_ino == inode
        holder.do("append()")
        assert home.ok("facts")["messages"] == 2


def test_a_backup_of_a_delete_mode_store_gives_up_on_an_exclusive_lock(home, monkeypatch):
    home.add("live", 0, open=True)
    home.sql("PRAGMA journal_mode = delete")
    monkeypatch.setattr(writer.db, "BUSY_SECONDS", 0.1)
    with holding(home) as holder:
        holder.do("db.execute('BEGIN EXCLUSIVE'); append()")
        result = home.run("backup")
    assert result["status"] == "failed" and "locked" in result["reason"] and not home.backups()


@pytest.mark.parametrize(
    ("version", "affected"),
    [
        ("3.40.1", True),
        ("3.44.5", True),
        ("3.44.6", False),
        ("3.45.0", True),
        ("3.50.4", True),
        ("3.50.7", False),
        ("3.51.2", True),
        ("3.51.3", False),
    ],
)
def test_the_sqlite_releases_with_the_wal_reset_race_are_known(version, affected):
    assert wal.has_reset_race(tuple(map(int, version.split(".")))) is affected


def test_under_an_affected_sqlite_no_commit_can_begin_during_our_checkpoints(home, monkeypatch):
    home.add("a", 100)
    monkeypatch.setattr(wal, "has_reset_race", lambda _version: True)
    seen, checkpoint = [], writer.Writer._checkpoint
    with holding(home) as holder:
        holder.do("db.execute('PRAGMA busy_timeout = 0')")
        attempt = (
            "exec(\"try:\\n db.execute('BEGIN IMMEDIATE'); db.rollback(); "
            'written = 0\\nexcept sqlite3.OperationalError: written = 1")'
        )
        monkeypatch.setattr(
            writer.Writer, "_checkpoint", lambda *arguments: seen.append(holder.do(attempt)) or checkpoint(*arguments)
        )
        home.ok()
    assert seen and set(seen) == {"1"}


@pytest.mark.parametrize(("busy_for", "warned"), [(40, False), (10**6, True)])
def test_the_checkpoint_of_another_process_is_waited_for_and_not_called_a_read(home, monkeypatch, busy_for, warned):
    answers, checkpoint = iter(range(busy_for)), writer.Writer._checkpoint
    monkeypatch.setattr(writer.db, "BUSY_SECONDS", 0.2 if warned else 30)
    monkeypatch.setattr(
        writer.Writer,
        "_checkpoint",
        lambda *arguments: checkpoint(*arguments) if next(answers, None) is None else writer.Checkpoint(True, -1, -1),
    )
    with holding(home) as holder:
        holder.do("db.execute('CREATE TABLE filler AS SELECT randomblob(3000000)')")
        result = home.ok("vacuum")
        assert (os.path.getsize(f"{home.path}-wal") > 2**20) is warned
    assert len(result["warnings"]) == warned and not any("a read" in each for each in result["warnings"])
