"""A rebuild takes the right copies, and leaves those of other stores alone."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.happenings import (
    back_up_daily,
    call_the_host,
    delete_in_hermes,
    hold,
    opened,
    told,
)
from tests.support.homes import DAY, NOW, Home, run


@pytest.fixture
def remote(repository, monkeypatch):
    call_the_host(monkeypatch, "web1")
    return repository.remote()


def assert_done_or_refused(new, result, wanted):
    if result["status"] == "ok":
        assert new.ids() == wanted
    else:
        assert "state.db" in result["reason"]  # which is to be moved away


def test_a_second_rebuild_to_an_earlier_time_is_done_or_refused(home, remote, tmp_path, monkeypatch):
    back_up_daily(home, [0, 1], remote=remote)
    call_the_host(monkeypatch, "web2")
    new, asked = opened(tmp_path / "new"), {"from_host": "web1", "remote": remote, "now": NOW + 2 * DAY}
    new.ok("rebuild", **asked)
    assert_done_or_refused(new, new.run("rebuild", at=NOW + 60, **asked), {"day0"})


def test_a_second_rebuild_after_the_old_host_has_sent_more_is_done_or_refused(home, remote, tmp_path, monkeypatch):
    back_up_daily(home, [0], remote=remote)
    call_the_host(monkeypatch, "web2")
    new, asked = opened(tmp_path / "new"), {"from_host": "web1", "remote": remote}
    new.ok("rebuild", **asked)
    call_the_host(monkeypatch, "web1")
    back_up_daily(home, [1], remote=remote)
    call_the_host(monkeypatch, "web2")
    assert_done_or_refused(new, new.run("rebuild", now=NOW + 2 * DAY, **asked), {"day0", "day1"})


def test_a_rebuild_from_the_wrong_host_leaves_nothing_for_missing_to_import(home, remote, tmp_path, monkeypatch):
    home.add("wrong", 1)
    home.ok("backup", remote=remote)
    call_the_host(monkeypatch, "web2")
    right = Home(tmp_path / "right")
    right.add("right", 1)
    right.ok("backup", remote=remote)
    call_the_host(monkeypatch, "web3")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", remote=remote)
    assert new.run("rebuild", from_host="web2", remote=remote)["status"] != "ok"
    for path in list(new.folder.glob("state.db*")):
        path.rename(tmp_path / path.name)
    new.ok("rebuild", from_host="web2", remote=remote)
    new.ok("restore", missing=True, remote=remote)
    assert new.ids() == {"right"}


def test_an_old_host_does_not_forget_the_snapshot_of_its_replacement(home, repository, remote, tmp_path):
    remote = {**remote, "keep": {"daily": 1, "weekly": 0, "monthly": 0}}
    back_up_daily(home, [0], remote=remote)
    old = home.folder.rename(tmp_path / "old")
    home.ok("rebuild", from_host="web1", remote=remote)
    before = {each["id"] for each in repository.halves()}
    back_up_daily(home, [1], remote=remote)
    sent = {each["id"] for each in repository.halves()} - before
    home.folder.rename(tmp_path / "replacement")
    old.rename(home.folder)
    assert back_up_daily(home, [2], remote=remote)[0]["remote"]["sent"]
    assert sent and sent <= {each["id"] for each in repository.halves()}


@pytest.mark.parametrize("name", ["web1", "4f2a9c1b7d3e"])
def test_a_store_whose_host_was_renamed_is_rebuilt_from_its_newest_snapshot(home, remote, tmp_path, monkeypatch, name):
    back_up_daily(home, [0], remote=remote)
    call_the_host(monkeypatch, "4f2a9c1b7d3e")
    back_up_daily(home, [20], remote=remote)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host=name, remote=remote, now=NOW + 21 * DAY)
    assert new.ids() == {"day0", "day20"}


def test_a_profile_that_hermes_deleted_is_rebuilt_in_sight_or_refused(home, tmp_path, monkeypatch):
    call_the_host(monkeypatch, "web1")
    shared = {"backup_dir": str(tmp_path / "backups")}
    work = home.profile("work")
    for each in (home, work):
        each.add("chat", 1)
    assert not run("backup", [home], **shared).get("failed")
    shutil.rmtree(work.folder)
    marker = home.write("profiles/.deleted/work", "deleted\n")
    result = run("rebuild", [home], from_host="web1", profiles="work", **shared)
    if result.get("failed"):
        assert "profiles/.deleted/work" in result["msg"]
    else:
        assert not marker.exists() and work.ids() == {"chat"}
        assert "work" in [each["profile"] for each in run("backup", [home], **shared)["stores"]]


@pytest.mark.parametrize("kept_in", ["remote", "folders"])
def test_a_rebuild_keeps_out_what_an_earlier_replacement_erased(home, remote, tmp_path, monkeypatch, kept_in):
    folders = {"backup_dir": str(tmp_path / "backups"), "archive_dir": str(tmp_path / "archives")}
    places = {"remote": remote} if kept_in == "remote" else folders
    home.add("ann", 1, messages=["a walrus"])
    home.add("bob", 1, messages=["the lighthouse"])
    home.ok(backup_every="1d", **places)
    call_the_host(monkeypatch, "web2")
    second = opened(tmp_path / "second")
    second.ok("rebuild", from_host="web1", **places)
    second.ok("erase", match={"ids": ["ann"]}, **places)
    call_the_host(monkeypatch, "web3")
    third = opened(tmp_path / "third")
    assert third.exactly("rebuild", from_host="web1", **places)["left_erased"] == ["ann"]
    assert third.ids() == {"bob"} and not third.ok("restore", missing=True, **places)["restored"]
    third.assert_hermes_works("bob", "lighthouse")


def test_archives_are_handed_on_through_two_rebuilds_from_shared_folders(home, tmp_path, monkeypatch):
    places = {"backup_dir": str(tmp_path / "backups"), "archive_dir": str(tmp_path / "archives")}
    call_the_host(monkeypatch, "web1")
    home.add("old", 100, messages=["the lighthouse"])
    home.add("new", 1)
    home.ok(**places)
    home.ok("backup", backup_dir=places["backup_dir"], backup_reuse="never")
    for number in (2, 3):
        call_the_host(monkeypatch, f"web{number}")
        latest = opened(tmp_path / f"home{number}")
        latest.exactly("rebuild", from_host=f"web{number - 1}", **places)
        latest.ok("backup", backup_dir=places["backup_dir"])
    assert latest.ids() == {"new"} and latest.exactly("restore", ids="old")["restored"] == 1
    latest.assert_hermes_works("old", "lighthouse")


def test_a_rebuild_that_fails_takes_nothing_from_the_log_of_a_replacement(home, tmp_path, monkeypatch):
    shared = {"backup_dir": str(tmp_path / "shared")}
    call_the_host(monkeypatch, "web1")
    home.add("held", 100)
    backup = Path(home.ok("backup", retention=[hold(ids=["held"])], **shared)["backup"])
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", **shared)
    new.ok("backup", retention=[{**hold(ids=["held"]), "hold": False}], **shared)
    call_the_host(monkeypatch, "web1")
    backup.write_bytes(bytes(backup.stat().st_size))
    away = home.path.rename(tmp_path / "state.db")
    assert "cannot be used" in home.run("rebuild", from_host="web1", **shared)["reason"]
    away.rename(home.path)
    assert home.ok(prune_after=30, **shared)["spared"] == {"held": 1}


def test_a_rebuild_takes_the_archives_of_a_successor_that_kept_the_name_and_made_no_backup(home, tmp_path, monkeypatch):
    places = {"backup_dir": str(tmp_path / "backups"), "archive_dir": str(tmp_path / "archives")}
    call_the_host(monkeypatch, "web1")
    home.add("first", 1)
    home.ok(backup_every="1d", **places)
    shutil.rmtree(home.folder)
    home.folder.mkdir()
    home.ok("rebuild", from_host="web1", **places)
    home.add("later", 0, messages=["the lighthouse"])
    home.ok("restore", database="last", **places)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    assert "a later store had this name" in str(new.exactly("rebuild", from_host="web1", **places)["warnings"])
    new.exactly("restore", ids="later", **places)
    new.assert_hermes_works("later", "lighthouse")


def test_a_rebuilt_store_makes_no_first_backup_under_the_mount_point_of_its_source_s_disk(home, tmp_path, monkeypatch):
    shared = {"backup_dir": str(tmp_path / "disk")}
    call_the_host(monkeypatch, "web1")
    back_up_daily(home, [0], **shared)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", **shared)
    (tmp_path / "disk").rename(tmp_path / "away")
    for check in (True, False):
        assert "Mount its disk" in new.run("backup", check=check, **shared)["reason"]
    assert not (tmp_path / "disk").exists()
    assert not new.ok("backup", check=True, backup_dir=str(tmp_path / "another"))["warnings"]
    assert new.ok("backup", gone_folders=shared["backup_dir"], **shared)["backup"]
    assert not new.ok("backup", **shared)["warnings"]


@pytest.mark.parametrize("kept_in", ["folders", "the remote"])
def test_a_rebuild_takes_a_successor_of_the_same_name_that_has_pruned_everything(home, repository, tmp_path, kept_in):
    folders = {"backup_dir": str(tmp_path / "backups"), "archive_dir": str(tmp_path / "archives")}
    copies = folders if kept_in == "folders" else {"remote": repository.remote()}
    source = {"from_host": os.uname().nodename, **copies}
    home.add("first", 5)
    home.ok(backup_every="1h", **copies)
    shutil.rmtree(home.folder)
    home.ok("rebuild", now=NOW + DAY, **source)
    home.add("second", 0, messages=["the narwhal contract", "noted"])
    for day in (100, 101):
        home.ok(backup_every="1h", now=NOW + day * DAY, **copies)
    new = opened(tmp_path / "new")
    new.exactly("rebuild", now=NOW + 102 * DAY, **source)
    assert not new.ids()
    new.exactly("restore", ids="second", now=NOW + 102 * DAY)
    new.assert_hermes_works("second", "narwhal")


@pytest.mark.parametrize("kept_in", ["remote", "backup_dir"])
def test_a_hold_saves_what_only_the_old_host_s_copies_have_once_they_can_be_reached(
    home, remote, tmp_path, monkeypatch, kept_in
):
    place = {"remote": remote} if kept_in == "remote" else {"backup_dir": str(tmp_path / "nas")}
    home.fill(5, 1, size=100)
    home.add("case", 5, messages=["the narwhal contract", "noted"])
    home.ok("backup", **place)
    delete_in_hermes(home, "case")
    home.ok("backup", now=NOW + DAY, **place)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", now=NOW + DAY, **{kept_in: place[kept_in]})
    assert new.ok(retention=[hold(ids=["case"])], now=NOW + DAY)["holds"][0]["in_archives"] == 0
    assert new.exactly(now=NOW + DAY, **place)["holds"][0]["in_archives"] == 1
    shutil.rmtree(tmp_path / "nas" if kept_in == "backup_dir" else remote["repository"])
    assert new.exactly("restore", ids=["case"], now=NOW + DAY)["restored"] == 1
    new.assert_hermes_works("case", "narwhal")


def test_a_replacement_goes_back_to_its_own_past_and_not_to_what_the_old_host_sent_later(
    home, remote, tmp_path, monkeypatch
):
    home.add("before", 1, messages=["the lighthouse"])
    home.write("SOUL.md", "before")
    home.ok("backup", remote=remote, backup_scope="agent")
    call_the_host(monkeypatch, "web2")
    new, later = opened(tmp_path / "new"), {"remote": remote, "now": NOW + DAY}
    new.ok("rebuild", from_host="web1", remote=remote)
    call_the_host(monkeypatch, "web1")
    home.add("later", 0)
    home.write("SOUL.md", "later")
    home.ok("backup", backup_scope="agent", **later)
    call_the_host(monkeypatch, "web2")
    new.add("mistake", 0)
    new.write("SOUL.md", "mistake")
    new.exactly("restore", database="last", **later)
    new.exactly("restore", files=["SOUL.md"], **later)
    assert new.ids() == {"before"} and (new.folder / "SOUL.md").read_text() == "before"
    preview = new.ok("erase", match={"ids": ["before"]}, check=True, **later)
    assert "on web1. If that store is still in use" in told(preview)
    new.assert_hermes_works("before", "lighthouse")
