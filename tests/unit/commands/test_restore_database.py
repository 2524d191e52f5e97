"""A database restore loses nothing that it displaces, and brings back nothing that was erased."""

import json
import shutil

import pytest

from tests.support import damage
from tests.support.homes import DAY, NOW, Home
from tests.support.interrupting import at_write, die, in_child, writes_of


def say(home, session, text):
    home.sql(
        "INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', ?, ?)", session, text, NOW - 9e4
    )


def texts(home, session):
    return [row[0] for row in home.sql("SELECT content FROM messages WHERE session_id = ? ORDER BY id", session)]


def drop(home, session):
    home.sql("DELETE FROM messages WHERE session_id = ?", session)
    home.sql("DELETE FROM sessions WHERE id = ?", session)


@pytest.mark.parametrize("how", [{"ids": "newer"}, {"run": "last"}])
def test_a_newer_session_comes_back_from_the_archive(any_home, how):
    any_home.add("old", 5)
    source = any_home.ok("backup")["backup"]
    any_home.add("newer", 1)
    before = any_home.rows()
    result = any_home.exactly("restore", database="last")
    assert result["lost"] == result["ids"]["archived"] == ["newer"] and any_home.ids() == {"old"}
    assert any_home.opened().noted.restored_from == source
    shutil.rmtree(any_home.folder / "backups")
    any_home.ok("restore", **how)
    assert any_home.rows() == before


def test_messages_decide_what_is_displaced_and_not_their_ids_or_times(home):
    for name in ("longer", "rewritten", "renumbered", "shorter", "same"):
        home.add(name, 5, messages=["one", "two"])
    home.ok("backup")
    say(home, "longer", "three")
    home.sql("UPDATE messages SET content = 'other' WHERE session_id = 'rewritten' AND content = 'two'")
    home.sql("UPDATE messages SET id = id + 100 WHERE session_id = 'renumbered'")
    home.sql("DELETE FROM messages WHERE session_id = 'shorter' AND content = 'one'")
    assert home.exactly("restore", database="last")["lost"] == ["longer", "rewritten"]
    assert home.opened().noted.restored.keys() & {"shorter", "same"} == {"shorter"}
    drop(home, "longer")
    home.ok("restore", ids="longer")
    assert texts(home, "longer") == ["one", "two", "three"]


def test_the_class_says_how_long_it_is_kept_and_a_hold_keeps_it_for_ever(home):
    home.add("old", 5)
    home.ok("backup")
    for name in ("held", "brief", "secret", "plain"):
        home.add(name, 1)
    classes = [
        {"name": "case", "match": {"ids": ["held"]}, "hold": True},
        {"name": "brief", "match": {"ids": ["brief"]}, "archive_keep": 2},
        {"name": "secret", "match": {"ids": ["secret", "held"]}, "archive": False},
    ]
    result = home.exactly("restore", database="last", retention=classes, archive_keep=20, now=NOW - 30 * DAY)
    assert result["ids"]["archived"] == ["brief", "held", "plain"] and "secret" in result["warnings"][1]
    assert home.ok(now=NOW - 20 * DAY)["ids"]["expired"] == ["brief"]
    assert home.ok(retention=[{**classes[0], "hold": False}])["ids"]["expired"] == ["plain"]
    assert home.ok("restore", ids="held")["restored"] == 1


def test_what_comes_back_is_spared_for_restore_grace(home):
    home.add("old", 200)
    home.ok(now=NOW - 40 * DAY)
    assert home.exactly("restore", database="last", now=NOW - 40 * DAY)["ids"]["restored"] == ["old"]
    assert home.ok(now=NOW - 39 * DAY)["spared"] == {"restored": 1}
    assert home.ok()["pruned"] == 1


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("missing", [False, True])
def test_what_was_erased_stays_out_and_the_backup_stays_as_it_is(any_home, compress, missing):
    any_home.add("person", 50, messages=["zanzibarquux", "yes"])
    any_home.add("reused", 5)
    any_home.ok("backup", compress=compress)
    (backup,) = any_home.backups()
    before = backup.read_bytes()
    drop(any_home, "person")
    erased = {"format": 1, "sessions": {"person": NOW, "reused": NOW - 10 * DAY}}  # as release 1.1.0 noted them
    any_home.write("maintenance/erasures.json", json.dumps(erased))
    if missing:
        any_home.path.unlink()
    result = any_home.exactly("restore", database="last")
    assert result["left_erased"] == ["person"] and "stay out: person" in result["warnings"][-1]
    assert (result["sessions"], result["messages"], any_home.ids()) == (1, 2, {"reused"})
    assert not any_home.holds_text("zanzibarquux") and backup.read_bytes() == before
    if any_home.schema != 33:
        any_home.assert_sound()


def zero_the_page_of(home, word):
    data, ((size,),) = bytearray(home.path.read_bytes()), home.sql("PRAGMA page_size")
    assert word in data
    while (at := data.find(word)) >= 0:
        data[at - at % size : at - at % size + size] = bytes(size)
    home.path.write_bytes(data)


def test_what_can_be_read_of_a_damaged_store_is_archived(home):
    home.add("old", 5)
    home.ok("backup")
    names = home.fill(40, 1, prefix="new", size=500)
    said = {name: texts(home, name) for name in names}
    zero_the_page_of(home, b"markernew00020 question")
    result = home.exactly("restore", database="last")
    assert result["moved_aside"] and result["ids"]["archived"] == names and home.ids() == {"old"}
    home.ok("restore", run=result["run"])
    partial = [name for name in names if texts(home, name) != said[name]]
    assert "new00020" in partial and len(partial) < 9


def test_rows_that_an_index_has_lost_are_archived(home):
    home.add("old", 5)
    home.ok("backup")
    with damage.unindexed(home, "messages"):
        say(home, "old", "unindexed")
        say(home, "rowless", "stray")
    assert home.exactly("restore", database="last")["lost"] == ["old", "rowless"]
    drop(home, "old")
    home.ok("restore", ids="old,rowless")
    assert texts(home, "old")[-1] == "unindexed" and texts(home, "rowless") == ["stray"]


@pytest.mark.slow
def test_a_restore_that_is_killed_at_any_write_loses_nothing(home, tmp_path):
    home.add("old", 200)
    home.ok()
    home.add("newer", 1)
    shutil.copytree(home, tmp_path / "start")

    def restore():
        home.ok("restore", database="last")

    for number in range(1, len(writes_of(restore)) + 1, 3):
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "start", home)
        assert in_child(lambda number=number: at_write(number, die, restore))
        restore()
        home.ok("restore", ids="newer")
        assert not home.ok()["pruned"] and home.ids() == {"old", "newer"}


@pytest.mark.parametrize("backed_up_since", [False, True])
@pytest.mark.parametrize("was_retried", [False, True])
def test_after_a_wipe_the_turn_that_a_database_restore_brought_back_returns(home, was_retried, backed_up_since):
    home.add("chat", 5, messages=["the narwhal contract", "first answer"])
    home.ok("backup")
    if was_retried:
        home.sql("DELETE FROM messages WHERE content = 'first answer'")
    say(home, "chat", "second answer")
    home.ok("restore", database="last")
    if backed_up_since:
        home.ok("backup")
    home.path.unlink()
    Home(home.folder)
    assert home.exactly("restore", missing=True)["restored"] == 1
    assert texts(home, "chat") == ["the narwhal contract", "first answer", *["second answer"] * (not was_retried)]
    home.assert_hermes_works("chat", "narwhal")


@pytest.mark.parametrize("how", [{"ids": ["new00020"]}, {"missing": True}])
def test_a_restore_does_not_take_unreadable_messages_for_present(home, how):
    home.fill(40, 1, prefix="new", size=500)
    home.ok("backup")
    said = texts(home, "new00020")
    zero_the_page_of(home, b"markernew00020 question")
    for check in (True, False):
        result = home.run("restore", check, **how)
        assert result["status"] == "failed" and "repair.yml" in result["reason"]
    home.ok("repair", salvage=True)
    assert not home.ok("restore", **how)["changed"] and texts(home, "new00020") == said
