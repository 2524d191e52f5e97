"""Root works in other accounts' homes only as their owner. The accounts here are bare uids, as under Docker."""

import os

import pytest

from plugins.module_utils._engine.host import discovery, driver, launch
from tests.support import needs
from tests.support.homes import NOW, Home
from tests.support.playbooks import play

ONE, TWO = 61001, 61002


@pytest.fixture(autouse=True)
def as_root():
    needs.root()


def give(folder, uid):
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, uid, uid)
    folder.chmod(0o700)


def maintain(*homes, **options):
    return driver.run("maintain", {"homes": [str(each) for each in homes], "now": NOW, **options}, False)


def owned(public_path, name, uid):
    home = Home(public_path / name)
    home.add("old", 100)
    give(home.folder, uid)
    return home


def test_root_leaves_no_file_of_its_own_in_two_accounts_homes(public_path, tmp_path):
    homes = {uid: owned(public_path, f"home{uid}", uid) for uid in (ONE, TWO)}
    played = play(tmp_path, "maintain.yml", homes=list(homes.values()), backup_dir=public_path / "backups")
    assert "2 sessions pruned" in played.output
    for uid, home in homes.items():
        assert {path.lstat().st_uid for path in home.folder.rglob("*")} == {uid}
    assert sorted(path.stat().st_uid for path in (public_path / "backups").rglob("*.db")) == [ONE, TWO]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("state.db", "state.db"),
        ("backups", "."),
        ("session-archive", "."),
        ("maintenance", "."),
        ("profiles/stolen", "."),
        ("maintenance/lock", "new"),
        ("maintenance/history.jsonl", "secret"),
        ("sessions/old.json", "secret"),
        ("state.db-wal", "secret"),
    ],
)
def test_a_planted_link_reaches_nothing_that_the_owner_could_not(public_path, link, target):
    victim = Home(public_path / "victim")
    victim.add("roots", 100)
    victim.write("secret", "root's secret")
    victim.folder.chmod(0o700)
    before = victim.files()
    home = owned(public_path, "home", ONE)
    planted = home.folder / link
    planted.parent.mkdir(exist_ok=True)
    planted.unlink(missing_ok=True)
    planted.symlink_to(victim.folder / target)
    give(home.folder, ONE)
    result = maintain(home)
    assert victim.files() == before
    assert "roots" not in str(result) and result["stores"]
    assert {path.lstat().st_uid for path in home.folder.rglob("*")} == {ONE}


def test_a_home_that_links_to_another_account_is_opened_as_the_links_owner(public_path):
    victim = owned(public_path, "victim", TWO)
    (public_path / "thief").symlink_to(victim.folder)
    os.lchown(public_path / "thief", ONE, ONE)
    assert maintain(public_path / "thief")["totals"]["pruned"] == 0
    assert maintain(public_path / "thief", victim)["totals"]["pruned"] == 1


def test_a_planted_interpreter_runs_as_the_owner_and_its_output_is_only_data(public_path):
    home = owned(public_path, "home", ONE)
    home.write("venv/bin/python", f"#!/bin/sh\nid -u > '{home}/ran'\necho '{{\"stores\": 7}}'\n").chmod(0o755)
    give(home.folder, ONE)
    assert "no result" in maintain(home)["msg"]
    assert (home.folder / "ran").read_text() == f"{ONE}\n"


def test_root_refuses_its_own_store_where_others_can_write(public_path):
    home = Home(public_path / "home")
    home.add("old", 100)
    home.folder.chmod(0o777)
    assert "root will not work there" in maintain(home)["msg"]
    home.folder.chmod(0o755)
    (public_path / "python").write_text("")
    (public_path / "python").chmod(0o777)
    assert "root will not run" in maintain(home, python=str(public_path / "python"))["msg"]
    assert home.ids() == {"old"}


@pytest.mark.parametrize(("uid", "mode"), [(0, 0o644), (ONE, 0o444)])
def test_a_sidecar_that_the_owner_cannot_write_is_named_and_left_in_place(public_path, uid, mode):
    home = owned(public_path, "home", ONE)
    wal = home.write("state.db-wal", b"")
    os.chown(wal, uid, uid)
    wal.chmod(mode)
    (store,) = maintain(home)["stores"]
    assert store["status"] == "skipped" and f"{wal} (uid {uid}, mode {mode:04o})" in store["reason"]
    assert wal.exists()


def test_homes_that_need_become_are_warned_about(public_path):
    closed = owned(public_path, "closed", TWO)
    readable = owned(public_path, "readable", TWO)
    readable.folder.chmod(0o755)
    found = launch.as_owner(discovery.Home("", ONE, ONE), lambda: discovery.find([str(closed), str(readable)]))
    homes, warnings, errors = found
    assert not homes and not errors
    assert (
        all("--become" in each for each in warnings) and str(closed) in str(warnings) and str(readable) in str(warnings)
    )
