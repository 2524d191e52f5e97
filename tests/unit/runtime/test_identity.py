"""Each store acts on its own copies, wherever it moves and whoever copies it."""

import os
import shutil

import pytest

from plugins.module_utils._engine.store.notes import identity
from tests.support.happenings import delete_in_hermes, hold, older_release, told
from tests.support.homes import DAY, NOW, Home, empty_store

HOLD = [{"name": "legal", "match": {"title": "case*"}, "hold": True}]


def at(folder):
    """The home that is in the folder already."""
    home = Home.__new__(Home)
    home.folder, home.path, home.schema = folder, folder / "state.db", 22
    return home


@pytest.fixture(params=["own folders", "shared folders"])
def where(request, tmp_path):
    shared = {"backup_dir": str(tmp_path / "nas/backups"), "archive_dir": str(tmp_path / "nas/archives")}
    return shared if request.param == "shared folders" else {}


def lived_in(home, **where):
    home.add("kept", 1)
    home.add("case", 100, title="Case 7")
    return home.ok(archive_keep=30, **where)


def clone_all(source, folder):
    shutil.copytree(source.folder, folder, ignore=shutil.ignore_patterns("state.db*", "profiles", "backups"))
    shutil.copyfile(empty_store(22), folder / "state.db")
    return at(folder)


def copy_home(source, folder):
    return at(shutil.copytree(source.folder, folder))


@pytest.mark.parametrize(("clone", "place"), [(clone_all, "home/profiles/twin"), (copy_home, "copy")])
def test_a_clone_neither_reads_nor_destroys_its_sources_copies(home, tmp_path, where, clone, place):
    first = lived_in(home, **where)
    twin = clone(home, tmp_path / place)
    home.ok(retention=HOLD, profiles="default", **where)
    before = twin.ids()
    assert twin.ok("restore", run="last", **where)["restored"] == 0
    assert "no verified backup" in twin.run("restore", database="last", **where)["reason"]
    for night in range(4):
        twin.add(f"own{night}", 100)
        later = twin.ok(now=NOW + (40 + night) * DAY, backup_count=1, **where)
        assert later["expired"] == 0 and "missing_sessions" not in later
    assert all(map(os.path.exists, (first["backup"], *first["archives"]))) and twin.ids() == before
    assert twin.ok("info", verify="rehearsal")["verified"]["faults"] == []
    assert twin.ok("restore", src=first["archives"][0])["ids"]["restored"] == ["case"]


@pytest.mark.parametrize("how", ["rename", "another disk"])
def test_a_moved_home_keeps_its_copies_and_holds(home, tmp_path, where, how):
    lived_in(home, **where)
    home.ok(retention=HOLD, **where)
    if how == "rename":
        home.folder.rename(tmp_path / "moved")
    else:
        shutil.copytree(home.folder, tmp_path / "moved")
        shutil.rmtree(home.folder)
    moved = at(tmp_path / "moved")
    result = moved.ok(now=NOW + 40 * DAY, **where)
    assert result["expired"] == 0 and result["holds"] == [{"name": "legal", "in_store": 0, "in_archives": 1}]
    assert len(moved.ok("info")["backups"]) == 1 and moved.exactly("restore", run="last")["ids"]["restored"] == ["case"]


def test_a_renamed_profiles_old_name_can_be_used_again(home, where):
    work = home.profile("work")
    first = lived_in(work, **where)
    renamed = at(work.folder.rename(home.folder / "profiles/old"))
    fresh = home.profile("work")
    assert fresh.ok("restore", run="last", **where)["restored"] == 0
    fresh.add("own", 100)
    assert fresh.ok(now=NOW + 40 * DAY, backup_count=1, **where)["expired"] == 0
    assert renamed.ok("restore", run="last")["ids"]["restored"] == ["case"]
    assert [os.path.basename(each["path"]) for each in renamed.ok("info")["backups"]] == [
        os.path.basename(first["backup"])
    ]


@pytest.mark.parametrize(("machine", "is_its_own"), [("first", True), ("second", False)])
def test_a_renamed_host_is_the_same_store_and_a_disk_image_is_not(home, tmp_path, monkeypatch, machine, is_its_own):
    monkeypatch.setattr(identity, "MACHINE_ID", str(home.write("../machine-id", "first")))
    first = lived_in(home, archive_dir=str(tmp_path / "nas"))
    home.write("../machine-id", machine)
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "other-name", "", "", "")))
    assert home.ok(now=NOW + 40 * DAY)["expired"] == is_its_own
    assert os.path.exists(first["archives"][0]) != is_its_own
    assert [each["path"] for each in home.ok("info")["backups"]] == [first["backup"]]  # in its own folder


def test_copies_are_found_again_when_the_maintenance_folder_is_lost(home, tmp_path):
    lived_in(home)
    shutil.rmtree(home.folder / "maintenance")
    assert home.ok("restore", ids="case")["restored"] == 1

    other = Home(tmp_path / "other")
    lived_in(other, backup_dir=str(tmp_path / "nas"))
    shutil.rmtree(other.folder)
    other.folder.mkdir()
    other.ok("restore", database="last", backup_dir=str(tmp_path / "nas"))
    assert other.ids() == {"kept", "case"}


@pytest.mark.parametrize("option", ["archive_dir", "backup_dir"])
def test_an_empty_mount_point_is_refused_until_it_is_called_gone(home, tmp_path, option):
    disk = tmp_path / "disk"
    where = {option: str(disk)}
    lived_in(home, **where)
    disk.rename(tmp_path / "unmounted")
    disk.mkdir()
    home.add("due", 100)
    for command, options in (("maintain", where), ("erase", {"match": {"ids": "case"}})):
        for check in (True, False):
            result = home.run(command, check, **options)
            assert result["status"] == "skipped" and "gone_folders" in result["reason"]
    assert "due" in home.ids() and not list(disk.iterdir())
    assert home.ok(gone_folders=str(disk), **where)["pruned"] == 1
    assert home.ok("erase", match={"ids": "due"})["erased"] == 1


def test_backups_are_rotated_where_they_lie(home, tmp_path):
    old = lived_in(home, backup_dir=str(tmp_path / "first"))["backup"]
    home.add("due", 100)
    assert home.exactly(now=NOW + 40 * DAY, backup_dir=str(tmp_path / "second"))["backups_removed"] == [old]


@pytest.mark.parametrize("has_kept_a_chat", [True, False])
def test_the_last_run_of_a_moved_home_of_1_0_0_is_undone_there_and_not_in_its_clone(home, tmp_path, has_kept_a_chat):
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    if has_kept_a_chat:
        home.add("kept", 1)
    assert older_release("1.0.0", tmp_path / "old")(home)["pruned"] == 1
    moved = at(home.folder.rename(tmp_path / "moved"))
    if has_kept_a_chat:  # or nothing tells the two apart
        twin = clone_all(moved, tmp_path / "twin")
        assert twin.exactly("restore", run="last")["restored"] == 0 and not twin.ids()
    assert moved.exactly("restore", run="last")["ids"]["restored"] == ["case"]
    moved.assert_hermes_works("case", "narwhal")


def test_a_clone_of_a_home_of_1_0_0_leaves_nothing_beside_its_source_s_backups(home, tmp_path):
    shared = {"backup_dir": str(tmp_path / "nas/backups"), "archive_dir": str(tmp_path / "nas/archives")}
    home.add("kept", 1, messages=["the narwhal contract", "noted"])
    home.add("case", 100)
    older_release("1.0.0", tmp_path / "old")(home, **shared)
    twin = copy_home(home, tmp_path / "twin")
    assert twin.exactly("restore", run="last", **shared)["restored"] == 0
    assert twin.ok("erase", match={"ids": ["kept"]}, **shared)["erased"] == 1
    new = at(tmp_path / "new")
    new.ok("rebuild", from_host=os.uname().nodename, from_home=str(home.folder), **shared)
    new.assert_hermes_works("kept", "narwhal")


def test_the_shared_copies_of_a_home_that_moved_under_1_0_0_are_read_and_never_changed(home, tmp_path):
    shared = {"backup_dir": str(tmp_path / "nas/backups"), "archive_dir": str(tmp_path / "nas/archives")}
    home.add("kept", 1)
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    (archive,) = older_release("1.0.0", tmp_path / "old")(home, **shared)["archives"]
    moved = at(home.folder.rename(tmp_path / "moved"))
    result = copy_home(moved, tmp_path / "twin").exactly("erase", match={"ids": ["case"]}, copies="erase", **shared)
    assert archive in told(result) and not result["erasure"]["complete"]
    assert moved.exactly("restore", ids=["case"], **shared)["restored"] == 1
    moved.assert_hermes_works("case", "narwhal")


@pytest.mark.parametrize("source_goes_on", [True, False])
def test_a_rebuild_heeds_the_erase_of_a_moved_home_unless_that_proves_to_be_a_clone(home, tmp_path, source_goes_on):
    shared = {"backup_dir": str(tmp_path / "nas")}
    home.add("kept", 1, messages=["about the lighthouse", "noted"])
    home.add("case", 1, messages=["the narwhal contract", "noted"])
    home.ok("backup", **shared)
    moved = at(home.folder.rename(tmp_path / "moved"))
    twin = copy_home(moved, tmp_path / "twin")
    twin.ok("backup", **shared)
    assert twin.ok("erase", match={"ids": ["case"]}, **shared)["erased"] == 1
    if source_goes_on:
        moved.add("later", 1)
        moved.ok("backup", **shared)
    new, old = at(tmp_path / "new"), moved if source_goes_on else home
    new.folder.mkdir()
    new.exactly("rebuild", from_host=os.uname().nodename, from_home=str(old.folder), **shared)
    assert new.ids() == ({"kept", "case", "later"} if source_goes_on else {"kept"})
    new.assert_hermes_works("kept", "lighthouse")


@pytest.mark.parametrize("is_in_the_store", [True, False])
def test_a_hold_does_not_rest_on_an_archive_that_another_store_may_expire(home, tmp_path, is_in_the_store):
    shared = {"archive_dir": str(tmp_path / "nas")}
    home.add("kept", 1)
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    (archive,) = home.ok(**shared, backup=False)["archives"]
    if is_in_the_store:
        home.ok("restore", ids=["case"])
    moved = copy_home(home, tmp_path / "moved")
    shutil.rmtree(home.folder)
    moved.exactly(**shared, backup=False, retention=[hold(ids=["case"])])
    os.unlink(archive)
    delete_in_hermes(moved, "case")
    assert moved.exactly("restore", ids=["case"])["restored"] == 1
    moved.assert_hermes_works("case", "narwhal")


@pytest.mark.parametrize(("is_imported", "is_lost"), [(True, False), (False, True), (True, True)])
def test_a_store_that_may_be_a_clone_keeps_its_copies_without_its_identity(home, tmp_path, is_imported, is_lost):
    shared = {"archive_dir": str(tmp_path / "nas"), "backup": False}
    home.add("before", 100, messages=["the narwhal contract", "noted"])
    home.add("sampled", 1)
    home.ok(**shared)
    older_notes = shutil.copytree(home.folder / "maintenance", tmp_path / "zip")
    moved = copy_home(home, tmp_path / "moved")
    shutil.rmtree(home.folder)
    delete_in_hermes(moved, "sampled")  # so that nothing tells it from a clone
    moved.add("after", 100, messages=["about the lighthouse", "noted"])
    assert moved.ok(**shared)["ids"]["pruned"] == ["after"]
    if is_imported:
        shutil.copytree(older_notes, moved.folder / "maintenance", dirs_exist_ok=True)
    if is_lost:
        (moved.folder / "maintenance" / identity.NAME).unlink()
    assert moved.exactly("restore", ids=["before", "after"])["restored"] == 2
    moved.assert_hermes_works("before", "narwhal")
