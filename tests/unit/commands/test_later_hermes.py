"""What differs in Hermes 0.23.5, on edited copies of the sample store."""

import json

import pytest

from tests.support import lineages
from tests.support.homes import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", 33, sample=True)


def keys(home, glob):
    return [key for (key,) in home.sql("SELECT key FROM state_meta WHERE key GLOB ?", glob)]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_database_restore_never_lowers_the_epoch(home, damaged):
    home.ok("backup")
    home.sql("UPDATE runtime_epoch SET epoch = 9")
    if damaged:
        home.path.write_bytes(bytes(100) + home.path.read_bytes()[100:])
    home.exactly("restore", database="last")
    ((epoch,),) = home.sql("SELECT epoch FROM runtime_epoch")
    assert epoch > 9 if damaged else epoch == 9


def test_expired_tombstones_are_archived_and_cleared_and_an_undo_brings_them_back(home):
    quiet, before = {"prune_after": "never", "zombie_after": "never", "retention": []}, home.rows()
    assert keys(home, "gateway.terminal_*")
    assert not home.ok(check=True, now=1771578000.0 + 86400, **quiet)["changed"]
    assert home.exactly(**quiet)["archives"] and not keys(home, "gateway.terminal_*")
    assert [key[27:36] for key in keys(home, "gateway.retired_session.*")] == ["local-0fe"]  # which is permanent
    lineages.assert_accepted(home.path)
    home.ok("restore", run="last")
    assert home.rows() == before


def test_a_deferred_pick_goes_with_its_session(home):
    name = home.ok(check=True)["ids"]["pruned"][0]
    home.sql("INSERT INTO state_meta VALUES (?, '{}')", f"gateway.deferred_pick.v1.{name}")
    assert name in home.exactly()["ids"]["pruned"] and not keys(home, "gateway.deferred_pick.*")


def test_a_chain_that_was_handed_off_goes_with_its_route(home):
    going = set(home.ok(check=True)["ids"]["pruned"])
    receipts = (
        json.loads(value) for (value,) in home.sql("SELECT value FROM state_meta WHERE key GLOB '*local_policy*'")
    )
    receipt = next(each for each in receipts if len(each.get("lineage", ())) > 1 and going >= set(each["lineage"]))
    home.sql("DELETE FROM state_meta WHERE key = ?", lineages.RECEIPT + receipt["session_id"])
    assert set(home.exactly()["ids"]["pruned"]) == going
    lineages.assert_accepted(home.path)


def test_a_store_is_left_alone_where_hermes_uses_another_back_end(home):
    home.write("config.yaml", "persistence:\r\n  provider: 'PostgreSQL'  # since May\r\n")
    before, result = home.rows(), home.run()
    assert result["status"] == "skipped" and "postgresql" in result["reason"] and home.rows() == before
    home.write("config.yaml", "persistence: {provider: sqlite}\nmodel:\n  provider: other\n")
    assert home.ok()["pruned"]


def test_a_name_cannot_send_codes_to_the_terminal(home):
    result = home.ok(check=True, retention={"name": "a\x1b[2Jb", "match": {"source": "none"}, "hold": True})
    assert "a?[2jb" in result["summary"] and "\x1b" not in result["summary"] + "".join(result["warnings"])
