"""A restore finds a session in whichever copy has it, and brings back its messages once."""

import json
import zipfile
from datetime import datetime

import pytest

from plugins.module_utils._engine.host import results
from plugins.module_utils._engine.store.backup import snapshot
from plugins.module_utils._engine.store.system import reserve
from tests.support.homes import DAY, NOW, Home, run

SLIM = {"match": {"source": "cli"}, "slim_after": 60}


def lose(home, *names):
    for name in names:
        home.sql("DELETE FROM messages WHERE session_id = ?", name)
        home.sql("DELETE FROM sessions WHERE id = ?", name)


def erase(home, name):
    home.ok("erase", match={"ids": name})


def said(home, name):
    return [row[0] for row in home.sql("SELECT content FROM messages WHERE session_id = ? ORDER BY id", name)]


def say(home, name, text):
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', ?, ?)", name, text, NOW)


def test_hermes_snapshots_and_zips_fill_each_profile_and_stay_unchanged(home):
    work = home.profile("work")
    home.add("snapped", 1, messages=["the lighthouse", "yes"])
    home.hermes("from hermes_cli import backup\nresult = backup.create_quick_snapshot()")
    lose(home, "snapped")
    home.add("zipped", 1)
    work.add("at-work", 1)
    packed = home.hermes("from hermes_cli import backup\nresult = str(backup.create_pre_update_backup())")
    lose(home, "zipped")
    lose(work, "at-work")

    def copies():
        return {path: digest for path, digest in home.files().items() if "state-snapshots" in path or path == packed}

    before = copies()
    (found,) = home.ok("info", words="lighthouse")["in_copies"]
    assert (found["id"], found["kind"]) == ("snapped", "snapshot")
    preview = home.ok("restore", check=True, missing=True)
    assert preview["restored_from"] == {"snapped": found["path"], "zipped": packed}
    assert f"+ restored: zipped from {packed}" in results.diff([preview])[0]["prepared"]
    assert "failed" not in run("restore", [home], ids="at-work")
    assert (home.ids(), work.ids()) == (set(), {"at-work"})
    home.exactly("restore", missing=True)
    assert home.ids() == {"snapped", "zipped"} and copies() == before
    lose(work, "at-work")
    assert work.ok("restore", src=packed)["ids"]["restored"] == ["at-work"]
    home.assert_hermes_works("snapped", "lighthouse")


def test_missing_brings_back_what_hermes_lost_and_never_what_we_removed(home):
    for name in ("asked", "lost", "erased", "emptied"):
        home.add(name, 5)
    home.add("pruned", 200)
    home.ok("backup", compress=True)
    lose(home, "asked", "lost")
    home.sql("DELETE FROM messages WHERE session_id = 'emptied'")
    assert home.ok(archive=False, backup_reuse=0)["ids"]["pruned"] == ["pruned"]
    erase(home, "erased")
    assert home.exactly("restore", ids="asked")["ids"]["restored"] == ["asked"]
    assert home.exactly("restore", missing=True)["ids"]["restored"] == ["emptied", "lost"]
    assert len(said(home, "emptied")) == 2
    assert home.exactly("restore", match={"source": "cli"})["ids"]["restored"] == ["pruned"]
    home.assert_sound()


def test_an_erased_session_stays_out_whatever_the_source(home):
    home.add("gone", 5, messages=["zeppelin"])
    home.add("other", 5)
    backup = home.ok("backup")["backup"]
    erase(home, "gone")
    lose(home, "other")
    result = home.exactly("restore", src=backup)
    assert result["left_erased"] == ["gone"] and "erased" in result["warnings"][0]
    assert "were erased" in home.run("restore", ids="gone")["reason"]
    assert home.ids() == {"other"} and not home.ok("info", words="zeppelin")["in_copies"]


def test_backups_stay_packed_when_an_archive_or_the_store_answers(home, monkeypatch):
    home.add("pruned", 200)
    home.add("here", 1)
    home.ok(compress=True)
    monkeypatch.setattr(snapshot, "unpacked", lambda *_arguments: pytest.fail("a backup was opened"))
    assert home.ok("restore", ids="pruned, here")["restored"] == 1


def test_copies_that_cannot_be_read_are_named_and_the_others_serve(home, monkeypatch):
    home.add("a", 1)
    home.write("state-snapshots/20260101-000000/state.db", home.path.read_bytes())
    home.write("state-snapshots/20260102-000000/state.db", bytes(9000))
    home.write("backups/pre-update-2026-01-01-000000.zip", b"PK\x03\x04 cut short")
    with zipfile.ZipFile(home.folder / "backups/pre-update-2026-01-02-000000.zip", "w", zipfile.ZIP_DEFLATED) as huge:
        huge.writestr("state.db", b"SQLite format 3\0" + bytes(30_000_000))
    monkeypatch.setattr(reserve, "above", lambda _path: 25_000_000)
    lose(home, "a")
    zeroed, large, short = home.ok("restore", missing=True)["warnings"]
    assert "20260102" in zeroed and "free space is missing" in large and "2026-01-01" in short and home.ids() == {"a"}


def test_transcripts_that_never_reached_the_store_are_imported(home):
    def local(ago):
        return datetime.fromtimestamp(NOW - ago).isoformat()

    call = {"id": "c1", "type": "function", "function": {"name": "t", "arguments": "{}"}}
    turns = [
        {"role": "user", "content": "the lighthouse"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "lit"},
        {"role": "assistant", "content": "done"},
    ]
    log = json.dumps({"platform": "cli", "session_start": local(900), "last_updated": local(800), "messages": turns})
    lines = [{"role": "session_meta", "platform": "telegram"}, *turns]
    home.add("known", 1)
    for name, text in {
        "session_agent.json": log,
        "chat.jsonl": "".join(
            json.dumps({**each, "timestamp": local(500 - at)}) + "\n" for at, each in enumerate(lines)
        ),
        "session_short.json": log[:50],
        "session_known.json": log,
        "sessions.json": "{}",
    }.items():
        home.write(f"sessions/{name}", text.encode())
    assert home.exactly("restore", ids="chat")["warnings"] == []
    result = home.exactly("restore", missing=True)
    assert result["ids"]["restored"] == ["agent"] and "session_short.json" in result["warnings"][0]
    assert home.sql("SELECT source, started_at FROM sessions WHERE id != 'known' ORDER BY id") == [
        ("cli", NOW - 900),
        ("telegram", NOW - 499),
    ]
    assert len(said(home, "known")) == 2
    for turns_read in home.hermes("result = [db.get_messages_as_conversation(each) for each in ('agent', 'chat')]"):
        assert turns_read[1]["tool_calls"] == [call] and turns_read[2]["tool_call_id"] == "c1"


@pytest.mark.parametrize("taken", [False, True])
def test_later_messages_of_a_chat_that_is_present_come_back(any_home, taken):
    home = any_home
    home.add("chat", 1, messages=["the lighthouse", "two"])
    home.ok("backup")
    say(home, "chat", "three")
    saved = home.ok("restore", database="last")["backup"]
    if taken:
        home.add("squatter", 1)
    result = home.exactly("restore", src=saved, ids="chat")
    assert result["completed"] == ["chat"] and ("renumbered" in result) == taken
    assert said(home, "chat") == ["the lighthouse", "two", "three"]
    home.assert_sound()


def test_a_gap_is_filled_in_order_when_its_id_is_taken(home):
    home.add("chat", 1, messages=["the lighthouse", "two", "three", "four"])
    backup = home.ok("backup")["backup"]
    home.add("other", 1)
    home.sql("UPDATE messages SET session_id = 'other' WHERE content = 'two'")
    home.exactly("restore", src=backup)
    assert said(home, "chat") == ["the lighthouse", "two", "three", "four"]
    home.assert_sound()
    home.assert_hermes_works("chat", "lighthouse")


def test_messages_that_outlived_their_session_are_there_once_with_their_old_ids(any_home):
    home = any_home
    home.add("a", 1, messages=["one", "two", "three"])
    home.add("b", 1)
    before, backup = home.rows(), home.ok("backup")["backup"]
    home.sql("DELETE FROM messages WHERE content = 'two'")
    home.sql("DELETE FROM sessions")
    assert home.exactly("restore", src=backup)["ids"]["restored"] == ["a", "b"]
    assert home.rows() == before
    home.assert_sound()


def test_a_chat_that_went_another_way_fails_the_restore_and_one_that_went_on_does_not(home):
    for name in ("forked", "longer", "lost"):
        home.add(name, 1, messages=["one", f"two of {name}"])
    backup = home.ok("backup")["backup"]
    lose(home, "lost")
    home.sql("DELETE FROM messages WHERE content = 'two of forked'")
    for name in ("forked", "longer"):
        say(home, name, "new")
    assert not home.ok("restore", src=backup, ids="longer")["changed"]
    for check in (True, False):
        result = home.run("restore", check, src=backup)
        assert (result["status"], result["diverged"], result["ids"]["restored"]) == ("failed", ["forked"], ["lost"])
    assert said(home, "forked") == ["one", "new"]
    assert home.profile("aside").ok("restore", src=backup, ids="forked")["restored"] == 1


def slimmed_and_retried(home, outputs, kept):
    tools = [{"role": "tool", "tool_call_id": f"c{at}", "content": text} for at, text in enumerate(outputs)]
    home.add("x", 70, messages=["hi", *tools, "done", "again"])
    home.ok("archive", older_than=1)
    slim = home.ok(retention=SLIM)["run"]
    home.hermes(f"result = db.replace_messages('x', db.get_messages_as_conversation('x')[:{kept}])")
    return slim


@pytest.mark.parametrize("schema", [11, 22])
def test_slimmed_originals_come_back_after_hermes_rewrote_the_messages(tmp_path, schema):
    home, outputs = Home(tmp_path / "home", schema), ["a" * 9000, "b" * 9000, "c" * 50000]
    assert home.exactly("restore", run=slimmed_and_retried(home, outputs, 3))["unslimmed"] == 1
    assert said(home, "x") == ["hi", *outputs[:2]]


def test_a_marker_that_fits_two_originals_is_named_and_not_guessed(home):
    result = home.run("restore", run=slimmed_and_retried(home, ["a" * 9000, "b" * 9000], 2))
    assert "more than one original" in str(result["warnings"]) and "removed" in said(home, "x")[1]


def test_the_newest_copy_wins_after_a_message_was_deleted_in_hermes(home):
    home.add("x", 200, messages=["keep", "regret"])
    home.ok()
    home.ok("restore", run="last")
    home.sql("DELETE FROM messages WHERE content = 'regret'")
    home.ok(restore_grace=0)
    home.exactly("restore", run="last")
    assert said(home, "x") == ["keep"]


@pytest.mark.parametrize("order", [("parent", "branch"), ("branch", "parent")])
def test_a_branch_that_was_pruned_before_its_parent_is_linked_again(home, order):
    home.add("parent", 50, began=300, end_reason="branched", ended_at=NOW - 250 * DAY)
    home.add("branch", 200, parent="parent")
    before = home.rows()
    assert [home.ok(prune_after=age)["ids"]["pruned"] for age in (100, 10)] == [["branch"], ["parent"]]
    for name in order:
        home.ok("restore", ids=name)
    assert home.rows() == before


def test_missing_asks_for_ids_where_the_history_does_not_name_all_that_was_pruned(home):
    home.add("a", 1)
    home.ok("backup")
    lose(home, "a")
    capped = {"run": "early", "command": "maintain", "status": "ok", "changed": True, "pruned": 1001}
    capped["ids"] = {"pruned": [f"old{number}" for number in range(1000)]}
    home.write("maintenance/history.jsonl", json.dumps(capped).encode() + b"\n")
    for name in ("log.jsonl", "holds.json"):  # release 1.0.0 had neither
        (home.folder / "maintenance" / name).unlink()
    assert "with ids" in home.run("restore", missing=True)["reason"] and not home.ids()
    assert home.ok("restore", ids="a")["restored"] == 1
