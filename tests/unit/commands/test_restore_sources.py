"""Restoring from backups and from Hermes's exports, and restoring a whole database."""

import json
import os

import pytest

from plugins.module_utils._engine.model import limits
from plugins.module_utils._engine.store.hermes import exports as hermes_export
from tests.support.holders import holding
from tests.support.homes import IMAGE, NOW, run


@pytest.mark.parametrize("compress", [False, True])
def test_sessions_come_back_from_a_backup(sample, compress):
    before = sample.rows()
    backup = sample.ok(archive=False, zombie_after="never", compress=compress)["backup"]
    assert sample.exactly("restore", src=backup, ids="20260103_000000_b00002")["restored"] == 3
    sample.exactly("restore", src=backup)
    assert sample.rows() == before


def exported(name, **changes):
    messages = [
        {"id": 70 + len(name), "role": "user", "content": json.loads(IMAGE[6:]), "timestamp": NOW},
        {
            "id": 90 + len(name),
            "role": "assistant",
            "content": "Привет 東京",
            "tool_calls": [{"id": "c"}],
            "timestamp": NOW,
        },
    ]
    return {"id": name, "source": "cli", "started_at": NOW, "last_active": NOW, "messages": messages, **changes}


FORMS = {
    "lines": lambda sessions: "".join(json.dumps(each) + "\n" for each in sessions),
    "lines as Windows saves them": lambda sessions: (
        "\ufeff\r\n" + "\r\n\r\n".join(json.dumps(each, ensure_ascii=False) for each in sessions)
    ),
    "lines that end in CR alone": lambda sessions: "".join(
        json.dumps(each, ensure_ascii=False) + "\r" for each in sessions
    ),
    "a list": json.dumps,
    "an indented list with a BOM": lambda sessions: (
        "\ufeff" + json.dumps(sessions, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    ),
    "a lineage": lambda sessions: json.dumps({**sessions[-1], "segments": sessions}, indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_sessions_come_back_from_json_however_it_was_saved(home, tmp_path, form):
    path = tmp_path / "export.json"
    path.write_bytes(
        FORMS[form](
            [exported("a", end_reason="compression", ended_at=NOW), exported("bb", parent_session_id="a")]
        ).encode()
    )
    result = home.exactly("restore", src=str(path), ids="bb")
    assert (result["ids"]["restored"], result["warnings"]) == (["a", "bb"], [])
    assert home.sql("SELECT id, content, tool_calls FROM messages WHERE session_id = 'a'") == [
        (71, IMAGE, None),
        (91, "Привет 東京", '[{"id": "c"}]'),
    ]
    home.assert_sound()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(exported("a")) + '\n{"id": "half', "line 2, is not valid JSON"),
        (json.dumps(exported("a", started_at=NOW * 1000)), "no started_at in Unix seconds"),
        (json.dumps(exported("a", messages=[1])), "objects with a role"),
        ('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "nesting limit"),
        ("[1, 2]", "must be a JSON object"),
        ("\n", "holds no session"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_export_is_refused_whole(home, tmp_path, text, words):
    (tmp_path / "export.jsonl").write_text(text)
    assert words in home.run("restore", src=str(tmp_path / "export.jsonl"))["reason"] and not home.ids()


def test_an_export_with_a_line_past_the_limit_is_refused_whole(home, tmp_path, monkeypatch):
    for module in (limits, hermes_export):
        monkeypatch.setattr(module, "LINE_BYTES", 1000)
    path = tmp_path / "export.jsonl"
    path.write_text(FORMS["lines"]([exported("a", messages=[]), exported("bb", title="x" * 1000)]))
    reason = home.run("restore", src=str(path))["reason"]
    assert f"{path}, line 2" in reason and "limit on record size" in reason and not home.ids()


def test_a_source_is_never_poured_into_several_stores(home):
    home.add("a", 1)
    work = home.profile("work")
    backup = home.ok("backup")["backup"]
    for options in ({"src": backup}, {"database": "last"}):
        assert "several are addressed" in run("restore", [home], **options)["msg"] and not work.ids()
    assert work.ok("restore", src=backup)["restored"] == 1


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_database_restore_saves_the_current_one_and_names_newer_sessions(home, journal):
    home.add("old", 5)
    home.ok("backup")
    before, inode = home.rows(), os.stat(home.path).st_ino
    home.sql(f"PRAGMA journal_mode = {journal}")
    home.add("newer", 1)
    result = home.exactly("restore", database="last")
    assert result["lost"] == ["newer"] and home.rows() == before
    assert os.stat(home.path).st_ino == inode and home.sql("PRAGMA journal_mode") == [(journal,)]
    assert home.ok("restore", src=result["backup"], ids=result["lost"])["restored"] == 1


def test_a_database_restore_refuses_while_held_and_no_leftover_wal_is_replayed_over_it(home):
    home.add("live", 5)
    home.ok("backup", compress=True)
    before = home.rows()
    with holding(home) as holder:
        holder.do("append()")
        result = run("restore", [home], database="last")
        assert result["failed"] and f"pid {holder.pid}" in result["msg"]
    assert os.path.getsize(f"{home.path}-wal")
    assert home.ok("restore", database="last")["lost"] == ["live"]
    assert home.rows() == before
    home.assert_sound()


@pytest.mark.parametrize("state", ["corrupt", "empty", "missing"])
def test_a_database_restore_works_on_a_store_that_cannot_be_opened(home, state):
    home.fill(5, 5)
    home.ok("backup")
    before = home.rows()
    home.path.unlink() if state == "missing" else home.path.write_bytes(b"garbage" * 999 * (state == "corrupt"))
    home.write("state.db-wal", b"stale" * 99 * (state != "empty"))
    result = home.exactly("restore", database="last")
    assert home.rows() == before and len(result["moved_aside"]) >= 1 + (state != "missing")
    assert all(map(os.path.exists, result["moved_aside"]))


def test_a_damaged_backup_never_replaces_the_store(home):
    home.fill(5, 5)
    home.ok("backup")
    home.add("newer", 1)
    home.backups()[0].write_bytes(b"x" * home.backups()[0].stat().st_size)
    assert "cannot be used" in home.run("restore", database="last")["reason"] and "newer" in home.ids()
