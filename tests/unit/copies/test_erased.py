"""What was erased stays out, whichever copy still has it."""

import shutil

from tests.support.happenings import (
    call_the_host,
    delete_in_hermes,
    opened,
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
