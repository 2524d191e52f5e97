"""Erasing from backups and exports, open conversations, and what is said to hold the text still."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from plugins.module_utils._engine.copies import log_files
from plugins.module_utils._engine.copies.account import Account
from plugins.module_utils._engine.model.storage import Store
from tests.support import interrupting, secrets
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, run

ANN = {"match": {"user": "1001"}}
EVERYWHERE = {**ANN, "copies": "erase"}
HOLD = {"name": "case", "match": {"ids": ["ann"]}, "hold": True}


def people(home, **details):
    home.add("ann", 5, user_id="1001", source="telegram", messages=["zebrafish secret", "noted"], **details)
    home.add("bob", 5, user_id="2002", source="telegram", messages=["walrus matter", "noted"])


def delete_in_hermes(home, name):
    home.sql("DELETE FROM messages WHERE session_id = ?", name)
    home.sql("DELETE FROM sessions WHERE id = ?", name)


def saying(folder, word):
    def text(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    return {str(path) for path in Path(folder).rglob("*") if path.is_file() and word.encode() in text(path)}


def without_details(result):
    return {key: value for key, value in result["still_held_by"].items() if key != "places"}


def recorded(home):
    return Account(log_files.read(Store(str(home.folder), "default")).ordered(), "").erasures.times


@pytest.mark.parametrize("compress", [False, True])
def test_backups_lose_the_text_and_stay_restorable(any_home, compress):
    people(any_home)
    backup = any_home.ok("backup", compress=compress)["backup"]
    assert backup in saying(any_home, "zebrafish")
    result = any_home.exactly("erase", **EVERYWHERE)
    assert (result["scrubbed"], result["still_held_by"]["backups"]) == ([backup], [])
    assert not saying(any_home, "zebrafish") and not saying(any_home, "ebrafis")
    receipt = json.loads(Path(backup + ".json").read_text())
    assert (receipt["sessions"], receipt["messages"], receipt["bytes"]) == (1, 2, Path(backup).stat().st_size)
    delete_in_hermes(any_home, "bob")
    any_home.ok("restore", database=backup)
    assert any_home.ids() == any_home.search("walrus") == {"bob"}
    any_home.assert_sound()


def test_a_backup_loses_the_remains_of_rows_that_were_deleted_before_it(home):
    people(home)
    home.ok("export")
    delete_in_hermes(home, "ann")
    backup = home.ok("backup", backup_index=True)["backup"]
    assert backup in saying(home, "zebrafish")
    home.ok("erase", **EVERYWHERE)
    assert backup not in saying(home, "zebrafish")


@pytest.mark.parametrize("form", ["jsonl", "json", "markdown", "backup"])
def test_someone_who_is_only_in_a_copy_is_found_recorded_and_erased(home, form):
    people(home)
    home.add("helper", 5, parent="ann", source="subagent", messages=["zebrafish errand"])
    home.ok("backup", compress=True) if form == "backup" else home.ok("export", format=form)
    delete_in_hermes(home, "helper")
    delete_in_hermes(home, "ann")
    folder = home.folder / ("backups" if form == "backup" else "session-exports")
    held = home.exactly("erase", **ANN)["still_held_by"]
    assert {*held["exports"], *(each["path"] for each in held["backups"])} == saying(folder, "zebrafish") != set()
    assert recorded(home) == {"ann": NOW, "helper": NOW}
    assert home.exactly("erase", **EVERYWHERE)["ids"]["erased"] == ["ann", "helper"]
    assert not saying(folder, "zebrafish") and saying(folder, "walrus")
    assert "1001" not in "".join(path.read_text() for path in home.folder.glob("maintenance/exports.json"))


def test_an_earlier_state_in_a_backup_selects_nothing_that_no_longer_matches(home):
    people(home, title="draft")
    home.ok("backup")
    home.sql("UPDATE sessions SET title = 'final' WHERE id = 'ann'")
    assert not home.ok("erase", match={"title": "draft"}, copies="erase")["changed"]


@pytest.mark.parametrize("in_store", [True, False])
def test_a_hold_wins_in_every_copy_and_is_not_recorded(home, in_store):
    people(home)
    copies = {home.ok("backup")["backup"], *home.ok("export")["exports"]}
    if not in_store:
        delete_in_hermes(home, "ann")
    result = home.run("erase", match={"source": "telegram"}, copies="erase", retention=HOLD)
    assert (result["status"], result["protected"], set(recorded(home))) == ("failed", {"ann": "held"}, {"bob"})
    assert copies <= saying(home, "zebrafish") and not saying(home, "walrus")
    assert {each["remedy"] for each in result["still_held_by"]["places"] if each["path"] in copies} == {
        "Erase again once the protected sessions can go"
    }


def test_a_session_that_hermes_takes_up_during_the_run_is_not_recorded(home):
    people(home)
    speak = "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('ann', 'user', 'hi', ?)"
    result = interrupting.watched(home, interrupting.at_step("prune", lambda: home.sql(speak, NOW)), "erase", **ANN)
    assert result["protected"] == {"ann": "changed"} and not recorded(home)


def test_the_time_recorded_is_never_before_the_last_activity(home):
    people(home)
    home.ok("backup")
    delete_in_hermes(home, "ann")
    home.ok("erase", now=NOW - 9 * DAY, **ANN)
    assert recorded(home) == {"ann": NOW - 5 * DAY}


@pytest.mark.slow
def test_a_kill_at_any_write_loses_no_backup_and_the_next_erase_finishes(home, tmp_path):
    people(home)
    backup = home.ok("backup")["backup"]
    home.ok("export")
    shutil.copytree(home.folder, tmp_path / "start")
    writes = len(interrupting.writes_of(lambda: home.ok("erase", **EVERYWHERE)))
    for number in range(1, writes + 1):
        shutil.rmtree(home.folder)
        shutil.copytree(tmp_path / "start", home.folder)
        interrupting.in_child(
            lambda number=number: interrupting.at_write(
                number, interrupting.die, lambda: home.run("erase", **EVERYWHERE)
            )
        )
        assert "ann" in home.ids() or "ann" in recorded(home), number
        assert home.ok("restore", check=True, database="last")["database"] == backup, number
        home.ok("erase", **EVERYWHERE)
        assert not saying(home, "zebrafish") and backup in saying(home, "walrus"), number


def test_a_damaged_backup_fails_the_task_and_the_others_are_still_done(home):
    people(home)
    bad = Path(home.ok("backup", compress=True)["backup"])
    home.add("later", 1)
    good = home.ok("backup")["backup"]
    bad.write_bytes(bad.read_bytes()[:20].ljust(bad.stat().st_size, b"x"))
    result = home.run("erase", **EVERYWHERE)
    assert result["status"] == "failed" and str(bad) in result["reason"] and result["scrubbed"] == [good]
    bad.unlink()
    home.ok("erase", **EVERYWHERE)


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
@pytest.mark.parametrize("released", [False, True])
def test_still_held_by_is_true_at_every_call_and_after_a_move(home, tmp_path, form, released):
    people(home)
    home.ok("export", format=form)
    if released:
        listing = json.loads((home.folder / "maintenance/exports.json").read_text())
        home.write("maintenance/exports.json", json.dumps({"format": 1, "files": listing["files"]}))
    older = home.ok("backup", now=NOW - DAY)["backup"]
    home.add("later", 1)
    newest = home.ok("backup", compress=True)["backup"]
    exported = sorted(saying(home.folder / "session-exports", "zebrafish"))
    assert without_details(home.ok("erase", **ANN)) == {
        "backups": [{"path": newest, "until": None}, {"path": older, "until": "2026-06-30T00:00:00Z"}],
        "exports": exported,
        "unchecked": [],
    }
    shutil.rmtree(home.folder / "backups")
    assert without_details(home.ok("erase", **ANN)) == {"backups": [], "exports": exported, "unchecked": []}
    home.folder = home.folder.rename(tmp_path / "moved")
    home.path = home.folder / "state.db"
    assert home.ok("erase", **ANN)["still_held_by"]["exports"] == sorted(saying(home, "zebrafish")) != []
    assert home.ok("erase", **EVERYWHERE)["still_held_by"]["exports"] == [] and not saying(home, "zebrafish")


def test_a_copied_home_leaves_the_exports_of_its_source_alone(home, tmp_path):
    people(home)
    exported = {*home.ok("export")["exports"], *home.ok("export", dest=str(tmp_path / "out"))["exports"]}
    shutil.copytree(home.folder, tmp_path / "copy")
    (result,) = run("erase", [tmp_path / "copy"], **EVERYWHERE)["stores"]
    assert not saying(tmp_path / "copy", "zebrafish") and exported <= saying(tmp_path, "zebrafish")
    assert set(result["still_held_by"]["unchecked"]) == saying(tmp_path / "out", "zebrafish")


def test_the_copies_of_a_deleted_profile_are_named(home, tmp_path):
    work, shared = home.profile("work"), tmp_path / "shared"
    people(work)
    folders = {"archive_dir": str(shared / "archives"), "backup_dir": str(shared / "backups")}
    work.ok("export", dest=str(shared / "exports"))
    work.ok("prune", **ANN, **folders)
    shutil.rmtree(work.folder)
    held = home.ok("erase", **EVERYWHERE, **folders)["still_held_by"]
    assert {*held["exports"], *held["unchecked"]} == saying(shared, "zebrafish") and len(held["unchecked"]) == 2
    assert not any(home.ok("erase", match={"user": "3003"}, **folders)["still_held_by"].values())


def test_every_copy_that_hermes_left_beside_the_store_is_named_and_unchanged(home):
    people(home)
    names = ("pre-update-emergency-1.bak", "notadb-1.bak", "zeroed-1.bak", "malformed-backup-1")
    theirs = {str(home.write(f"state.db.{name}", home.path.read_bytes())) for name in names}
    home.write("state.db.fts_rebuild.lock", "")
    assert set(home.ok("erase", **EVERYWHERE)["still_held_by"]["unchecked"]) == theirs == saying(home, "zebrafish")


def routed(home):
    people(home, open=True)
    for name in ("ann", "bob"):
        home.route(name)
        home.sql(
            "INSERT INTO gateway_routing(scope, session_key, entry_json, updated_at) VALUES ('', ?, ?, 0)",
            f"agent:main:{name}",
            json.dumps({"session_id": name}),
        )


def test_an_open_conversation_goes_on_request_once_it_is_idle(home):
    people(home, open=True)
    assert "include_open: true" in home.run("erase", **ANN)["reason"]
    assert home.run("erase", include_open=True, min_idle="9d", **ANN)["protected"] == {"ann": "recent"}
    assert home.exactly("erase", include_open=True, **ANN)["ids"]["erased"] == ["ann"]


def test_a_routed_conversation_goes_with_its_route_only_while_no_gateway_holds_the_store(home):
    routed(home)
    with holding(home):
        result = home.run("erase", include_open=True, **ANN)
    assert result["protected"] == {"ann": "routed"} and "service_action: stop" in result["reason"]
    assert home.exactly("erase", include_open=True, **ANN)["ids"]["erased"] == ["ann"]
    assert home.sql("SELECT session_key FROM gateway_routing") == [("agent:main:bob",)]
    assert list(json.loads((home.folder / "sessions/sessions.json").read_text())) == ["_README", "agent:main:bob"]


def test_a_routed_conversation_keeps_its_route_while_something_works_on_it(home):
    routed(home)
    home.write("runtime/active_sessions.json", json.dumps({"entries": [{"session_id": "ann"}]}))
    assert home.run("erase", include_open=True, **ANN)["protected"] == {"ann": "active"}
    assert len(home.sql("SELECT * FROM gateway_routing")) == 2


def test_service_action_stop_opens_a_window_for_a_routed_conversation(home, tmp_path):
    routed(home)
    with holding(home) as gateway:
        service = {"stop": f"kill {gateway.pid}; sleep 0.3", "start": f"touch {tmp_path}/started"}
        options = {"include_open": True, "services": [service], "service_action": "stop", **ANN}
        assert home.ok("erase", check=True, **options)["erased"] == 1 and gateway.process.poll() is None
        assert home.ok("erase", **options)["erased"] == 1
    assert home.ids() == {"bob"} and (tmp_path / "started").exists()


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
def test_an_export_counts_archived_conversations_and_takes_them_on_request(home, form):
    people(home)
    home.ok("prune", older_than="1d")
    home.add("ann2", 1, user_id="1001")
    result = home.exactly("export", format=form, **ANN)
    assert (result["exported"], result["left_in_archives"]) == (1, 1) and "from_archives" in result["warnings"][0]
    result = home.exactly("export", format=form, from_archives=True, **ANN)
    assert "ann" in result["ids"]["exported"] and result["left_in_archives"] == 0
    folder = home.folder / "session-exports"
    assert saying(folder, "zebrafish") and not saying(folder, "walrus")
    home.ok("erase", **EVERYWHERE)
    assert not list(folder.iterdir())


def test_a_backup_whose_index_cannot_be_rebuilt_loses_the_words_too(newest):
    people(newest)
    newest.sql("INSERT INTO state_meta VALUES ('fts_cjk_stale', '1')")
    backup = newest.ok("backup")["backup"]
    assert newest.ok("erase", **EVERYWHERE)["scrubbed"] == [backup]
    assert backup not in saying(newest, "ebrafis") and backup in saying(newest, "walrus")


def test_an_archived_conversation_of_a_sensitive_class_is_exported_redacted(home):
    token = secrets.TOKENS[17][0]
    home.add("hr", 100, cwd="/hr", messages=[token])
    home.add("plain", 100, messages=[token])
    home.ok(retention={"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive_keep": "9d"}, backup=False)
    assert home.ok("export", format="json", redact=False, from_archives=True)["exported"] == 2 and not home.ids()
    assert [Path(path).stem for path in saying(home.folder / "session-exports", token)] == ["plain"]


def test_a_moved_home_still_erases_from_its_exports_in_a_shared_folder(home, tmp_path):
    people(home)
    exported = home.ok("export", dest=str(tmp_path / "out"))["exports"]
    (result,) = run("erase", [home.folder.rename(tmp_path / "moved")], **EVERYWHERE)["stores"]
    assert result["scrubbed"] == exported and not saying(tmp_path, "zebrafish") and saying(tmp_path / "out", "walrus")


def test_the_archives_that_a_clone_inherits_are_named_and_unchanged(home, tmp_path):
    people(home)
    home.ok("prune", backup=False, **ANN)
    shutil.copytree(home.folder, tmp_path / "copy")
    (result,) = run("erase", [tmp_path / "copy"], **EVERYWHERE)["stores"]
    assert set(result["still_held_by"]["unchecked"]) == saying(tmp_path / "copy/session-archive", "zebrafish") != set()


def test_an_export_says_when_a_folder_of_archives_is_absent(home, tmp_path):
    people(home)
    home.ok("prune", archive_dir=str(tmp_path / "disk"), **ANN)
    (tmp_path / "disk").rename(tmp_path / "away")
    assert "is not there" in home.ok("export", **ANN)["warnings"][0]
    assert "is not there" in home.run("export", from_archives=True, **ANN)["reason"]
    (tmp_path / "away").rename(tmp_path / "disk")
    assert home.ok("export", from_archives=True, **ANN)["exported"] == 1


def test_asking_again_finds_a_copy_from_before_the_session_got_its_title(home):
    people(home)
    backup = home.ok("backup")["backup"]
    home.sql("UPDATE sessions SET title = 'final' WHERE id = 'ann'")
    for _call in range(2):
        assert home.ok("erase", match={"title": "final"})["still_held_by"]["backups"][0]["path"] == backup
    assert home.ok("erase", match={"title": "final"}, copies="erase")["scrubbed"] == [backup]
    assert not saying(home, "zebrafish")
    home.add("ann", 1)
    assert home.ok("erase", match={"title": "final"})["erased"] == 0
