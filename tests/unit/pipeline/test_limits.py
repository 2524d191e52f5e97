"""The writer keeps the disk's reserve and max_lock, whatever a step forecasts or forgets."""

import base64
import os
import random
import re
import threading
from contextlib import closing, contextmanager

import pytest

from plugins.module_utils._engine.model.errors import NoRoom, Overrun
from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.rules.space import strategy
from plugins.module_utils._engine.steps.restore import insert, recount
from plugins.module_utils._engine.store.db import long_texts, write_limits, writer
from plugins.module_utils._engine.store.system import files, reserve
from plugins.module_utils._engine.store.tables import insertion
from tests.support import disks
from tests.support.holders import holding
from tests.support.homes import Home, noise

MB = 10**6
NOTES = 300_000  # that may come out of the reserve


@pytest.fixture
def disk(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0.01)
    with disks.small_disk(tmp_path / "disk", 150) as path:
        yield path


@contextmanager
def never_below(disk, floor):
    seen, done = [disks.free(disk)], threading.Event()

    def look():
        while not done.wait(0.001):
            seen.append(disks.free(disk))

    thread = threading.Thread(target=look)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert min(*seen, disks.free(disk)) >= floor - NOTES


def opened(home, tmp_path, max_lock=5):
    return closing(writer.Writer(Store(str(home), "default"), max_lock, str(tmp_path)))


def no_forecast(monkeypatch):
    monkeypatch.setattr(strategy, "_shortage", lambda *_arguments: None)


def free_what_it_asks(disk, text):
    number, unit = re.search(r"Free ([\d.]+)([kM])B", text).groups()
    os.truncate(disk / "ballast", (disk / "ballast").stat().st_size - int(float(number) * {"k": 1e3, "M": 1e6}[unit]))


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.parametrize("rows", [1, 3000])
def test_a_step_that_forgets_the_reserve_cannot_pass_it(disk, tmp_path, journal, rows):
    home = Home(disk / "home")
    home.sql(f"PRAGMA journal_mode = {journal}")
    disks.fill(disk, leave=14 * MB)
    with never_below(disk, reserve.BYTES), opened(home, tmp_path) as ours:
        with pytest.raises(NoRoom), ours.transaction() as connection:
            connection.execute("CREATE TABLE bulk (data)")
            connection.executemany("INSERT INTO bulk VALUES (zeroblob(?))", [(30 * MB // rows,)] * rows)
        with ours.transaction() as connection:
            connection.execute("CREATE TABLE bulk AS SELECT zeroblob(500000)")
    assert disks.free(disk) > 13 * MB and home.sql("SELECT count(*) FROM bulk") == [(1,)]


def test_a_file_stops_at_the_reserve_and_leaves_nothing(disk):
    disks.fill(disk, leave=12 * MB)
    with never_below(disk, reserve.BYTES), pytest.raises(NoRoom), files.writing(str(disk / "copy")) as output:
        output.writelines(bytes(50_000) for _piece in range(400))
    assert os.listdir(disk) == ["ballast"]


@pytest.mark.slow
@pytest.mark.parametrize("forecast", [True, False])
def test_a_vacuum_counts_the_holes_that_its_checkpoint_fills(disk, tmp_path, monkeypatch, forecast):
    home = Home(disk / "home")
    home.sql("CREATE TABLE gone AS SELECT randomblob(20000000)")
    home.sql("CREATE TABLE kept AS SELECT randomblob(22000000)")
    home.sql("DROP TABLE gone")
    home.add("live", 0, open=True, messages=[])
    options = {"backup": False, "temp_dir": str(tmp_path / "temp")}
    disks.fill(disk, leave=16 * MB)
    assert home.ok("vacuum", **options)["strategy"]["vacuum"] == "punch" and 35 * MB < disks.free(disk) < 37 * MB
    if not forecast:
        no_forecast(monkeypatch)
    with holding(home) as holder, never_below(disk, reserve.BYTES):
        result = home.ok("vacuum", vacuum="always", **options)
        assert holder.do("append()") == "1"
    assert result["strategy"]["vacuum"] == "skipped" and "Free " in result["warnings"][0]
    free_what_it_asks(disk, result["warnings"][0])
    disks.fill(disk, leave=disks.free(disk))
    os.truncate(disk / "ballast", (disk / "ballast").stat().st_size - MB)  # sizes are rounded
    assert home.ok("vacuum", vacuum="always", **options)["strategy"]["vacuum"] == "full"


@pytest.mark.slow
@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_an_undo_that_needs_more_than_forecast_stops_and_says_what_is_left(disk, monkeypatch, journal):
    home = Home(disk / "home")
    home.fill(150, 100, size=20000)
    home.sql(f"PRAGMA journal_mode = {journal}")
    before = home.rows()
    home.ok(backup=False)
    monkeypatch.setitem(recount._STORED_PER_BYTE, "inline", 1)
    disks.fill(disk, leave=reserve.BYTES + 8 * MB)
    with never_below(disk, reserve.BYTES):
        result = home.run("restore", run="last")
    assert (result["status"], result["complete"]) == ("skipped", False) and 0 < result["restored"] == len(home.ids())
    assert f" {150 - result['restored']} sessions to be restored" in result["reason"]
    free_what_it_asks(disk, result["reason"])
    home.ok("restore", run="last")
    assert home.rows() == before


@pytest.mark.slow
@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(("free", "incremental"), [(1.5, False), (1.5, True), (6, False), (9, True)])
def test_a_disk_that_is_below_the_reserve_is_still_freed(disk, tmp_path, free, incremental, held):
    home = Home(disk / "home")
    if incremental:
        with closing(home.connect()) as connection:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    for part in range(10):
        home.fill(10, 100, prefix=f"old{part}-", size=20000)
    home.fill(10, 1, prefix="new", size=20000)
    disks.fill(disk, leave=int(free * MB))
    options = {name: str(tmp_path / name) for name in ("backup_dir", "archive_dir")}
    with holding(home) if held else closing(home.connect()), never_below(disk, free * MB / 2):
        result = home.ok(temp_dir=str(disk / "temp"), **options)
    assert result["pruned"] == 100 and disks.free(disk) > (free + 8) * MB
    home.assert_sound()


def test_a_command_that_frees_nothing_does_not_touch_the_reserve(disk):
    home = Home(disk / "home")
    home.fill(20, 100, size=20000)
    disks.fill(disk, leave=reserve.BYTES + 50_000)
    for command, options in (("backup", {}), ("export", {}), ("archive", {"older_than": 1, "action": "copy"})):
        with never_below(disk, reserve.BYTES):
            result = home.run(command, **options)
        assert result["status"] == "skipped" and re.search(r"Free \d", result["reason"]), command


def test_one_long_message_is_refused_beside_hermes_with_the_window_that_allows_it(home, monkeypatch):
    home.add("long", 100, messages=["word " * 500_000])
    home.add("short", 100)
    home.ok()
    with holding(home):
        preview = home.run("restore", check=True, run="last", max_lock=0.5)
        monkeypatch.setattr(insert, "within_max_lock", lambda *arguments: arguments[-1])  # a forecast that misses it
        result = home.run("restore", run="last", max_lock=0.5)
    for each in (preview, result):
        assert (each["status"], each["ids"]["restored"]) == ("failed", ["short"])
        assert "maintenance window of at least" in each["reason"] and "long" in each["reason"]
    assert home.ids() == {"short"} and not home.ok("facts")["unfinished"]
    assert home.ok("restore", run="last", max_lock=0.5)["ids"]["restored"] == ["long"]


@pytest.mark.parametrize("change", ["DELETE FROM messages", "UPDATE messages SET content = 'x'"])
def test_no_caller_can_begin_a_text_that_is_too_long(home, tmp_path, change):
    home.add("long", 100, messages=["word " * 500_000])
    with (
        holding(home),
        opened(home, tmp_path, 0.5) as ours,
        pytest.raises(Overrun) as refusal,
        ours.transaction() as connection,
    ):
        connection.execute(change)
    assert refusal.value.seconds > 0.5 and home.sql("SELECT length(content) FROM messages") == [(2_500_000,)]


def test_a_text_is_timed_by_a_sample_of_itself_only_where_it_may_not_fit():
    text = base64.b64encode(random.Random(1).randbytes(600_000))
    assert long_texts.seconds(text, True, enough=60) == len(text) / long_texts.SLOWEST
    assert long_texts.seconds(text, True) >= len(text) / long_texts.FASTEST


def test_a_restore_goes_on_after_an_insert_was_interrupted(home, monkeypatch):
    """An interrupted FTS5 insert can keep its read snapshot, which is stale once Hermes has written."""
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0)
    home.add("live", 0, open=True, messages=[])
    home.add("large", 100, messages=[noise(str(number), 490_000) for number in range(4)])
    home.ok(backup=False, vacuum="never")
    state = {"inserts": 0, "looks": 0}
    real_insert, real_rest = insertion.insert_messages, writer.Writer.rest

    def counted(*arguments, **options):
        state.update(inserts=state["inserts"] + 1, looks=0)
        real_insert(*arguments, **options)

    def left(_clock, share):
        state["looks"] += share < 1
        return -1 if state["inserts"] % 2 and state["looks"] > state["inserts"] // 2 else 5

    with holding(home) as holder:
        monkeypatch.setattr(insertion, "insert_messages", counted)
        monkeypatch.setattr(write_limits.LockClock, "left", left)
        monkeypatch.setattr(
            writer.Writer, "rest", lambda self: (state.update(looks=-9), holder.do("append()"), real_rest(self))
        )
        assert home.ok("restore", run="last")["ids"]["restored"] == ["large"]
    assert state["inserts"] > 4 and home.sql("SELECT count(*) FROM messages WHERE session_id = 'large'") == [(4,)]
    home.assert_sound()
