"""A new host from the copies of an old one."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.homes import DAY, NOW, Home, run
from tests.support.interrupting import at_write, die, in_child, writes_of
from tools.hermes_envs import ROOT

HOLD = [{"name": "case", "match": {"ids": ["held"]}, "hold": True}]


def call_the_host(monkeypatch, name):
    now = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((now.sysname, name, *now[2:])))


@pytest.fixture(params=["remote", "folders"])
def copies(request, tmp_path, repository):
    if request.param == "remote":
        return {"remote": repository.remote()}
    return {name: str(tmp_path / name) for name in ("backup_dir", "archive_dir")}


@pytest.fixture
def lost(home, copies, monkeypatch):
    """What each profile of the host web1 had when it died."""
    call_the_host(monkeypatch, "web1.example.org")
    work = home.profile("work", 33)
    for each in (home, work):
        each.add_all([("old", 100, {}), ("held", 100, {}), ("private", 1, {}), ("chat", 1, {"messages": ["a walrus"]})])
    home.route("chat")
    assert not run("maintain", [home], retention=HOLD, **copies).get("failed")
    assert not run("backup", [home], **{key: copies[key] for key in copies if key != "archive_dir"}).get("failed")
    assert not run("erase", [home], match={"ids": ["private"]}, now=NOW + DAY).get("failed")
    if "remote" in copies:
        run("backup", [home], now=NOW + DAY, **copies)
    rows = {"default": home.rows(), "work": work.rows()}
    shutil.rmtree(home.folder)
    call_the_host(monkeypatch, "web2")
    return rows


def opened(folder, schema=22):
    home = Home.__new__(Home)
    home.folder, home.path, home.schema = Path(folder), Path(folder) / "state.db", schema
    return home


def test_every_profile_comes_back_whole_before_hermes_has_run(lost, copies, tmp_path):
    new = opened(tmp_path / "new/.hermes")
    preview = run("rebuild", [new], True, from_host="WEB1", **copies)
    assert not new.folder.parent.exists() and all(len(each["available"]) == 2 for each in preview["stores"])
    result = run("rebuild", [new], from_host="web1", **copies)
    assert [each["ids"] for each in result["stores"]] == [each["ids"] for each in preview["stores"]]
    work = opened(new.folder / "profiles/work", 33)
    assert new.rows() == lost["default"] and work.rows()["messages"] == lost["work"]["messages"]
    assert not run("rebuild", [new], from_host="web1", **copies)["changed"]
    assert (new.folder / "sessions/sessions.json").exists() == ("remote" in copies)

    maintained = run("maintain", [new], **copies)["stores"]
    assert [(each["pruned"], each["spared"]["held"]) for each in maintained] == [(0, 1)] * 2
    assert not run("info", [new], verify="rehearsal", **copies).get("failed")
    assert new.ok("restore", run="last", profiles="default")["ids"]["restored"] == ["old"]
    for home in (new, work):
        home.run("restore", ids="private", profiles=home.folder.name.replace(".hermes", "default"), **copies)
        assert "private" not in home.ids() and not home.holds_text("about private")
    ours = [path for path in new.folder.rglob("*") if "state.db" not in path.name and path.parent.name != "sessions"]
    assert all(not path.stat().st_mode & 0o077 for path in ours if path.name != "profiles")
    new.assert_hermes_works("chat", "walrus")


def test_one_profile_moves_and_a_store_with_conversations_is_never_overwritten(lost, copies, tmp_path):
    new = Home(tmp_path / "new")
    new.add("mine", 0)
    moved = run("rebuild", [new], from_host="web1", profiles="work", **copies)
    assert [each["profile"] for each in moved["stores"]] == ["work"] and not moved.get("failed")
    refused = run("rebuild", [new], from_host="web1", **copies)
    assert refused["failed"] and "overwrites none" in refused["msg"] and new.ids() == {"mine"}
    aside = new.path.rename(tmp_path / "aside.db")
    new.ok("rebuild", from_host="web1", **copies)
    new.ok("restore", src=str(aside), profiles="default")
    assert new.ids() == {"mine", "held", "chat"}


def test_the_empty_store_of_a_hermes_that_has_started_is_filled(lost, copies, tmp_path):
    new = Home(tmp_path / "new")
    new.ok()
    new.exactly("rebuild", from_host="web1", **copies)
    assert new.rows() == lost["default"]


def test_what_there_is_to_rebuild_from_is_named(lost, copies, home, tmp_path):
    for asked, words in (
        ({}, f"copies from web1.example.org ({home})"),
        ({"from_host": "web9"}, "copies from web1.example.org"),
        ({"from_host": "web1", "from_home": "/other"}, f"one of {home}"),
        ({"from_host": "web1", "profiles": "play"}, "It had default, work"),
        ({"from_host": "web1", "at": "2020-01-01"}, "The oldest is from 2026-06-01"),
    ):
        assert words in run("rebuild", [tmp_path / "new"], True, **asked, **copies)["msg"]


def test_an_earlier_copy_comes_with_today_s_erasures(lost, copies, tmp_path):
    new = opened(tmp_path / "new")
    assert new.ok("rebuild", from_host="web1", at=NOW, **copies)["left_erased"] == ["private"]
    assert new.rows() == lost["default"]


def test_on_the_same_host_it_reads_the_earlier_copies_and_destroys_none(lost, copies, home, monkeypatch, repository):
    call_the_host(monkeypatch, "web1.example.org")
    home.ok("rebuild", from_host="web1", **copies)
    assert home.rows() == lost["default"]
    keep = {"remote": repository.remote(keep={"daily": 1})} if "remote" in copies else {"backup_count": 1}
    home.add("due", 100)
    result = home.ok(now=NOW + 2 * DAY, **{**copies, **keep})
    assert not result.get("snapshots_forgotten") and not result.get("backups_removed")
    assert home.ok("restore", ids="old")["restored"] == 1


@pytest.mark.parametrize("copies", ["folders"], indirect=True)
def test_a_rebuild_that_is_killed_at_any_rename_can_be_repeated(lost, copies, tmp_path):
    def rebuild(folder):
        return run("rebuild", [folder], from_host="web1", profiles="default", **copies)

    for number in range(1, writes_of(lambda: rebuild(tmp_path / "counted")).count("rename") + 1):
        new = opened(tmp_path / f"new{number}")
        assert in_child(lambda number=number, new=new: at_write(number, die, lambda: rebuild(new), {"rename"}))
        assert not rebuild(new).get("failed") and new.rows() == lost["default"]
        assert new.ok()["spared"]["held"] == 1 and new.ok("restore", ids="old")["restored"] == 1


def test_a_snapshot_in_format_1_rebuilds(either, tmp_path):
    shutil.copytree(ROOT / "tests/data/restic-format-1", either.folder, dirs_exist_ok=True)
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", from_home="/srv/agent/.hermes", remote=either.remote())
    assert new.ids() == {"held", "chat"} and (new.folder / "sessions/session_chat.json").exists()
    assert new.ok()["spared"]["held"] == 1 and new.ok("restore", ids="old")["restored"] == 1
    assert '"private"' in (new.folder / "maintenance/log.jsonl").read_text()
    new.assert_hermes_works("chat", "walrus")
