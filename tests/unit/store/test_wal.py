"""WAL diagnosis and reclaim."""

import os

import pytest

from plugins.module_utils._engine.model.storage import WalState
from plugins.module_utils._engine.rules.space import urgency
from plugins.module_utils._engine.store.db import writer
from tests.support.holders import holding

MIB = 1 << 20


def grow(holder, megabytes):
    holder.do("db.execute('PRAGMA wal_autocheckpoint = 0'); db.execute('CREATE TABLE IF NOT EXISTS bulk (data)')")
    holder.do(f"db.execute('INSERT INTO bulk VALUES (zeroblob({megabytes * MIB}))')")


def test_a_large_checkpointed_wal_is_low_urgency_and_shrinks_without_truncate_beside_a_holder(home):
    with holding(home) as holder:
        grow(holder, 60)
        frames = int(holder.do("written = db.execute('PRAGMA wal_checkpoint(PASSIVE)').fetchone()[1]"))
        state = home.ok("facts")["wal"]
        assert (state["active_frames"], state["backfilled_frames"], state["consistent"]) == (frames, frames, True)
        assert state["over_50_mib"] and state["active_mib"] > 60 and state["urgency"] == "low"
        inode = os.stat(f"{home.path}-wal").st_ino
        result = home.exactly("vacuum")
        assert (result["wal"]["method"], result["wal"]["busy"], result["backup"]) == ("passive", False, None)
        assert result["wal"]["freed_bytes"] > 60 * MIB > result["wal"]["after"]["bytes"] * 100
        assert os.stat(f"{home.path}-wal").st_ino == inode


def test_facts_never_checkpoint(home):
    with holding(home) as holder:
        grow(holder, 12)
        before = home.path.stat().st_size
        assert home.ok("facts")["wal"]["backfilled_frames"] == home.ok("facts")["wal"]["backfilled_frames"] == 0
        assert home.path.stat().st_size == before


def test_a_checkpoint_behind_a_long_read_is_not_success_and_growth_is_urgent(home, monkeypatch):
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0)
    with holding(home) as reader, holding(home) as holder:
        reader.do("db.execute('BEGIN'); db.execute('SELECT count(*) FROM messages').fetchall()")
        grow(holder, 12)
        assert home.ok("facts")["wal"]["urgency"] == "medium"
        result = home.ok("vacuum")
        assert result["wal"]["busy"] and result["wal"]["freed_bytes"] == 0 and not result["changed"]
        assert f"pid {reader.pid}" in result["warnings"][0]
        grow(holder, 1)
        state = home.ok("facts")["wal"]
        assert state["urgency"] == "high" and "have grown" in state["reason"]


def test_a_vacuum_behind_a_reader_reports_logical_and_disk_sizes_apart_and_never_a_negative_gain(home, monkeypatch):
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0)
    home.fill(100, 100, size=8000)
    with holding(home) as reader:
        reader.do("db.execute('BEGIN'); db.execute('SELECT count(*) FROM messages').fetchall()")
        result, facts = home.ok(), home.ok("facts")
    assert result["wal"]["busy"] and result["freed_bytes"] == 0 and result["bytes_after"] > result["bytes_before"]
    assert facts["logical_bytes"] < facts["bytes"] / 10


def test_the_wal_of_a_dead_writer_is_truncated_with_its_commits_kept(home):
    with holding(home) as holder:
        grow(holder, 12)
    result = home.exactly("vacuum")
    assert (result["wal"]["method"], result["wal"]["after"]["bytes"]) == ("truncate", 0)
    assert result["wal"]["frames_checkpointed"] == result["wal"]["before"]["active_frames"]
    assert home.sql("SELECT length(data) FROM bulk") == [(12 * MIB,)]


def test_a_wal_index_that_disagrees_with_itself_is_reported(home):
    with holding(home) as holder:
        grow(holder, 1)
    with open(f"{home.path}-shm", "r+b") as index:
        index.seek(16)
        index.write(b"\xff")
    state = home.ok("facts")["wal"]
    assert (state["consistent"], state["active_frames"], state["urgency"]) == (False, None, "medium")


@pytest.mark.parametrize(
    ("size", "pending", "before", "free", "errors", "level"),
    [
        (5, 5, None, 999, [], "none"),
        (500, 1, 1, 999, [], "low"),
        (20, 20, None, 999, [], "medium"),
        (20, 15, 18, 999, [], "high"),
        (60, 60, None, 999, [], "high"),
        (500, 1, 1, 100, [], "high"),
        (1, 0, 0, 999, ["broken"], "high"),
    ],
)
def test_urgency_follows_active_frames_not_size(size, pending, before, free, errors, level):
    state = WalState(size * MIB, frames=size, backfilled=size - pending, page_size=MIB)
    assert urgency.judge(state, before and before * MIB, free * MIB, errors)[0] == level
