"""What a run says that it freed, against what `df` says."""

import subprocess

import pytest

from plugins.module_utils._engine.rules.space import strategy
from plugins.module_utils._engine.store.system import holders, mounts, reserve
from tests.support import disks
from tests.support.holders import holding
from tests.support.homes import Home

MB = 1_000_000


@pytest.fixture(params=["ext4", "btrfs"])
def kind(request):
    return request.param


@pytest.fixture
def disk(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(mounts, "_devices", {})  # the numbers of an earlier test's subvolumes are used again
    with disks.formatted(tmp_path / "disk", kind, 600) as path:
        yield path


def used(disk):
    subprocess.run(["sync", "--file-system", disk], check=True)
    return int(subprocess.check_output(["df", "-B1", "--output=used", disk]).split()[1])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("original"))
    home.add("live", 0, open=True)
    for part in range(5):
        home.fill(60, 100, prefix=f"old{part}-", size=20000)
        home.fill(20, 1, prefix=f"new{part}-", size=20000)
    return home


def copied(original, folder):
    """A fresh copy lies in few large extents, of which Btrfs frees none that is partly in use."""
    home = Home(folder)
    home.path.write_bytes(original.path.read_bytes())
    return home


def assert_df_agrees(home, disk, **options):
    before = used(disk)
    result = home.ok(**options)
    change = used(disk) - before
    written = result["backup_bytes"] + result["archive_bytes"]
    assert result["pruned"] == 300
    assert result["net_bytes"] == pytest.approx(change, abs=2.2 * MB), result["summary"]
    assert result["freed_bytes"] == pytest.approx(max(0, written - change), abs=2.2 * MB), result["summary"]
    home.assert_sound()
    return result


@pytest.mark.parametrize("backup", [True, False])
def test_a_full_vacuum(original, disk, backup):
    result = assert_df_agrees(copied(original, disk / "home"), disk, backup=backup)
    assert result["strategy"]["vacuum"] == "full" and result["freed_bytes"] > 20 * MB and not result["warnings"]


@pytest.fixture
def no_vacuum_fits_beside_a_holder(monkeypatch):
    monkeypatch.setattr(strategy, "_VACUUM_KEPT", 1e6)


def test_holes_are_punched_only_where_the_disk_gets_them(original, disk, kind, no_vacuum_fits_beside_a_holder):
    home = copied(original, disk / "home")
    with holding(home):
        result = assert_df_agrees(home, disk, backup=False)
    if kind == "ext4":
        assert result["strategy"]["vacuum"] == "punch" and result["freed_bytes"] > 20 * MB
    else:
        assert result["strategy"]["vacuum"] == "skipped" and result["warnings"]


def test_an_incremental_vacuum(original, disk, kind, tmp_path, no_vacuum_fits_beside_a_holder):
    incremental = copied(original, tmp_path / "incremental")
    connection = incremental.connect()
    connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    connection.close()
    home = copied(incremental, disk / "home")
    with holding(home):
        result = assert_df_agrees(home, disk, backup=False)
    assert result["strategy"]["vacuum"] == "incremental"
    if kind == "ext4":
        assert result["freed_bytes"] > 20 * MB and not result["warnings"]
    else:
        assert "btrfs filesystem defragment" in str(result["warnings"])
        before = used(disk)
        subprocess.run(["btrfs", "filesystem", "defragment", "-f", home.path], check=True)
        assert before - used(disk) > 20 * MB


def subvolume(*arguments):
    subprocess.run(["btrfs", "-q", "subvolume", *arguments], check=True)


@pytest.mark.parametrize("kind", ["btrfs"])
def test_what_a_snapshot_keeps_is_not_called_freed(original, disk):
    subvolume("create", disk / "agent")
    home = copied(original, disk / "agent/home")
    subvolume("snapshot", disk / "agent", disk / "yesterday")
    result = assert_df_agrees(home, disk, backup=False)
    assert result["freed_bytes"] == 0 and "snapshots" in str(result["warnings"])


@pytest.mark.parametrize("kind", ["btrfs"])
def test_a_backup_on_another_subvolume_counts_on_the_same_disk(original, disk):
    for name in ("agent", "backups"):
        subvolume("create", disk / name)
    home = copied(original, disk / "agent/home")
    assert assert_df_agrees(home, disk, backup_dir=str(disk / "backups"))["backup_bytes"] > 5 * MB


@pytest.mark.parametrize("kind", ["btrfs"])
def test_a_holder_on_a_subvolume_is_known_by_its_lock(disk, monkeypatch):
    subvolume("create", disk / "agent")
    home = Home(disk / "agent/home")
    monkeypatch.setattr(holders, "_inspect", lambda *_process: (False, False))  # as for another account's process
    with holding(home) as holder:
        assert [each.pid for each in holders.find(str(home.path)).processes] == [holder.pid]


def crowded(original, disk):
    home = copied(original, disk / "home")
    used(disk)
    subprocess.run(["fallocate", "-l", str(disks.free(disk) - 25 * MB), disk / "ballast"], check=True)
    return home


@pytest.mark.parametrize("kind", ["ext4"])
def test_a_nearly_full_disk_ends_with_more_room(original, disk):
    assert assert_df_agrees(crowded(original, disk), disk, backup=False)["freed_bytes"] > 20 * MB


@pytest.mark.parametrize("kind", ["btrfs"])
def test_where_a_delete_takes_room_a_short_disk_stops_the_run_in_good_order(original, disk):
    home = crowded(original, disk)
    result = home.run(backup=False)
    used(disk)
    assert result["status"] == "skipped" and "of free space is missing" in result["reason"]
    assert result["freed_bytes"] == 0 and disks.free(disk) > reserve.BYTES // 2
    (disk / "ballast").unlink()
    used(disk)
    home.ok(backup=False)
    assert len(home.ids()) == 101
    home.assert_sound()
