"""Sessions, and whole databases, from the remote."""

import shutil

import pytest

from tests.support.homes import DAY, NOW, Home

SPILLED = "cache/spillover/call_1.txt"


def lose(home, name):
    home.sql("DELETE FROM messages WHERE session_id = ?", name)
    home.sql("DELETE FROM sessions WHERE id = ?", name)


@pytest.fixture
def remote(home, repository):
    """Two snapshots, and no other copy. The first has `chat` with its files, and `old` in an archive."""
    home.add_all([("old", 100, {}), ("a", 1, {}), ("b", 1, {}), ("private", 1, {"user_id": "ann"})])
    home.add("chat", 1, source="telegram", messages=["a walrus", f"saved to {home.folder}/{SPILLED}"])
    home.write(SPILLED, "long output")
    home.write("sessions/session_chat.json", "{}")
    home.write("sessions/session_private.json", "{}")
    home.ok(remote=repository.remote(), backup=False)
    lose(home, "chat")
    for name in ("cache", "sessions", "session-archive"):
        shutil.rmtree(home.folder / name)
    home.add("later", 0)
    home.ok(remote=repository.remote(), backup=False, now=NOW + DAY)
    return repository.remote()


@pytest.mark.parametrize(
    "asked",
    [{"ids": "chat"}, {"match": {"source": "telegram"}}, {"missing": True}, {"ids": "chat", "at": "2026-06-01"}],
)
def test_a_session_comes_back_with_its_files(home, remote, asked):
    result = home.exactly("restore", remote=remote, **asked)
    assert result["ids"]["restored"] == ["chat"] and "#" in result["restored_from"]["chat"]
    assert (home.folder / SPILLED).read_text() == "long output"
    assert [each.name for each in (home.folder / "sessions").iterdir()] == ["session_chat.json"]
    assert home.search("walrus") == {"chat"}


def test_a_conversation_whose_archive_was_lost_comes_back(home, remote):
    assert "#" in home.exactly("restore", remote=remote, ids="old")["restored_from"]["old"]


def test_at_reads_that_snapshot_only(home, remote):
    assert home.run("restore", remote=remote, ids="chat", at=NOW + DAY)["not_found"] == ["chat"]
    assert "The oldest is from 2026-06-01" in home.run("restore", remote=remote, ids="chat", at=NOW - 1)["reason"]
    assert "remote is not set" in home.run("restore", ids="chat", at=NOW)["reason"]


def test_the_database_of_a_point_in_time_leaves_out_what_was_erased_since(home, remote):
    erased = home.ok("erase", match={"user": "ann"}, now=NOW + 2 * DAY)
    assert erased["still_held_by"]["remote"] == [{"path": remote["repository"], "until": "2026-12-12T00:00:00Z"}]
    assert "were erased" in home.run("restore", remote=remote, ids="private")["reason"]
    result = home.exactly("restore", remote=remote, database="last", at="2026-06-01T12:00")
    assert home.ids() == {"a", "b", "chat"} and result["left_erased"] == ["private"] and result["lost"] == ["later"]
    assert (home.folder / SPILLED).exists() and not (home.folder / "sessions/session_private.json").exists()
    home.assert_hermes_works("chat", "walrus")


def test_last_is_the_newer_of_backup_and_snapshot(home, remote):
    before = home.rows()
    home.path.unlink()
    assert "#" in home.ok("restore", remote=remote, database="last")["database"] and home.rows() == before
    backup = home.ok("backup")["backup"]
    assert home.ok("restore", remote=remote, database="last")["database"] == backup


def test_a_remote_that_does_not_open_is_named_and_the_local_copies_serve(home, remote):
    home.ok("backup")
    lose(home, "a")
    result = home.ok("restore", remote={**remote, "password": "not the right one"}, ids="a")
    assert result["restored"] == 1 and "the remote was not searched" in str(result["warnings"])


def test_another_store_s_snapshots_are_not_read(home, remote, tmp_path):
    other = Home(tmp_path / "other")
    assert other.run("restore", remote=remote, ids="a")["not_found"] == ["a"]
    assert "rebuild.yml" in other.run("restore", remote=remote, database="last")["reason"]


def test_info_lists_searches_and_rehearses_it(home, remote, repository):
    info = home.ok("info", remote=remote, words=["walrus"])
    assert [(each["id"], each["kind"]) for each in info["in_copies"]] == [("chat", "remote")]
    assert [each["time"][:10] for each in info["snapshots"]] == ["2026-06-02", "2026-06-01"]
    home.ok("restore", remote=remote, ids="old")
    assert home.ok("info", remote=remote, verify="rehearsal")["verified"]["passed"] == [repository.address]
    for pack in (each for each in repository.files() if "data" in each.parts):
        pack.chmod(0o600)
        pack.write_bytes(bytes(40) + pack.read_bytes()[40:])
    assert repository.address in home.run("info", remote=remote, verify="rehearsal")["reason"]
