"""Backups are verified, rotate within their limits, and never touch anybody else's files."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from tests.support.homes import DAY, NOW, Home, run


def test_a_backup_holds_the_rows_and_is_not_repeated_for_an_unchanged_store(any_home):
    any_home.fill(3, 1)
    result = any_home.exactly("backup")
    with closing(sqlite3.connect(f"file:{result['backup']}?immutable=1", uri=True)) as copy:
        assert copy.execute("SELECT count(*) FROM messages").fetchone() == (6,)
    any_home.add("more", 1)
    assert any_home.ok("backup")["backup"] and len(any_home.backups()) == 2


def test_backup_size_is_estimated_first_and_compression_is_optional(home):
    home.fill(30, 1, source="cron", system_prompt="the same prompt " * 17000)
    assert home.ok("backup", check=True, backup_index=True)["backup_bytes"] == home.path.stat().st_size
    result = home.exactly("backup", compress=True, backup_index=True)
    assert result["backup_bytes"] < home.path.stat().st_size / 10
    assert len(gzip.decompress(home.backups()[0].read_bytes())) == home.path.stat().st_size


def test_a_backup_past_its_deadline_leaves_nothing_and_stops_the_run(home):
    home.fill(5, 100)
    result = home.run(backup_timeout="0.000001s")
    assert result["status"] == "failed" and "backup_timeout" in result["reason"]
    assert not list((home.folder / "backups").iterdir()) and len(home.ids()) == 5


@pytest.mark.slow
@pytest.mark.slow
def test_a_year_of_nightly_runs_keeps_backups_within_their_count_and_leaves_others_alone(tmp_path):
    own, shared = Home(tmp_path / "one"), tmp_path / "shared"
    neighbour, profile = Home(tmp_path / "two"), own.profile("work")
    foreign = [
        own.write(f"backups/{name}", "theirs")
        for name in ("pre-update-20250101.zip", "state.db.bak", "hermes-sessions-notes.db")
    ]
    for other in (neighbour, profile):
        other.ok("backup", backup_dir=str(shared), now=NOW - 400 * DAY)
    others = set(shared.rglob("*.db"))
    for night in range(365):
        own.add(f"night{night}", 365 - night + 8, source="cron")
        place = {"backup_dir": str(shared)} if night % 2 else {}
        assert own.ok(now=NOW - (365 - night) * DAY, profiles="default", **place)["backup"]
        assert len(own.backups()) - 1 <= 3 and len(set(shared.rglob("*.db")) - others) <= 3
    assert len(others) == 2 and all(path.exists() for path in (*foreign, *others))
    assert len(list(shared.rglob("*.db.json"))) == len(list(shared.rglob("*.db"))) == 3  # the count is for both folders


def test_backups_rotate_by_age_and_size_but_the_newest_stays(home):
    for age in (50, 40, 35):
        home.add(f"s{age}", 1)
        newest = home.ok("backup", now=NOW - age * DAY, backup_keep="never")["backup"]
    assert len(home.exactly(backup_keep=45)["backups_removed"]) == 1
    assert len(home.exactly(backup_keep="never", backup_max_size="1kB")["backups_removed"]) == 1
    assert not home.exactly(backup_keep=1)["changed"]
    assert [str(path) for path in home.backups()] == [newest]


def test_a_damaged_store_neither_piles_up_copies_nor_costs_the_last_good_backup(home):
    home.fill(50, 100)
    good = home.ok("backup", now=NOW - 99 * DAY)["backup"]
    home.write("state.db.malformed-backup-1", "x" * 5000)
    assert home.ok("facts", gather_subset="storage")["storage"]["repair_copy_bytes"] == 5000
    damage_a_leaf(home)
    assert home.sql("SELECT count(*) FROM messages") == [(100,)]
    for _attempt in range(3):
        assert run("maintain", [home], backup_count=1)["failed"]
    assert sorted(str(path) for path in (home.folder / "backups").iterdir()) == [good, good + ".json"]


def test_damage_that_row_counts_miss_stops_a_run_even_without_a_backup(home):
    home.fill(50, 1)
    home.add("going", 100)
    damage_a_leaf(home)
    before = home.path.read_bytes()
    assert home.run(backup=False)["status"] == "failed"
    assert home.path.read_bytes() == before
    assert home.ok("facts", gather_subset="integrity")["integrity"]["table_faults"]


def damage_a_leaf(home):
    """Damage a page of the word index's own copy of the text, which no plan reads."""
    data = bytearray(home.path.read_bytes())
    at = data.index(b"markerold00025 question  ") // 4096 * 4096
    data[at + 1 : at + 12] = b"\xff" * 11
    home.path.write_bytes(data)


def test_a_recent_backup_serves_unless_it_lacks_rows_that_get_no_archive(home):
    home.add("a", 100)
    home.add("b", 0.5)
    first = home.ok("backup", now=NOW - DAY)["backup"]
    home.add("c", 1)
    result = home.exactly(backup_reuse="7d")
    assert (result["backup"], result["backup_reused"], result["pruned"]) == (None, first, 1)
    assert home.exactly(backup_reuse="7d", prune_after="6h", archive=False)["backup"]
