"""Giving free pages back by punching holes."""

import itertools
import shutil
import struct
import subprocess

import pytest

from plugins.module_utils._engine.rules.space import strategy
from plugins.module_utils._engine.runtime.writing import punching
from plugins.module_utils._engine.store.db import writer
from plugins.module_utils._engine.store.system import holes
from tests.support import needs
from tests.support.holders import holding
from tests.support.homes import Home
from tests.support.interrupting import at_step, at_write, die, in_child, watched
from tools import hermes_envs


@pytest.fixture(autouse=True)
def no_vacuum_fits_beside_a_holder(monkeypatch):
    monkeypatch.setattr(writer, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(strategy, "_VACUUM_KEPT", 1e6)


def taken(home):
    return home.path.stat().st_blocks * 512


def bloated(home, journal="wal"):
    """More free pages than one trunk page lists, among pages in use."""
    home.add("live", 0, open=True, messages=["the lighthouse"])
    home.sql("CREATE TABLE filler AS SELECT randomblob(3000000) AS cell")
    home.fill(5, 1, prefix="new")
    home.sql("INSERT INTO filler VALUES (randomblob(3000000))")
    home.fill(5, 1, prefix="newer")
    home.sql("DROP TABLE filler")
    home.sql(f"PRAGMA journal_mode = {journal}")
    return home


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.parametrize("schema", hermes_envs.RELEASES)
def test_the_disk_gets_the_pages_every_row_stays_and_hermes_works(tmp_path, schema, journal):
    home = bloated(Home(tmp_path / "home", schema), journal)
    rows, length = home.rows(), home.path.stat().st_size
    with holding(home):
        preview = home.ok("vacuum", check=True)
        result = home.exactly("vacuum")
    assert preview["strategy"]["vacuum"] == result["strategy"]["vacuum"] == "punch" and not result["warnings"]
    assert home.path.stat().st_size == length and taken(home) < length - 5_800_000
    assert preview["bytes_after"] == pytest.approx(result["bytes_after"], abs=100_000)
    assert home.ok("facts")["database_bytes"] == taken(home)
    assert home.rows() == rows and not home.ok()["changed"]
    home.assert_sound()
    home.assert_hermes_works("live", "lighthouse")


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_writer_that_takes_free_pages_between_batches_loses_nothing(home, journal, monkeypatch):
    bloated(home, journal)
    monkeypatch.setattr(punching, "BATCH_SECONDS", 0)
    rest = writer.Writer.rest
    with holding(home) as holder:
        monkeypatch.setattr(writer.Writer, "rest", lambda self: (holder.do("append('ab ' * 100000)"), rest(self)))
        assert home.ok("vacuum", backup=False)["strategy"]["vacuum"] == "punch"
        written = int(holder.do("pass"))
    assert written > 1
    assert home.sql("SELECT count(*) FROM messages WHERE content = ?", "ab " * 100000) == [(written,)]
    home.assert_sound()


def test_nothing_is_punched_under_a_reader_of_an_older_snapshot(home):
    home.sql("CREATE TABLE filler AS SELECT randomblob(3000000) AS cell")
    with holding(home) as reader:
        reader.do("db.execute('BEGIN'); seen = db.execute('SELECT cell FROM filler').fetchall()")
        home.sql("DROP TABLE filler")
        before = taken(home)
        result = home.ok("vacuum")
        assert result["complete"] is False and "a read is open" in result["warnings"][0] and taken(home) == before
        reader.do("db.execute('PRAGMA shrink_memory')")
        assert reader.do("written = db.execute('SELECT cell FROM filler').fetchall() == seen") == "True"
        reader.do("db.execute('COMMIT')")
        assert home.exactly("vacuum")["strategy"]["vacuum"] == "punch"
    assert taken(home) < before - 2_900_000


def test_the_write_lock_is_held_at_every_punch(home, monkeypatch):
    bloated(home)
    seen, has_data = [], holes.has_data
    attempt = (
        "exec(\"try:\\n db.execute('BEGIN IMMEDIATE'); db.rollback(); "
        'written = 0\\nexcept sqlite3.OperationalError: written = 1")'
    )
    with holding(home) as holder:
        holder.do("db.execute('PRAGMA busy_timeout = 0')")
        monkeypatch.setattr(holes, "has_data", lambda *span: seen.append(holder.do(attempt)) or has_data(*span))
        home.ok("vacuum")
    assert set(seen) == {"1"}


def name_as_free(home, number):
    """Make the first leaf of the freelist name that page."""
    ((size,),) = home.sql("PRAGMA page_size")
    subprocess.run(  # another process, since closing the file here would drop the engine's locks
        ["dd", f"of={home.path}", "bs=1", f"seek={(home.trunk - 1) * size + 8}", "conv=notrunc", "status=none"],
        input=struct.pack(">I", number),
        check=True,
    )


@pytest.mark.parametrize("backup", [True, False])
def test_a_freelist_that_names_a_page_in_use_is_never_punched(home, backup):
    bloated(home)
    (home.trunk,) = struct.unpack_from(">I", home.path.read_bytes(), 32)
    name_as_free(home, home.sql("SELECT rootpage FROM sqlite_master WHERE name = 'sessions'")[0][0])
    content, before = home.path.read_bytes(), taken(home)
    with holding(home):
        result = home.run("vacuum", backup=backup)
    assert result["status"] == "failed" and "corrupt" in result["reason"]
    assert (home.path.read_bytes(), taken(home)) == (content, before)


def test_a_freelist_that_breaks_after_the_check_is_not_punched_either(home):
    bloated(home)
    (home.trunk,) = struct.unpack_from(">I", home.path.read_bytes(), 32)
    before = taken(home)
    with holding(home):
        result = watched(home, at_step("vacuum", lambda: name_as_free(home, home.trunk)), "vacuum")
    assert result["status"] == "failed" and "free pages" in result["reason"] and taken(home) == before


@pytest.mark.slow
@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_kill_before_any_write_or_between_punches_loses_nothing(tmp_path, journal, monkeypatch):
    pristine = bloated(Home(tmp_path / "pristine"), journal)
    rows = pristine.rows()
    monkeypatch.setattr(punching, "BATCH_SECONDS", 0)  # each punch is then a batch, with its own lock and syncs
    home = Home(tmp_path / "home")
    for number in itertools.count(1):
        shutil.rmtree(home.folder)
        shutil.copytree(pristine.folder, home.folder)
        with holding(home):
            killed = in_child(
                lambda number=number: at_write(number, die, lambda: home.ok("vacuum", backup=False), {"begin", "fsync"})
            )
            assert home.rows() == rows
            home.ok("vacuum", backup=False)
        home.assert_sound()
        assert home.rows() == rows and taken(home) < 1_500_000
        if not killed:
            break
    assert number > 10


def test_the_off_switch_and_the_advice(home):
    bloated(home)
    with holding(home):
        result = home.ok("vacuum", punch_holes=False)
    assert not result["changed"] and taken(home) > 6_000_000
    assert "service_action: stop" in result["warnings"][0] and "raise" not in result["warnings"][0]


def test_a_file_system_that_cannot_punch_is_recognised(tmp_path):
    needs.mount_namespace()
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "ramfs", "none", disk], check=True)
    try:
        assert not holes.possible_beside(str(disk / "state.db")) and holes.possible_beside(str(tmp_path / "state.db"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("foreseen", [True, False])
def test_where_punching_is_not_supported_the_run_says_so(home, monkeypatch, foreseen):
    def refuse(*_span):
        raise holes.Unsupported

    bloated(home)
    monkeypatch.setattr(holes, "punch", refuse)
    if not foreseen:
        monkeypatch.setattr(holes, "possible_beside", lambda _path: True)
    with holding(home):
        (warning,) = home.ok("vacuum")["warnings"]
    assert "cannot punch holes" in warning and "service_action: stop" in warning
    assert home.ok("vacuum", vacuum="always")["strategy"]["vacuum"] == "full" and taken(home) < 1_000_000


def test_holes_are_not_the_rewrite_that_an_erase_needs(home):
    bloated(home).add("secret", 5, messages=["zqzqgone"])
    with holding(home):
        assert "may remain" in home.run("erase", match={"ids": "secret"})["reason"]
        assert home.ok()["strategy"]["vacuum"] == "punch"
        assert "may remain" in home.run("erase", match={"ids": "secret"})["reason"]
    assert home.ok("erase", match={"ids": "secret"})["strategy"]["vacuum"] == "full"
    assert not home.holds_text("zqzqgone")
