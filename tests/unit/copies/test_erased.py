"""What was erased stays out, whichever copy still has it."""

import shutil

import pytest

from tests.support import searching
from tests.support.damage import overwrite, pages_of
from tests.support.happenings import (
    call_the_host,
    delete_in_hermes,
    older_release,
    opened,
    told,
)
from tests.support.homes import DAY, NOW

ANN = {"user": "1001"}


def people(home):
    home.fill(5, 1, size=100)
    home.add("ann", 5, user_id="1001", messages=["zebrafish secret", "noted"])
    home.add("bob", 5, user_id="2002")


def test_an_erased_chat_that_only_the_remote_has_stays_out(home, repository):
    people(home)
    home.ok("backup", remote=repository.remote())
    shutil.rmtree(home.folder / "backups")
    delete_in_hermes(home, "ann", "bob")
    home.ok("erase", match=ANN, gone_folders=[str(home.folder / "backups")], now=NOW + DAY)
    assert home.ok("restore", missing=True, remote=repository.remote(), now=NOW + DAY)["ids"]["restored"] == ["bob"]
    assert not home.search("zebrafish") and "ann" not in home.ids()


def test_an_erased_chat_that_only_a_snapshot_of_hermes_has_stays_out(home):
    people(home)
    home.write("state-snapshots/20260531-120000/state.db", home.path.read_bytes())
    delete_in_hermes(home, "ann", "bob")
    home.ok("erase", match=ANN)
    assert home.ok("restore", missing=True)["ids"]["restored"] == ["bob"] and not home.holds_text("zebrafish")


def test_an_erase_reaches_the_remote_before_the_next_run(home, repository, tmp_path, monkeypatch):
    call_the_host(monkeypatch, "web1")
    people(home)
    home.ok("backup", remote=repository.remote())
    home.ok("erase", match=ANN, remote=repository.remote(), now=NOW + DAY)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", remote=repository.remote(), now=NOW + DAY)
    assert new.ids() == home.ids() and not new.holds_text("zebrafish")


def test_erasing_a_chat_that_hermes_deleted_is_previewed_and_leaves_a_working_store(home):
    home.add("ann", 1, messages=["a walrus"])
    home.add("bob", 1, messages=["the lighthouse"])
    home.ok("backup")
    delete_in_hermes(home, "ann")
    assert home.exactly("erase", match={"ids": ["ann"]}, copies="erase")["erasure"]["complete"]
    assert not home.holds_text("walrus")
    home.assert_hermes_works("bob", "lighthouse")


@pytest.mark.parametrize("state", ["a placeholder", "a pruned placeholder", "orphaned"])
def test_an_erase_by_user_names_a_session_that_has_lost_its_row(home, state):
    home.add("ann", 100, user_id="1001", messages=["zebrafish secret", "noted"])
    if state == "orphaned":
        home.sql("DELETE FROM sessions")
    else:
        overwrite(home, pages_of(home, "sessions")[1][0])
        assert home.ok("repair", salvage=True)["placeholders"] == ["ann"]
    if state == "a pruned placeholder":
        assert home.ok(restore_grace=0)["pruned"] == 1
    for check in (True, False):
        assert "ann have lost their user" in told(home.ok("erase", check=check, match={"user": "1001"}))
    result = home.ok("erase", match={"ids": ["ann"]}, copies="erase", restore_grace=0)
    assert result["ids"]["erased"] == ["ann"] and not searching.in_folders(b"zebrafish", home.folder)
    assert "have lost" not in told(home.ok("erase", match={"user": "1001"}))


def test_a_copy_that_the_salvage_did_not_see_tells_whose_a_placeholder_is(home, repository):
    home.add("ann", 5, user_id="1001", messages=["zebrafish secret", "noted"])
    home.ok(remote=repository.remote(), backup=False)
    overwrite(home, pages_of(home, "sessions")[1][0])
    assert home.ok("repair", salvage=True)["placeholders"] == ["ann"]
    home.add("other", 1, messages=["about the lighthouse", "noted"])
    result = home.exactly("erase", match={"user": "1001"}, remote=repository.remote(), restore_grace=0)
    assert result["ids"]["erased"] == ["ann"] and home.ids() == {"other"}
    home.assert_hermes_works("other", "lighthouse")


def test_an_erase_by_user_names_a_placeholder_that_release_1_1_0_made(home, tmp_path):
    home.add("ann", 5, user_id="1001", messages=["zebrafish secret", "noted"])
    overwrite(home, pages_of(home, "sessions")[1][0])
    assert older_release("1.1.0", tmp_path / "old")(home, "repair", salvage=True)["placeholders"] == ["ann"]
    assert "the sessions ann have lost their user" in told(home.ok("erase", match={"user": "1001"}))
    home.add("other", 1, messages=["about the lighthouse", "noted"])
    assert home.exactly("erase", match={"ids": ["ann"]}, restore_grace=0)["ids"]["erased"] == ["ann"]
    home.assert_hermes_works("other", "lighthouse")
