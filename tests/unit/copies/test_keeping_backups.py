"""No good backup goes by accident, and the right one comes back."""

import os
import shutil
import time
from pathlib import Path
from unittest import mock

import pytest

from plugins.module_utils._engine.host import launch
from plugins.module_utils._engine.steps.restore import database
from plugins.module_utils._engine.store.system import hazards
from tests.support.damage import overwrite, pages_of
from tests.support.happenings import back_up_daily, delete_in_hermes, opened, said, told
from tests.support.homes import DAY, NOW, Home
from tests.support.interrupting import at_step, die, in_child, watched


def wiped_after_a_backup(home):
    names = home.fill(30, 1, size=100)
    backup = home.ok("backup")["backup"]
    delete_in_hermes(home, *names)
    return names, backup


@pytest.mark.parametrize(
    ("command", "options"), [("repair", {}), ("maintain", {"max_duration": "1s"})], ids=["repair", "out of time"]
)
def test_a_loss_is_noticed_by_whichever_command_comes_first(home, monkeypatch, command, options):
    names, backup = wiped_after_a_backup(home)
    with monkeypatch.context() as patched:
        if options:  # the run began a minute before it reached this store, and has worked on another
            patched.setattr(launch, "run_here", begun_earlier(launch.run_here))
        first = home.run(command, **options)
    assert ("max_duration" in told(first)) == bool(options)
    later = back_up_daily(home, [1, 2, 3])
    assert os.path.exists(backup) and all(each["missing_sessions"] for each in later)
    assert home.ok("restore", missing=True, now=NOW + 4 * DAY)["ids"]["restored"] == names


def begun_earlier(worker):
    return lambda home, settings, request: worker(
        home,
        settings,
        {**request, "started": request["started"] - 60, "circumstances": {**request["circumstances"], "busy": True}},
    )


def test_a_vacuum_with_no_options_keeps_the_backups_that_were_asked_for(home):
    back_up_daily(home, range(6), backup_count=30)
    backups = home.backups()
    delete_in_hermes(home, *home.fill(20, 1, size=20000))
    home.ok("vacuum", now=NOW + 6 * DAY)
    assert len(backups) == 6 and set(backups) <= set(home.backups())


def test_the_last_backup_is_the_one_made_last_whatever_the_clock_said(home, monkeypatch):
    home.add("first", 1)
    with monkeypatch.context() as patched:
        patched.setattr(time, "time", lambda real=time.time: real() + 20 * DAY)
        home.ok("backup", now=NOW + 20 * DAY)
    home.add("second", 1)
    home.ok("backup")
    home.add("third", 1)
    home.ok("restore", database="last", now=NOW + DAY)
    assert home.ids() == {"first", "second"}


def test_restoring_the_last_backup_after_a_loss_names_the_one_from_before(home):
    _names, backup = wiped_after_a_backup(home)
    assert back_up_daily(home, [1])[0]["missing_sessions"]
    home.add("since", -1)
    assert os.path.basename(backup) in told(home.run("restore", database="last", now=NOW + 2 * DAY))


def test_erasing_in_the_copy_of_a_moved_home_leaves_the_archives_of_the_original(home, tmp_path):
    shared = {"archive_dir": str(tmp_path / "archives")}
    home.add("ann", 100, user_id="1001")
    home.add("kept", 1)
    archives = {path: Path(path).read_bytes() for path in home.ok(**shared)["archives"]}
    moved = opened(home.folder.rename(tmp_path / "moved"))
    opened(shutil.copytree(moved.folder, tmp_path / "copy")).run("erase", match={"user": "1001"}, **shared)
    assert archives and {path: Path(path).read_bytes() for path in archives if os.path.exists(path)} == archives
    assert moved.ok("restore", ids="ann", **shared)["ids"]["restored"] == ["ann"]


def test_the_first_backup_is_refused_where_fstab_shows_a_disk_that_is_not_mounted(home, tmp_path, monkeypatch):
    disk, fstab = tmp_path / "disk", tmp_path / "fstab"
    disk.mkdir()
    fstab.write_text(f"# disks\nLABEL=backups {disk} ext4 defaults,nofail 0 2\n")
    monkeypatch.setattr(hazards, "FSTAB", str(fstab), raising=False)
    home.add("chat", 1)
    result = home.run("backup", backup_dir=str(disk / "hermes"))
    assert result["status"] != "ok" and str(disk) in result["reason"] and "mount" in result["reason"].lower()
    assert not [path for path in disk.rglob("*") if path.is_file()]


def test_a_backup_that_a_disk_has_hidden_is_reported_as_absent(home, tmp_path):
    disk = tmp_path / "disk"
    home.add("chat", 1)
    home.ok("backup", backup_dir=str(disk))
    disk.rename(tmp_path / "hidden")
    disk.mkdir()
    (result,) = back_up_daily(home, [1], backup_dir=str(disk))
    assert str(disk) in told(result)


@pytest.mark.parametrize("is_absent", [False, True])
@pytest.mark.parametrize("database", ["older", "last"])
def test_a_wipe_is_noticed_by_the_database_restore_that_follows_it(home, database, is_absent):
    home.fill(5, 1, size=100)
    home.ok("backup", label="older", backup_count=1)
    home.add("later", 0, messages=["narwhal"])
    last = home.ok("backup")["backup"]
    home.path.unlink()
    if not is_absent:
        Home(home.folder, home.schema)
    home.exactly("restore", database=database)
    results = back_up_daily(home, [1, 2])
    assert bool(results[-1].get("missing_sessions")) == os.path.exists(last) == (database == "older")
    home.ok("restore", missing=True, now=NOW + 2 * DAY)
    assert "later" in home.ids() and not back_up_daily(home, [3])[0].get("missing_sessions")
    home.assert_hermes_works("later", "narwhal")


@pytest.mark.parametrize("compress", [False, True])
def test_without_the_log_the_last_backup_tells_a_wipe_from_a_prune(home, compress):
    home.fill(30, 100, size=100)
    kept = home.fill(5, 1, prefix="new", size=100)
    assert home.ok(prune_after=30, compress=compress)["pruned"] == 30
    (home.folder / "maintenance/log.jsonl").unlink()
    assert not home.ok(check=True).get("missing_sessions")
    delete_in_hermes(home, *kept)
    assert home.exactly()["missing_sessions"] == 5


def test_an_old_backup_in_place_of_a_ruined_store_does_not_let_the_newer_backups_go(home):
    early = home.fill(3, 1, size=100)
    old = home.ok("backup")["backup"]
    later = [f"later{number}" for number in range(12)]
    for name in later:
        home.add(name, 1, messages=["the narwhal contract", "noted"])
    newer = home.ok("backup", now=NOW + DAY)["backup"]
    home.path.write_bytes(bytes(home.path.stat().st_size))
    home.exactly("restore", database=old, now=NOW + DAY)
    back_up_daily(home, [2, 3, 4], backup_count=1)
    assert os.path.exists(newer)
    home.exactly("restore", missing=True, now=NOW + 5 * DAY)
    assert home.ids() >= {*early, *later}
    home.assert_hermes_works("later0", "narwhal")
    back_up_daily(home, [6, 7], backup_count=1)
    assert not os.path.exists(newer)


@pytest.mark.parametrize("step", ["prune", "vacuum"], ids=["after archiving", "after deleting"])
def test_a_wipe_is_noticed_after_a_killed_run_that_was_to_prune_most_sessions(home, step):
    old = home.fill(12, 100, size=100)
    home.ok("backup")
    for name in ("kept", "too"):
        home.add(name, 1, messages=["the narwhal contract", "noted"])
    assert in_child(lambda: watched(home, at_step(step, die), backup_every="1s", now=NOW + DAY))
    for path in home.folder.glob("state.db*"):
        path.unlink()
    Home(home.folder, home.schema)
    assert back_up_daily(home, [2, 3], backup_count=1)[-1]["missing_sessions"]
    home.exactly("restore", missing=True, now=NOW + 4 * DAY)
    assert home.ids() >= {"kept", "too", *old}
    home.assert_hermes_works("kept", "narwhal")


def test_the_backup_from_before_a_wipe_stays_when_a_salvage_gives_a_reused_id_its_old_row(home, tmp_path):
    names, backup = wiped_after_a_backup(home)
    home.add(names[0], 0, messages=["about the walrus", "noted"])
    overwrite(home, pages_of(home, "sessions")[1][0])
    home.exactly("repair", salvage=True)
    home.exactly("restore", missing=True)
    assert f"only in {backup}" in told(home.exactly("backup", backup_count=1, now=NOW + DAY))
    home.assert_hermes_works(names[0], "walrus")
    other = Home(tmp_path / "other")
    other.ok("restore", src=backup, ids=[names[0]])
    assert f"marker{names[0]}" in said(other)


def test_a_backup_after_a_killed_database_restore_is_the_last_one(home):
    home.add("first", 1)
    home.ok("backup")
    home.add("second", 1, messages=["the narwhal contract", "noted"])

    def restore():
        with mock.patch.object(database, "_overwrite", lambda *_given: die()):
            home.run("restore", database="last")

    assert in_child(restore)
    assert home.exactly("backup")["backup"]
    delete_in_hermes(home, "second")
    assert home.exactly("restore", database="last")["restored"] == 1
    home.assert_hermes_works("second", "narwhal")
