"""Archives over time: finding, verifying, expiring, erasing, and damage."""

import gzip
import json
import os

import pytest

from plugins.module_utils._engine.rules.retention import conversations
from plugins.module_utils._engine.store.db import connection as db
from plugins.module_utils._engine.store.db import schema as schemas
from plugins.module_utils._engine.store.db import search
from plugins.module_utils._engine.store.tables import insertion, rows, sessions
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, run


def archived_text(home):
    return b"".join(gzip.decompress(path.read_bytes()) for path in home.archives()).decode()


def test_archived_sessions_are_found_by_match_or_words_and_restored_by_match(home):
    home.add("a", 100, source="slack", title="Budget", messages=["The LIGHTHOUSE keeper", "東京 trip"])
    home.add("b", 100, messages=["a lighthouse"])
    home.add("c", 1, messages=["another lighthouse keeper"])
    home.ok()

    def found(**options):
        result = home.ok("info", **options)
        return [each["id"] for each in result["conversations"]], [each["id"] for each in result["in_archives"]]

    assert found(words=["lighthouse", "Keeper"]) == (["c"], ["a"])
    assert found(words="東京") == found(match={"title": "bud*"}) == ([], ["a"])
    assert home.ok("info", match={"source": "slack"}, titles=True)["in_archives"][0]["title"] == "Budget"
    assert home.exactly("restore", match={"source": "slack"})["ids"]["restored"] == ["a"]


def test_archives_expire_by_class_but_not_by_default_or_under_a_hold(home):
    for name in ("zqzqshort", "held", "forever"):
        home.add(name, 100, title=name, source="cli" if name == "forever" else "slack")
    home.ok(retention={"match": {"source": "slack"}, "archive_keep": 30})
    hold = {"name": "h", "match": {"title": "held"}, "hold": True}
    assert not home.exactly(now=NOW + 29 * DAY)["changed"]
    result = home.exactly(now=NOW + 31 * DAY, retention=hold)
    assert result["ids"]["expired"] == ["zqzqshort"] and "zqzqshort" not in archived_text(home)
    assert home.exactly(now=NOW + 99 * DAY, retention={"name": "h", "hold": False})["ids"]["expired"] == ["held"]
    undo = home.run("restore", run="last")
    assert (undo["ids"]["restored"], undo["not_restored"]) == (["forever"], ["held", "zqzqshort"])


def test_an_archive_whose_records_have_all_expired_is_removed(home):
    home.add("a", 100, open=True)
    home.ok(archive_keep=1)
    home.exactly(now=NOW + 2 * DAY)
    assert not list((home.folder / "session-archive").iterdir())


DAMAGES = {
    "truncated": lambda data: data[: len(data) // 2],
    "one byte short": lambda data: data[:-1],
    "altered": lambda data: data[:400] + bytes([data[400] ^ 1]) + data[401:],
    "recompressed with an edit": lambda data: gzip.compress(gzip.decompress(data).replace(b"question", b"questiom")),
    "empty": lambda _data: b"",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_archive_is_refused_by_name_and_the_others_still_restore(home, damage):
    home.add("first", 100)
    home.add("second", 50)
    broken = home.ok(backup=False)
    home.ok(prune_after=10, backup=False)
    (path,) = (each for each in home.archives() if str(each) in broken["archives"])
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    before = home.rows()
    for options in ({"ids": "first"}, {"run": broken["run"]}, {"src": str(path)}):
        result = home.run("restore", **options)
        assert result["status"] == "failed" and str(path) in result["reason"] and home.rows() == before
    assert str(path) in home.run("info", verify="checksums")["reason"]
    assert home.ok("restore", ids="second")["restored"] == 1


@pytest.mark.parametrize("method", ["checksums", "rehearsal"])
def test_archives_and_backups_verify_without_touching_the_store(sample, method):
    sample.ok("archive", older_than=1)
    sample.ok(compress=True)
    before = sample.files()
    result = sample.ok("info", verify=method)
    assert (
        sorted(result["verified"]["passed"]) == sorted(map(str, sample.archives() + sample.backups()))
        and sample.files() == before
    )
    data = sample.backups()[0].read_bytes()
    sample.backups()[0].write_bytes(data[:5000] + bytes(50) + data[5050:])
    assert str(sample.backups()[0]) in sample.run("info", verify=method)["reason"]


def test_an_erased_word_is_in_neither_the_store_nor_any_archive(any_home):
    bulky = ["zqzqforget me", {"role": "tool", "content": "zqzqforget " * 900}]
    for name, idle in (("pruned", 100), ("slimmed", 50), ("live", 1)):
        any_home.add(name, idle, user_id="7", messages=bulky, title=f"zqzqforget {name}", open=True)
        any_home.add(f"{name}_helper", idle, parent=name, source="subagent", messages=["zqzqforget"])
        any_home.add(f"{name}_other", idle, user_id="8")
    any_home.write("sessions/live.jsonl", "zqzqforget")
    backup = any_home.ok(retention={"match": {"profile": "*"}, "slim_after": 30})["backup"]
    any_home.ok("archive", older_than=0)
    (export,) = any_home.ok("export", match={"ids": "live"})["exports"]
    backups = any_home.backups()

    result = any_home.exactly("erase", match={"user": 7})
    assert result["ids"]["erased"] == sorted(
        f"{name}{suffix}" for name in ("pruned", "slimmed", "live") for suffix in ("", "_helper")
    )
    assert not any_home.holds_text("zqzqforget") and "zqzqforget" not in archived_text(any_home)
    assert not (any_home.folder / "sessions/live.jsonl").exists() and any_home.backups() == backups
    assert [each["path"] for each in result["still_held_by"]["backups"]] == [backup] and result["still_held_by"][
        "exports"
    ] == [export]
    assert any_home.ok("restore", ids="pruned_other")["restored"] == 1
    any_home.assert_sound()


def test_an_erase_beside_a_holder_leaves_no_trace_in_the_wal(home):
    with holding(home):
        home.fill(20, 1)
        home.add("a", 1, messages=["zqzqforget"])
        assert home.ok("erase", match={"ids": "a"})["erased"] == 1
        assert not home.holds_text("zqzqforget")


def test_an_erase_fails_naming_what_is_protected_and_erases_the_rest(home):
    home.add("archived_held", 100, user_id="7", title="LEGAL")
    home.ok()
    home.add("routed", 10, user_id="7")
    home.add("free", 10, user_id="7")
    home.route("routed")
    result = run(
        "erase", [home], match={"user": "7"}, retention={"name": "h", "match": {"title": "legal"}, "hold": True}
    )
    assert result["failed"] and "archived_held (held), routed (routed)" in result["msg"]
    assert home.ids() == {"routed"} and "archived_held" in archived_text(home)


def test_an_archive_of_a_newer_format_is_refused_with_the_remedy(home, monkeypatch):
    from plugins.module_utils._engine.store.archive import container

    home.add("a", 100)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT", 99)
        home.ok(backup=False)
    assert json.loads(archived_text(home).splitlines()[0])["format"] == 99
    assert "Upgrade the collection" in home.run("restore", ids="a")["reason"]


def test_an_erase_reaches_orphans_and_delegates_that_outlived_their_owner(home):
    home.add("lost", 10, messages=["zqzqforget"])
    home.sql("DELETE FROM sessions")
    os.utime(home.write("sessions/lost.jsonl", "zqzqforget"), (NOW - DAY, NOW - DAY))
    home.add("owner", 100)
    home.add("helper", 10, parent="owner", source="subagent", messages=["zqzqforget"])
    home.ok()
    assert home.exactly("erase", match={"ids": "lost, owner"})["ids"]["erased"] == ["helper", "lost", "owner"]
    assert (
        not home.holds_text("zqzqforget") and not home.archives() and not (home.folder / "sessions/lost.jsonl").exists()
    )


def test_an_erase_names_a_backup_that_holds_the_only_copy(home):
    home.add("a", 100, title="case")
    backup = home.ok(archive=False)["backup"]
    assert [each["path"] for each in home.ok("erase", match={"title": "case"})["still_held_by"]["backups"]] == [backup]
    assert home.ok("erase", match={"title": "another"})["still_held_by"]["backups"] == []


def test_a_copy_that_would_expire_too_soon_is_made_again(home):
    home.add("a", 10)
    home.exactly("archive", older_than=1, archive_keep=1)
    assert home.exactly("archive", older_than=1)["archived"] == 1


def test_small_conversations_share_a_member_and_one_leaves_it_alone(home):
    for name in ("a", "b", "c"):
        home.add(name, 100, messages=[f"zqzq{name}"])
    home.add("large", 100, messages=["x" * 100_000])
    home.ok(backup=False)
    lines = map(json.loads, archived_text(home).splitlines())
    offsets = {line["ids"][0]: line["place"][0] for line in lines if line["type"] == "entry"}
    assert offsets["a"] == offsets["b"] == offsets["c"] != offsets["large"]
    home.ok("erase", match={"ids": "b"})
    assert "zqzqb" not in archived_text(home)
    assert home.ok("restore", ids="c")["restored"] == 1
    assert home.sql("SELECT content FROM messages") == [("zqzqc",)]


def test_a_null_that_the_archive_leaves_out_does_not_come_back_as_the_default(home):
    home.add("a", 100)
    home.sql("UPDATE sessions SET input_tokens = NULL")
    home.ok()
    assert '"input_tokens":' not in archived_text(home)
    home.ok("restore", ids="a")
    assert home.sql("SELECT input_tokens FROM sessions") == [(None,)]


def test_conversations_read_together_are_as_they_are_read_alone(sample):
    with db.frozen(str(sample.path)) as connection:
        schema = schemas.inspect(connection)
        group = [each.ids for each in conversations.group(sessions.read_all(connection, schema).sessions)]
        alone = [list(rows.read(connection, schema, ids)) for ids in group]
        assert len(group) > 1 and rows.read_each(connection, schema, group) == alone


def test_a_restore_in_bulk_leaves_the_rows_the_triggers_and_the_index_as_they_were(any_home, monkeypatch):
    monkeypatch.setattr(insertion, "_BULK_BYTES", 1)
    any_home.add("old", 100, messages=["the lighthouse", {"role": "tool", "content": "lighthouse " * 2000}])
    any_home.add("helper", 100, parent="old", source="subagent", messages=["a lighthouse"])
    any_home.add("new", 1, messages=["another lighthouse"])

    def state():
        with db.frozen(str(any_home.path)) as connection:
            found = [search.matches(connection, each, "lighthouse") for each in schemas.inspect(connection).indexes]
        return any_home.rows(), any_home.sql("SELECT sql FROM sqlite_master WHERE type = 'trigger' ORDER BY 1"), found

    before = state()
    assert any_home.ok()["pruned"] == any_home.ok("restore", run="last")["restored"] == 2
    assert state() == before
    any_home.assert_sound()
