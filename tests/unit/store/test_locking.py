"""Long locks: Hermes's are waited for, and ours end in time."""

from contextlib import closing

import pytest

from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.store.db import connection, wal, writer
from tests.support.holders import holding
from tests.support.interrupting import at_step, watched

PATIENCE = 2.0
# One transaction that keeps spilling pages, as Hermes's merge of a large search index does.
LONG_WRITE = """
db.executescript('PRAGMA cache_size = 5; CREATE TABLE IF NOT EXISTS bulk (data); BEGIN IMMEDIATE')
print('locked', flush=True)
until = time.monotonic() + {seconds}
while time.monotonic() < until:
    db.execute('INSERT INTO bulk VALUES (zeroblob(40000))')
    time.sleep(0.02)
db.execute('ROLLBACK')
"""


@pytest.fixture
def hermes(home, monkeypatch):
    home.add("old", 100)
    home.add("live", 0, open=True)
    monkeypatch.setattr(connection, "BUSY_SECONDS", PATIENCE)
    with holding(home) as holder:
        yield holder


def long_write(holder, seconds):
    return lambda: holder.do(f"exec({LONG_WRITE.format(seconds=seconds)!r})")


@pytest.mark.parametrize("step", ["prune", "vacuum", "wal"])
def test_a_long_write_is_waited_for(home, hermes, step):
    home.fill(20, 100, size=8000)
    result = watched(home, at_step(step, long_write(hermes, 2.2 * PATIENCE)), max_lock="4s")
    assert (result["status"], result["warnings"], home.ids()) == ("ok", [], {"live"})
    assert result["strategy"]["vacuum"] == "full" and result["freed_bytes"] > 0


def test_max_duration_ends_the_wait(home, hermes):
    result = watched(home, at_step("prune", long_write(hermes, 600)), max_duration="1s")
    assert result["status"] == "failed" and "locked" in result["reason"] and "old" in home.ids()


def test_a_lock_under_which_nothing_happens_is_not_waited_for(home, hermes):
    result = watched(home, at_step("prune", lambda: hermes.do("db.execute('BEGIN IMMEDIATE')")))
    assert result["status"] == "failed" and "keeps the store locked" in result["reason"] and "old" in home.ids()


def test_hermes_writes_during_a_long_checkpoint_and_the_file_then_does_not_count_as_settled(
    home, hermes, tmp_path, monkeypatch
):
    checkpoint = writer.Writer._checkpoint

    def lasting_until_hermes_has_written(*arguments):
        progress = checkpoint(*arguments)
        assert hermes.do("append()"), "Hermes gave up on its message"
        return progress

    monkeypatch.setattr(wal, "has_reset_race", lambda _version: True)
    with closing(writer.Writer(Store(str(home), "default"), 1.0, str(tmp_path), punching=True)) as ours:
        with ours.settled() as descriptor:
            assert descriptor is not None
        monkeypatch.setattr(writer.Writer, "_checkpoint", lasting_until_hermes_has_written)
        with ours.settled() as descriptor:
            assert descriptor is None
    assert home.sql("SELECT count(*) FROM messages WHERE content = 'live'") == [(2,)]
