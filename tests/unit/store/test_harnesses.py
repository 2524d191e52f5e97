"""Reading Claude Code's and OpenCode's sessions. Every read is checked to leave all files as they were."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from plugins.module_utils._engine.model import limits
from plugins.module_utils._engine.store.db import connection
from plugins.module_utils._engine.store.harnesses import claude_code, opencode
from plugins.module_utils._engine.store.harnesses.common import Foreign, HarnessTurn
from tests.support.harnesses import AT, claude_file, claude_session, opencode_session
from tests.support.harnesses import claude_record as record

WRONG = [None, True, 7, 10**400, float("nan"), "", "x", [], [[]], [None], {}, {"type": []}]
DEEP = "[" * 300 + '"private"' + "]" * 300


@pytest.fixture(autouse=True)
def default_places(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def root(tmp_path):
    return tmp_path / ".claude/projects"


@pytest.fixture
def db(tmp_path):
    return tmp_path / ".local/share/opencode/opencode.db"


@pytest.fixture
def read(tmp_path):
    def snapshot():
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
            for path in tmp_path.rglob("*")
        }

    def run(reader, *warned):
        before, warnings = snapshot(), []
        found = list(reader.conversations(str(tmp_path), warnings.append))
        assert snapshot() == before
        assert len(warnings) == bool(warned)
        assert all(
            str(words) in warnings[0] and "private" not in warnings[0].replace(str(tmp_path), "") for words in warned
        )
        return found

    return run


def said(found):
    return {each.id: [turn.text for turn in each.turns] for each in found}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def sql(db, statement, *values):
    with closing(sqlite3.connect(db)) as writer, writer:
        writer.execute(statement, values)


def test_missing_folders_yield_nothing(read):
    assert read(claude_code) == read(opencode) == []


def test_claude_session_and_what_is_left_out(root, read):
    path = claude_session(root, "s", ["東京?", "نعم"], cwd="/a b", title="Trip")
    claude_session(root, "ancient", ["hi"], at=5)
    claude_session(root, "agent-1", ["hi"])
    claude_session(path.with_suffix(""), "nested", ["hi"], cwd="subagents")
    claude_file(root, "side", [record("user", "a", None, "hi", isSidechain=True)])
    claude_file(root, "alone", [record("assistant", "a", None, "hi")])
    claude_file(root, "empty", [])
    os.mkfifo(path.with_name("pipe.jsonl"))
    assert read(claude_code) == [
        Foreign(
            "claude_code",
            "s",
            "Trip",
            "/a b",
            AT,
            AT + 1,
            (HarnessTurn("user", "東京?"), HarnessTurn("assistant", "نعم")),
        )
    ]


def test_claude_config_dir_and_forks(tmp_path, root, read, monkeypatch):
    claude_session(root, "default", ["hi"])
    claude_session(tmp_path / "other/projects", "original", ["a", "b"])
    claude_session(tmp_path / "other/projects", "fork", ["a", "b", "c"])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "other"))
    assert said(read(claude_code)) == {"original": ["a", "b"], "fork": ["a", "b", "c"]}


def test_claude_titles(root, read):
    records = [record("user", "a", None, "hi")]
    for extra, title in (
        ({"type": "summary", "summary": "Elsewhere", "leafUuid": "z"}, None),
        ({"type": "summary", "summary": "Old", "leafUuid": "a"}, "Old"),
        ({"type": "ai-title", "aiTitle": "First"}, "First"),
        ({"type": "ai-title", "aiTitle": "Second"}, "Second"),
        ({"type": "custom-title", "customTitle": "Mine"}, "Mine"),
        ({"type": "ai-title", "aiTitle": "Third"}, "Mine"),
    ):
        records.append(extra)
        claude_file(root, "s", records)
        assert read(claude_code)[0].title == title


@pytest.mark.parametrize(
    "typed",
    [
        "<command-name>/fix</command-name>\n<command-message>fix</command-message>\n<command-args>{}</command-args>",
        "<command-message>fix is running…</command-message>\r\n"
        "<command-name>/fix</command-name><command-args> {}\n</command-args>",
        "<command-name>/clear</command-name><command-args></command-args>\n{}",
    ],
)
def test_claude_keeps_the_arguments_of_a_command_as_the_request(root, read, typed):
    request = "the login <form>\nloses its token"
    claude_file(root, "s", [record("user", "a", None, typed.format(request)), record("assistant", "b", "a", "Fixed.")])
    assert list(read(claude_code)[0].turns) == [("user", request), ("assistant", "Fixed.")]


def test_claude_keeps_only_what_was_said(root, read):
    def piece(uuid, parent, *blocks):
        return record("assistant", uuid, parent, None, message={"id": "m", "content": list(blocks)})

    records = [
        record("user", "a", None, "<command-name>/model</command-name>\n<command-args>no</command-args>"),
        record("user", "b", "a", "no", isMeta=True),
        record(
            "user",
            "c",
            "b",
            [text("<ide_selection>no</ide_selection>"), text("<system-reminder>no</system-reminder>\n<b>ask</b>")],
        ),
        piece(
            "d",
            "c",
            {"type": "thinking", "thinking": "no"},
            text("one"),
            {"type": "tool_use"},
            {"type": "new", "text": "no"},
        ),
        piece("e", "d", text("two")),
        record("user", "f", "d", [{"type": "tool_result", "content": "no"}]),
        record("new", "g", "f", "no"),
        record("assistant", "h", "g", [text("three")]),
        record("assistant", "i", "h", [text("no")], isApiErrorMessage=True),
        record("user", "j", "i", "[Request interrupted by user]"),
        record("attachment", "k", "j", None, attachment={"type": "queued_command", "prompt": "also"}),
        record("user", "l", "k", "no", isSidechain=True),
    ]
    claude_file(root, "s", records)
    assert said(read(claude_code)) == {"s": ["<b>ask</b>", "one\n\ntwo\n\nthree", "also"]}


@pytest.mark.parametrize("logical", ["c", "gone", None])
def test_claude_follows_the_newest_leaf_across_compaction(root, read, logical):
    records = [
        record("user", "a", None, "ask"),
        record("assistant", "b", "a", "abandoned", at=AT + 1),
        record("assistant", "c", "a", "kept", at=AT + 2),
        record("system", "d", None, None, subtype="compact_boundary", logicalParentUuid=logical),
        record("user", "e", "d", "summary", isCompactSummary=True),
        record("user", "f", "e", "more", at=AT + 3.5),
        record("progress", "g", "b", None, at=AT + 9),
    ]
    claude_file(root, "s", records)
    found = read(claude_code)
    assert (said(found), found[0].last_active) == ({"s": ["ask", "kept", "more"]}, AT + 3.5)


def test_claude_parent_loops_end(root, read):
    claude_file(root, "pair", [record("user", "a", "b", "ask"), record("assistant", "b", "a", "answer")])
    claude_file(root, "self", [record("user", "a", "a", "ask")])
    assert said(read(claude_code)) == {"pair": ["ask", "answer"], "self": ["ask"]}


@pytest.mark.parametrize("line_end", [b"\r\n\r\n", b"\r"])
def test_claude_odd_bytes(root, read, line_end):
    path = claude_session(root, "s", ["aXb", "\ud800\u2028😀"])
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b"X", b"\xff").replace(b"\n", line_end) + b'[1]\n{"type": "\xe6'
    )
    assert said(read(claude_code)) == {"s": ["a\ufffdb", "\ufffd\u2028😀"]}


@pytest.mark.parametrize("wrong", WRONG, ids=range(len(WRONG)))
def test_claude_wrong_types(root, read, wrong):
    middle = record("assistant", "b", "a", "answer")
    changes = [{key: wrong} for key in (*middle, "attachment", "isMeta", "subtype")]
    changes += [
        {"message": {"content": content, "id": wrong}} for content in (wrong, [wrong, text(wrong), {"type": wrong}])
    ]
    for number, change in enumerate(changes):
        claude_file(
            root,
            number,
            [record("user", "a", None, "ask"), {**middle, **change}, record("user", "c", "b", "end", at=AT + 1)],
        )
    found = read(claude_code)
    assert len(found) == len(changes)
    assert all(
        each.turns[-1].text.endswith("end") and (each.started_at, each.last_active) == (AT, AT + 1) for each in found
    )


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (DEEP, "nesting limit"),
        ("private" * 200, "limit on record size"),
        ('{"private\n{}', "line 2"),
        ("private", "corrupt"),
    ],
)
def test_claude_bad_file_is_skipped(root, read, monkeypatch, tail, cause):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    claude_session(root, "good", ["hi"])
    path = claude_session(root, "bad", ["private"])
    path.write_text(path.read_text() + tail)
    assert said(read(claude_code, path, cause)) == {"good": ["hi"]}


def test_unreadable_files_are_skipped(root, db, read):
    for reader, path in ((claude_code, root / "p/s.jsonl"), (opencode, db)):
        path.parent.mkdir(parents=True)
        path.symlink_to(path)
        assert read(reader, path, "symbolic links") == []


@pytest.mark.parametrize("version", [1, 2])
def test_opencode_session_and_what_is_left_out(db, read, version):
    opencode_session(db, "s", ["東京\ud800", "aXb"], version=version, cwd="/a", title="Trip")
    opencode_session(db, "child", ["hi"], version=version)
    opencode_session(db, "ancient", ["hi"], version=version, at=5)
    opencode_session(db, "alone", ["", "hi"], version=version)
    sql(db, f"UPDATE {'session' if version == 1 else 'session_v2'} SET parent_id = 's' WHERE id = 'child'")
    sql(
        db, f"UPDATE {'part' if version == 1 else 'session_message'} SET data = replace(data, 'X', CAST(x'ff' AS TEXT))"
    )
    turns = (HarnessTurn("user", "東京\ufffd"), HarnessTurn("assistant", "a\ufffdb"))
    assert read(opencode) == [Foreign("opencode", "s", "Trip", "/a", AT, AT + 1, turns)]


def test_opencode_1_keeps_only_what_was_said(db, read):
    opencode_session(db, "s", ["ask", "answer", "more", "summary"])
    sql(db, "UPDATE message SET data = ? WHERE id = 'msg_s_000003'", '{"role": "assistant", "summary": true}')
    sql(db, "UPDATE message SET data = ? WHERE id = 'msg_s_000002'", '{"role": "user", "summary": {"title": "x"}}')
    sql(db, "UPDATE message SET id = 'msg_z' WHERE id = 'msg_s_000000'")
    sql(db, "UPDATE part SET message_id = 'msg_z' WHERE message_id = 'msg_s_000000'")
    parts = [text("no", synthetic=True), text("no", ignored=True), text("no", type="reasoning"), text("no", type="new")]
    parts += [
        *WRONG,
        *(text(wrong, time={"end": wrong}) for wrong in WRONG if wrong != "x"),
        text("two", time={"end": (AT + 9) * 1000}),
    ]
    for number, part in enumerate(parts):
        sql(
            db,
            "INSERT INTO part VALUES (?, 's', ?, 0, ?, 'msg_s_000001')",
            f"prt_z{number:02}",
            (AT + 99) * 1000,
            json.dumps(part),
        )
    found = read(opencode)
    assert (said(found), found[0].last_active) == ({"s": ["ask", "answer\n\ntwo", "more"]}, AT + 9)


def test_opencode_2_keeps_only_what_was_said(db, read):
    opencode_session(db, "s", ["ask", "answer"], version=2)
    rows = [
        (kind, {"text": "no", "summary": "no"}) for kind in ("system", "synthetic", "skill", "compaction", "new", None)
    ]
    rows += [
        (kind, data)
        for wrong in WRONG
        if wrong != "x"
        for kind in ("user", "assistant")
        for data in (wrong, text(wrong, content=wrong))
    ]
    rows += [("assistant", {"content": [text("no", type="reasoning"), {"type": "tool"}, text("two")]})]
    for seq, (kind, data) in enumerate(rows, 2):
        sql(
            db,
            "INSERT INTO session_message VALUES (?, 's', 'soon', 0, ?, ?, ?)",
            f"a{seq}",
            json.dumps(data),
            kind,
            seq,
        )
    assert said(read(opencode)) == {"s": ["ask", "answer\n\ntwo"]}


def test_opencode_upgraded_store_is_a_union_and_credentials_stay_unread(db, read, monkeypatch):
    for name, words, version in (("old", "1", 1), ("both", "frozen", 1), ("both", "current", 2), ("new", "2", 2)):
        opencode_session(db, name, [words], version=version)
    connect, tables = connection.connect, set()

    def watched(*arguments):
        opened = connect(*arguments)
        opened.set_authorizer(
            lambda action, table, *_: (action == sqlite3.SQLITE_READ and tables.add(table)) or sqlite3.SQLITE_OK
        )
        return opened

    monkeypatch.setattr(connection, "connect", watched)
    monkeypatch.setattr(opencode, "_BATCH_CHARACTERS", 1)
    assert said(read(opencode)) == {"old": ["1"], "both": ["current"], "new": ["2"]}
    assert tables == {"sqlite_master", "session", "message", "part", "session_v2", "session_message"}


def test_opencode_places(tmp_path, db, read, monkeypatch):
    opencode_session(db, "a", ["release"])
    for name in "ab":
        opencode_session(db.with_name("opencode-beta.db"), name, ["beta"])
    other = opencode_session(db.with_name("other.db"), "c", ["other"])
    opencode_session(tmp_path / "data/opencode/opencode.db", "d", ["moved"])
    assert [(each.id, each.turns[0].text) for each in read(opencode)] == [("a", "release"), ("b", "beta")]
    for name, ids in (("other.db", ["c"]), (str(other), ["c"]), ("missing.db", [])):
        monkeypatch.setenv("OPENCODE_DB", name)
        assert list(said(read(opencode))) == ids
    monkeypatch.delenv("OPENCODE_DB")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert said(read(opencode)) == {"d": ["moved"]}


def test_opencode_log_of_a_killed_writer_is_read(tmp_path, db, read, monkeypatch):
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path))
    source = opencode_session(tmp_path / "source.db", "s", ["hi"])
    db.parent.mkdir(parents=True)
    with closing(sqlite3.connect(source, isolation_level=None)) as writer:
        writer.execute("UPDATE session SET title = 'Logged'")
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{source}{suffix}", f"{db}{suffix}")
    assert read(opencode)[0].title == "Logged"


@pytest.mark.parametrize(
    ("data", "cause"), [(DEEP, "nesting limit"), ("private" * 200, "row size limit"), ('{"private', "corrupt")]
)
def test_opencode_bad_row_costs_one_session(db, read, monkeypatch, data, cause):
    monkeypatch.setattr(limits, "ROW_BYTES", 1000)
    for name in ("bad", "good"):
        opencode_session(db, name, ["hi"])
    sql(db, "UPDATE part SET data = ? WHERE session_id = 'bad'", data)
    assert said(read(opencode, db, "session bad", cause)) == {"good": ["hi"]}


def test_opencode_corrupt_store_is_skipped(db, read):
    opencode_session(db.with_name("opencode-dev.db"), "good", ["hi"])
    db.write_text("private" * 1000)
    assert said(read(opencode, db, "not a database")) == {"good": ["hi"]}
