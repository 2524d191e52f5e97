"""A restore or a salvage brings back the right rows, from the best copy."""

import os
from functools import partial
from unittest import mock

import pytest

from plugins.module_utils._engine.runtime.copies import journal
from tests.support import interrupting
from tests.support.damage import overwrite, pages_of
from tests.support.happenings import delete_in_hermes, said, say, told
from tests.support.homes import DAY, NOW, Home, noise
from tests.support.interrupting import die, in_child


def spoil_a_page_of_messages(home, which):
    overwrite(home, pages_of(home, "messages")[1][which])


def test_a_salvage_fills_its_gap_from_the_remote(home, repository):
    home.fill(40, 1, size=600)
    before = said(home)
    home.ok(remote=repository.remote(), backup=False)
    assert not home.backups() and repository.halves()
    spoil_a_page_of_messages(home, 1)
    result = home.ok("repair", salvage=True, remote=repository.remote())
    assert result["lost"]["messages"] == 0 and said(home) == before


def test_a_salvage_fills_no_gap_with_other_messages_that_once_had_those_ids(home):
    home.fill(10, 1, prefix="base", size=600)
    backup = home.ok("backup")["backup"]
    home.fill(30, 1, prefix="undone", size=600)
    home.ok("restore", database=backup)
    home.sql("UPDATE sqlite_sequence SET seq = (SELECT max(id) FROM messages) WHERE name = 'messages'")
    home.fill(30, 0, prefix="fresh", size=600)
    before = set(home.sql("SELECT session_id, content FROM messages"))
    spoil_a_page_of_messages(home, -3)
    result = home.ok("repair", salvage=True)
    after = set(home.sql("SELECT session_id, content FROM messages"))
    assert not after - before and result["lost"]["messages"] == len(before - after) > 0


@pytest.mark.parametrize("asked", [{"missing": True}, {"ids": "chat"}], ids=["missing", "ids"])
def test_a_chat_that_was_pruned_came_back_and_went_on_returns_from_its_newest_copy(home, asked):
    home.fill(5, 1, size=100)
    home.add("chat", 100)
    assert home.ok()["pruned"] == 1
    home.add("chat", 100)  # as Hermes's own import brings it back
    say(home, "chat", "and the narwhal", NOW + DAY)
    home.ok("backup", now=NOW + 2 * DAY)
    before = said(home, "chat")
    delete_in_hermes(home, "chat")
    home.ok("restore", now=NOW + 3 * DAY, **asked)
    assert said(home, "chat") == before


def test_an_undo_brings_back_the_own_row_of_a_session_that_hermes_made_again_empty(home):
    home.add("chat", 100, title="Lighthouse", source="telegram")
    before = said(home)
    home.ok()
    home.add("chat", 0, messages=[], source="unknown", open=True)
    home.ok("restore", run="last")
    assert said(home) == before and home.sql("SELECT title, source FROM sessions") == [("Lighthouse", "telegram")]


def test_a_slimmed_turn_that_hermes_has_compacted_is_restored_or_warned_of(home):
    text = noise("x", 9000)
    home.add("chat", 40, messages=["go", {"role": "tool", "content": text}])
    assert home.ok(retention={"match": {"source": "cli"}, "slim_after": 30})["slimmed"] == 1
    columns = ", ".join(set(home.columns("messages")) - {"id", "active", "compacted"})
    home.sql("UPDATE messages SET active = 0, compacted = 1")
    home.sql(f"INSERT INTO messages({columns}) SELECT {columns} FROM messages ORDER BY id")
    result = home.ok("restore", ids="chat")
    live = home.sql("SELECT content FROM messages WHERE active = 1 AND role = 'tool'")
    assert live == [(text,)] or "chat" in told(result)


@pytest.mark.parametrize("damage", ["schema", "messages", "cut short"])
def test_a_corrupt_source_is_named_and_the_sound_store_is_not_blamed(home, tmp_path, damage):
    other = Home(tmp_path / "other")
    other.fill(40, 1, size=600)
    if damage == "messages":
        spoil_a_page_of_messages(other, 1)
    else:
        content = other.path.read_bytes()
        other.path.write_bytes(content[:100] + bytes(3996) + content[4096:] if damage == "schema" else content[:20000])
    source = other.path.rename(tmp_path / "corrupt.db")
    result = home.run("restore", src=str(source))
    assert str(source) in told(result) and "repair" not in told(result)


def test_an_archive_is_still_missed_after_an_earlier_record_of_its_session_has_expired(home):
    home.fill(5, 1, size=100)
    home.add("bulky", 40, messages=["go", {"role": "tool", "content": "narwhal " * 2000}])
    home.ok(retention={"match": {"ids": ["bulky"]}, "slim_after": 30}, archive_keep=10)
    (archive,) = home.ok("prune", match={"ids": ["bulky"]}, now=NOW + 5 * DAY)["archives"]
    assert home.ok(now=NOW + 11 * DAY)["ids"]["expired"] == ["bulky"]
    os.remove(archive)
    assert "an archive is missing: none holds bulky" in str(home.run("info", verify="checksums", now=NOW + 12 * DAY))


@pytest.mark.slow
def test_an_edit_that_a_killed_run_and_its_rerun_both_recorded_is_reversed_once(tmp_path):
    def zombie(name):
        home = Home(tmp_path / name)
        home.add("zombie", 20, open=True)
        return home

    options = {"zombie_after": 1, "backup": False}
    writes = interrupting.writes_of(partial(zombie("count").ok, **options))
    twice = 0
    for number in range(1, len(writes) + 1):
        home = zombie(f"killed-{number}")
        interrupting.in_child(partial(interrupting.at_write, number, interrupting.die, partial(home.ok, **options)))
        home.ok(**options)
        twice += len(home.archives()) == 2
        assert home.exactly("restore", run="last")["ids"]["reopened"] == ["zombie"], number
    assert twice


@pytest.mark.parametrize("has_backup", [True, False])
@pytest.mark.parametrize("is_pruned", [False, True])
def test_slimmed_text_whose_archive_is_lost_comes_from_a_backup_or_is_named(home, has_backup, is_pruned):
    output = "narwhal " + noise("x", 9000)
    home.fill(5, 1, size=100)
    home.add("bulky", 40, messages=["go", {"role": "tool", "content": output}])
    (archive,) = home.ok(retention={"match": {"ids": ["bulky"]}, "slim_after": 30}, backup=has_backup)["archives"]
    os.remove(archive)
    if is_pruned:
        assert home.ok(prune_after=30, backup=False)["pruned"] == 1
    result = home.exactly("restore", ids="bulky")
    assert (output in said(home, "bulky"), "markers stay" in told(result)) == (has_backup, not has_backup)
    home.assert_hermes_works("bulky", "narwhal" if has_backup else "maintenance")


def test_a_salvage_keeps_a_session_that_a_killed_restore_has_brought_back(home):
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    home.add("kept", 1)
    home.ok()
    with mock.patch.object(journal, "end", lambda _job: die()):
        assert in_child(lambda: home.ok("restore", run="last"))
    say(home, "case", "and the walrus too")
    overwrite(home, pages_of(home, "sessions")[1][0])
    home.exactly("repair", salvage=True)
    home.assert_hermes_works("case", "walrus")


@pytest.mark.parametrize("command", ["prune", "erase"])
def test_a_salvage_keeps_what_was_said_under_an_id_since_we_removed_it(home, command):
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    home.add("kept", 1)
    home.ok(command, match={"ids": ["case"]}, now=NOW - 2 * DAY)
    home.add("case", 1, messages=["about the walrus", "noted"])
    overwrite(home, pages_of(home, "sessions")[1][0])
    home.exactly("repair", salvage=True)
    assert "narwhal" not in said(home)
    home.assert_hermes_works("case", "walrus")
