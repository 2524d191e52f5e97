"""On a real disk that is nearly full."""

import pytest

from tests.support import disks
from tests.support.homes import Home

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(tmp_path):
    with disks.small_disk(tmp_path / "disk", 200) as path:
        yield path


def crowded(disk, going, staying, incremental=False, percent=5):
    home = Home(disk / "home")
    if incremental:
        connection = home.connect()
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        connection.close()
    for part in range(0, going, 10):  # in parts, to keep the WAL small
        home.fill(10, 100, prefix=f"old{part}-", size=20000)
    home.fill(staying, 1, prefix="new", size=20000)
    disks.fill(disk, leave=200 * 2**20 * percent // 100)
    return home, disks.free(disk)


def test_too_little_room_says_what_is_missing_and_what_to_set_before_writing(disk):
    home, _free = crowded(disk, 500, 10)
    for check in (True, False):
        result = home.run(check=check)
        assert (
            result["status"] == "skipped"
            and "MB of free space is missing" in result["reason"]
            and "backup_dir" in result["reason"]
        )
    assert len(home.ids()) == 510 and not home.backups()


def test_with_everything_elsewhere_a_full_disk_ends_with_more_room(disk, tmp_path):
    home, free = crowded(disk, 500, 10)
    result = home.exactly(**{name: str(tmp_path / name) for name in ("backup_dir", "archive_dir", "temp_dir")})
    assert result["pruned"] == 500 and disks.free(disk) > 5 * free
    home.assert_sound()


def test_a_prune_works_with_no_room_for_a_backup(disk):
    home, free = crowded(disk, 300, 5)
    assert home.exactly(backup=False)["pruned"] == 300 and disks.free(disk) > 4 * free


def test_archives_larger_than_the_free_space_are_written_in_slices(disk):
    home, free = crowded(disk, 1000, 20, incremental=True, percent=4)
    before = home.rows()
    result = home.exactly(backup=False)
    assert result["archive_bytes"] > free and len(result["archives"]) > 5
    assert result["pruned"] == 1000 and disks.free(disk) > 5 * free
    (disk / "ballast").unlink()
    home.assert_sound()
    home.ok("restore", ids="old0-00000,old320-00009")
    assert set(home.rows()["messages"]) < set(before["messages"]) and len(home.ids()) == 22


def test_a_vacuum_without_room_for_its_wal_is_skipped_with_the_shortfall(disk):
    home, _free = crowded(disk, 20, 150)
    result = home.exactly(backup=False, punch_holes=False)
    assert (result["pruned"], result["strategy"]["vacuum"]) == (20, "skipped") and "of free space is missing" in result[
        "warnings"
    ][0]


def test_with_no_room_for_a_vacuum_holes_give_the_space_back(disk):
    home, _free = crowded(disk, 20, 60)
    disks.fill(disk, leave=7 * 2**20)
    free = disks.free(disk)
    result = home.exactly(backup=False)
    assert (result["pruned"], result["strategy"]["vacuum"], result["warnings"]) == (20, "punch", [])
    assert disks.free(disk) - free > 0.15 * result["bytes_before"]
