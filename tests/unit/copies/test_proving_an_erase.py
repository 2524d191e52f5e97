"""After an erase the text is in exactly the places that the result names, whatever they are called."""

import base64
import bz2
import gzip
import io
import json
import os
import shutil
import sqlite3
import tarfile
import time
import zipfile
from contextlib import closing

import pytest

from tests.support.erasing import ANN, COMMON, SAID, erased, people, places
from tests.support.happenings import call_the_host, delete_in_hermes, opened
from tests.support.homes import DAY, NOW, SHARED, Home, run


def database(path, *statements):
    with closing(sqlite3.connect(path)) as connection, connection:
        for statement, *values in statements:
            connection.execute(statement, values)
    return path


def zipped(name, data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, data)
    return packed.getvalue()


def tarred(name, data):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(data)
    with tarfile.open(fileobj=packed, mode="w:gz") as file:
        file.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def test_an_erase_that_leaves_nothing_is_complete(any_home):
    people(any_home)
    any_home.ok("backup")
    any_home.write("memories/MEMORY.md", f"{COMMON}. The question for tomorrow is a secret.")
    any_home.write("backups/config/config.yaml.1", "model: local")
    result = erased(any_home)
    assert result["erasure"] == {"complete": True, "proof": "searched"} and not result["warnings"]


FORMS = {
    "plain": (None, b"likes Zebrafish."),
    "utf-16": (None, "likes zebrafish".encode("utf-16")),
    "json": (None, json.dumps("x\nMeine Größe steht im Paß, and the").encode()),
    "json in json": (None, json.dumps(json.dumps("Meine Größe steht im Paß, and the")).encode()),
    **{f"base64 {pad}": (None, base64.b64encode(b"x" * pad + b" zebrafish ")) for pad in range(3)},
    "gzip": (None, gzip.compress(b"a zebrafish " * 9)),
    "bzip2": (None, bz2.compress(b"a zebrafish " * 9)),
    "zip": ("a/b.txt", zipped("a/b.txt", b"a zebrafish " * 9)),
    "tar in zip": ("a.tgz/b", zipped("a.tgz", tarred("b", b"a zebrafish " * 9))),
    "between two reads": (None, b" " * ((1 << 18) - 4) + b"zebrafish"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_we_have_never_heard_of_is_named_and_unchanged(home, form):
    people(home)
    inside, data = FORMS[form]
    path = home.write("new/thing.dat", data)
    result = erased(home)
    assert places(result, home) == {("new/thing.dat", inside, None)} and path.read_bytes() == data
    assert result["still_held_by"]["unchecked"] == [str(path)] and not result["erasure"]["complete"]
    path.unlink()
    assert home.ok("erase", **ANN)["erasure"]["complete"]


def test_a_short_word_counts_only_alone(home):
    home.add("ann", 5, user_id="1001", messages=["call me Quokka", "ok"])
    alone = {"first": "quokka", "among": "a (Quokka) b", "escaped": json.dumps("a\nquokka\n"), "late": "xquokka quokka"}
    for name, text in {**alone, "end": "aquokka b", "start": "a quokkas"}.items():
        home.write(name, text)
    assert places(erased(home), home) == {(name, None, None) for name in alone}


def test_a_table_and_a_database_that_we_have_never_heard_of_are_named(any_home):
    people(any_home)
    for path in (any_home.path, any_home.folder / "other.bin"):
        database(path, ["CREATE TABLE notes (a, b)"], ["INSERT INTO notes VALUES (1, ?)", "of a zebrafish"])
    any_home.write("all.zip", zipped("x.db", (any_home.folder / "other.bin").read_bytes()))
    backup = os.path.relpath(any_home.ok("backup")["backup"], any_home.folder)
    named = {(path, None, "notes") for path in ("state.db", "other.bin", backup)}
    assert places(erased(any_home), any_home) == {*named, ("all.zip", "x.db", "notes")}


def test_what_cannot_be_read_is_listed_as_unread(home):
    people(home)
    home.write("a.zst", b"\x28\xb5\x2f\xfd....")
    home.write("b.gz", gzip.compress(os.urandom(5000))[:2000])
    os.mkfifo(home.folder / "pipe")
    result = erased(home)
    assert [each["kind"] for each in result["still_held_by"]["places"]] == ["unread", "unread"]
    assert not result["erasure"]["complete"]


def test_a_place_that_has_changed_since_cannot_be_cleared_without_the_text(home):
    people(home)
    home.write("logs/agent.log", "zebrafish")
    erased(home)
    home.write("logs/agent.log", "zebrafish and more")
    (place,) = home.ok("erase", **ANN)["still_held_by"]["places"]
    assert place["kind"] == "unread" and "changed since" in place["remedy"]


def test_the_fragments_are_stored_nowhere(home):
    people(home)
    home.write("logs/agent.log", SAID)
    assert "zebrafish" not in json.dumps(erased(home))
    assert [path.name for path in home.folder.rglob("*") if path.is_file() and b"zebraf" in path.read_bytes()] == [
        "agent.log"
    ]


def test_with_no_usable_fragment_there_is_no_proof(home):
    home.add("ann", 5, user_id="1001", messages=["hi", "ok"])
    assert erased(home)["erasure"] == {"complete": False, "proof": "none"}
    assert home.ok("erase", match={"user": "9"})["erasure"] == {"complete": True, "proof": "nothing_matched"}


def test_a_chat_that_quotes_a_search_is_named(home):
    people(home)
    home.add("later", 1, messages=["what was it", {"role": "tool", "tool_name": "session_search", "content": SAID}])
    (place,) = erased(home)["still_held_by"]["places"]
    assert (place["path"], place["table"]) == (str(home.path), "messages") and "find.yml" in place["remedy"]


def test_a_sentence_that_only_an_archived_or_backed_up_chat_shares_is_no_finding(home):
    people(home)
    home.write("workspace/notes.md", COMMON)
    home.ok("prune", match={"user": "2002"})
    assert erased(home)["erasure"]["complete"]


def test_a_file_that_the_agent_only_read_is_not_named(home):
    skill = home.write("skills/a/SKILL.md", "Always wind the escapement of the clepsydra before you start the work")
    later = -(time.time() + DAY - NOW) / DAY
    home.add("ann", later, user_id="1001", messages=[SAID, {"role": "tool", "content": skill.read_text()}])
    assert home.ok("erase", check=True, now=time.time() + 2 * DAY, **ANN)["erasure"]["complete"]


OBLIGATIONS = "CREATE TABLE delivery_obligations (obligation_id, session_key, content, state, created_at)"


@pytest.mark.parametrize("pruned", [False, True])
def test_replies_that_wait_for_delivery_go_and_those_of_others_stay(home, pruned):
    people(home)
    rows = [
        ("1", "chat:ann", SAID, "delivered"),
        ("2", "chat:ann", SAID, "failed"),
        ("3", "chat:bob", "walrus", "pending"),
    ]
    database(
        home.path,
        [OBLIGATIONS],
        *(["INSERT INTO delivery_obligations VALUES (?, ?, ?, ?, ?)", *row, NOW - 5 * DAY] for row in rows),
    )
    home.ok("prune", match=ANN["match"]) if pruned else home.ok("backup")
    assert erased(home)["erasure"]["complete"] and not home.holds_text("zebrafish")
    assert home.sql("SELECT obligation_id, state FROM delivery_obligations") == [("3", "pending")]


def test_a_later_session_of_the_same_chat_keeps_its_reply(home):
    people(home)
    home.add("next", 1, session_key="chat:ann")
    add = "INSERT INTO delivery_obligations VALUES (?, 'chat:ann', ?, 'pending', ?)"
    database(home.path, [OBLIGATIONS], [add, "1", SAID, NOW - 5 * DAY], [add, "2", "an answer", NOW - DAY])
    assert erased(home)["erasure"]["complete"] and home.sql("SELECT obligation_id FROM delivery_obligations") == [
        ("2",)
    ]


def test_a_delegate_leaves_the_resumable_ones(tmp_path):
    home = Home(tmp_path / "home", 33)
    people(home)
    columns = "subagent_id, state, record_json, created_at, updated_at, expires_at"
    add = f"INSERT INTO resumable_subagents({columns}) VALUES (?, 'done', ?, 1, 1, 1)"
    for name, goal in (("ann", SAID), ("bob", "walrus")):
        home.sql(add, f"sa-{name}", json.dumps({"session_id": "child", "owners": [name], "goal": goal}))
    assert erased(home)["erasure"]["complete"] and home.sql("SELECT subagent_id FROM resumable_subagents") == [
        ("sa-bob",)
    ]


def test_stored_responses_go_from_a_home_that_a_real_gateway_wrote(tmp_path):
    home = Home(tmp_path / "home", 31, sample=True)
    shutil.copytree(
        SHARED / "written-by-0.22.2-gateway", home.folder, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    home.sql("INSERT INTO messages_fts_trigram(messages_fts_trigram) VALUES ('rebuild')")
    with closing(sqlite3.connect(home.folder / "response_store.db")) as stored:

        def sessions():
            return {row[0] for row in stored.execute("SELECT json_extract(data, '$.session_id') FROM responses")}

        before = sessions()
        options = {"match": {"ids": [min(before)]}, "include_open": True, "now": time.time(), "min_idle": 0}
        gone = home.ok("erase", **options)["ids"]["erased"]
        assert sessions() == before - set(gone) != before
        assert not stored.execute(
            "SELECT 1 FROM conversations WHERE response_id NOT IN (SELECT response_id FROM responses)"
        ).fetchall()


def test_traces_dumps_and_unstored_turns_go_and_those_of_others_stay(home):
    people(home)
    names = ("moa-traces/{}.jsonl", "hook_outputs/{}/1.txt", "sessions/request_dump_{}_20260101_000000.json")
    kept = [home.write(name.format("bob"), "walrus") for name in names]
    kept.append(home.write("cache/delegation/live/b/task-0.log", "walrus"))
    for name in (*names, "cache/delegation/live/a/task-0.log"):
        home.write(name.format("ann"), SAID)
    home.write("pending_messages/pending-1.json", json.dumps({"session_key": "chat:ann", "data": {"text": SAID}}))
    assert erased(home)["erasure"]["complete"] and all(each.exists() for each in kept)


def test_a_chat_that_is_left_only_in_the_memory_index_goes(home):
    people(home)
    home.ok("dream")
    home.ok("prune", match=ANN["match"], archive=False, backup=False)
    home.ok("erase", **ANN)
    page = (home.folder / "maintenance/memory-index.md").read_text()
    assert "zebrafish" not in page and "Meine" not in page and "alrus" in page


def test_the_remains_of_a_chat_that_hermes_deleted_go_from_the_store(home):
    people(home)
    home.ok("backup")
    delete_in_hermes(home, "ann")
    assert erased(home)["erasure"]["complete"] and not home.holds_text("zebrafish")


@pytest.mark.parametrize("copies", ["erase", "report"])
def test_a_damaged_store_that_was_set_aside_keeps_only_the_others(home, copies):
    people(home)
    home.ok("backup")
    home.path.write_bytes(bytes(100) + home.path.read_bytes()[100:])
    (aside,) = home.ok("restore", database="last")["moved_aside"]
    result = erased(home, copies=copies, restore_grace=0)
    with open(aside, "rb") as file:
        data = file.read()
    assert b"walrus" in data and (b"zebrafish" in data) == (copies == "report") == (
        aside in result["still_held_by"]["unchecked"]
    )
    assert result["erasure"]["complete"] == (copies == "erase")


def test_the_copies_of_the_host_that_this_one_replaced_are_named(home, tmp_path, monkeypatch):
    folders = {name: str(tmp_path / name) for name in ("backup_dir", "archive_dir")}
    call_the_host(monkeypatch, "web1")
    people(home)
    old = home.ok("prune", match=ANN["match"], **folders)
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host="web1", **folders)
    assert set(erased(new, **folders)["still_held_by"]["unchecked"]) == {old["backup"], *old["archives"]}


def test_a_cloned_profile_that_is_erased_in_too_is_not_named(home):
    people(home)
    shutil.copyfile(home.path, home.profile("work").path)
    assert "work" in str(home.ok("erase", check=True, profiles=["default"], **ANN)["still_held_by"]["unchecked"])
    for check in (True, False):
        assert [each["erasure"]["complete"] for each in run("erase", [home], check, **ANN)["stores"]] == [True, True]


def test_an_erase_is_bound_by_its_preview(home):
    from plugins.module_utils._engine.config import approval

    people(home)
    preview = run("erase", [home], True, planning=True, **ANN)
    stores = [{**each, "actions": each["planned"]} for each in preview["stores"]]
    approved = approval.digest(preview["now"], preview["planned_policy"], stores)
    home.add("ann2", 3, user_id="1001")
    result = home.run("erase", approved=approved, **ANN)
    assert (result["ids"]["erased"], result["protected"]) == (["ann"], {"ann2": "not_planned"})
    assert (
        result["status"] == "failed" and "--check" in result["reason"] and "1001" not in str(preview["planned_policy"])
    )
