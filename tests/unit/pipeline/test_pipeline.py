"""The main job, on every schema."""

import gzip
import json
import stat

import pytest

from plugins.module_utils._engine.model.errors import InputError
from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.store.notes import maintenance
from tests.support.homes import DAY, NOW, Home, run


def test_sample_stores_end_as_the_preview_says_and_stay_sound(sample):
    result = sample.exactly()
    assert "20260108_000000_e00001" in result["ids"]["closed"]
    assert "20260108_000000_e00001" in result["ids"]["pruned"]
    assert result["ids"]["archived"] == result["ids"]["pruned"]
    assert result["sessions"] == len(sample.ids()) == sum(result["spared"].values())
    sample.assert_sound()


@pytest.mark.parametrize(("going", "method"), [(3, "batches"), (40, "rebuild")])
def test_deleted_words_leave_the_file(any_home, going, method):
    any_home.fill(20, 1, prefix="new")
    any_home.fill(going, 100, prefix="zqzqgone")
    assert any_home.holds_text("markerzqzqgone")
    result = any_home.exactly()
    assert (result["pruned"], result["strategy"]["delete"]) == (going, method)
    assert result["freed_bytes"] > 0
    assert not any_home.holds_text(
        "markerzqzqgone" if any_home.schema == 33 else "zqzqgone"
    )  # there a marker names the id for a week
    assert any_home.search("markernew00003") == {"new00003"}
    any_home.assert_sound()


def test_deleted_words_leave_a_store_that_shrinks_incrementally(any_home):
    any_home.fill(40, 1, prefix="new")
    any_home.add("first", 100)
    any_home.add("second", 80, messages=["a zqzqsecret word"])
    assert any_home.ok(vacuum="always")["strategy"]["vacuum"] == "full"
    assert any_home.exactly(prune_after="70d", archive=False)["strategy"]["vacuum"] == "incremental"
    assert not any_home.holds_text("zqzqsecret")
    any_home.assert_sound()


def test_zombies_end_at_their_last_activity_with_a_reason_that_hermes_reopens(home):
    home.add("zombie", 3, open=True)
    home.add("desk", 3, open=True, source="desktop")
    home.add("resting", 0.5, open=True)
    result = home.exactly("close")
    assert result["ids"]["closed"] == ["zombie"]
    assert home.sql("SELECT ended_at, end_reason FROM sessions WHERE id = 'zombie'") == [(NOW - 3 * DAY, "agent_close")]
    assert result["spared"]["open"] == 2
    assert result["backup"] is None


def test_the_summary_line_and_the_net_effect_on_the_disk(home):
    home.fill(30, 100, size=20000)
    home.add("zombie", 3, open=True)
    preview, result = home.ok(check=True), home.ok()
    assert result["summary"].startswith("default: zombies=1 pruned=30 freed=")
    assert "MB remaining=1 sessions, 2 messages, net=-" in result["summary"]
    assert result["backup_bytes"] == home.backups()[0].stat().st_size == pytest.approx(preview["backup_bytes"], 0.1)
    assert result["archive_bytes"] == sum(path.stat().st_size for path in home.archives())
    assert 0.5 < preview["archive_bytes"] / result["archive_bytes"] < 2
    assert result["net_bytes"] == result["backup_bytes"] + result["archive_bytes"] - result["freed_bytes"]
    assert preview["estimate"] and not result["estimate"]


def test_each_safety_net_has_its_own_switch(home):
    home.add("a", 100)
    home.add("b", 50)
    assert home.exactly(backup=False)["archived"] == 1 and not home.backups()
    archives = home.archives()
    assert home.exactly(archive=False, prune_after=30)["backup"] and home.archives() == archives


def test_transcript_files_go_with_their_session_and_come_back(home):
    home.add("a", 100)
    home.add("a_b", 1)
    going = {
        name: f"{name} \xff".encode("latin-1")
        for name in ("a.json", "a.jsonl", "session_a.json", "request_dump_a_20260101_000000_1.json")
    }
    staying = ["a_b.json", "request_dump_a_b_20260101_000000_1.json", "request_dump_a_b_7.json", "notes.txt"]
    for name, content in {**going, **dict.fromkeys(staying, b"x")}.items():
        home.write(f"sessions/{name}", content)
    home.exactly()
    assert sorted(path.name for path in (home.folder / "sessions").iterdir()) == sorted(staying)
    home.ok("restore", ids="a")
    assert {name: (home.folder / "sessions" / name).read_bytes() for name in going} == going


def test_files_are_private_and_archives_open_with_ordinary_tools(home):
    home.add("a", 100, title="private words")
    result = home.ok()
    for path in home.folder.glob("*/**/*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    lines = [json.loads(line) for line in gzip.decompress(home.archives()[0].read_bytes()).splitlines()]
    assert [line["type"] for line in lines] == ["header", "row", "row", "row", "entry", "trailer"]
    assert lines[0]["format"] == 2 and lines[2]["row"]["content"] == "question about a"
    assert "private words" not in json.dumps(result) + (home.folder / "maintenance/history.jsonl").read_text()


def test_a_second_run_skips_at_once_while_the_first_has_the_lock(home):
    home.add("a", 100)
    with maintenance.lock(Store(str(home), "default")):
        result = home.run()
    assert (result["status"], result["locked"]) == ("skipped", True)
    assert "another maintenance run" in result["reason"] and home.ids() == {"a"}


def test_runs_are_recorded_and_show_in_the_facts(home):
    home.add("a", 100, source="cron", input_tokens=5, output_tokens=2, estimated_cost_usd=1.0, actual_cost_usd=0.25)
    home.add("b", 3, open=True)
    before = home.files()
    facts = home.ok("facts")
    assert home.files() == before
    assert (facts["schema"], facts["messages"], facts["tokens"], facts["cost"], facts["last_run"]) == (
        22,
        4,
        7,
        0.25,
        None,
    )
    assert facts["by_source"] == {"cron": 1, "cli": 1}
    assert (facts["by_age"]["week"], facts["by_age"]["year"], facts["by_state"]["zombie"]) == (1, 1, 1)
    result = home.ok()
    assert home.ok("facts")["last_run"]["run"] == result["run"]
    (entry,) = map(json.loads, (home.folder / "maintenance/history.jsonl").read_text().splitlines())
    assert entry["format"] == 1 and entry["by_rule"] == {"zombie_after": {"closed": 1}, "cron": {"pruned": 1}}
    assert entry["proof"]["final"] == {"sessions": 1, "messages": 2}


def test_a_future_now_is_only_a_forecast(home):
    home.add("a", 1)
    assert home.ok(check=True, now="2100-01-01")["pruned"] == 1
    with pytest.raises(InputError, match="future"):
        home.run(now="2100-01-01")


def test_prune_leaves_the_space_for_a_later_vacuum(home):
    home.fill(30, 100)
    assert home.exactly("prune", older_than=90)["strategy"]["vacuum"] == "none"
    assert home.exactly("vacuum")["freed_bytes"] > 100_000


def test_vacuum_always_rewrites_once(home):
    home.fill(10, 1)
    home.fill(10, 1, prefix="more")
    assert not home.ok("vacuum")["changed"]
    assert home.exactly("vacuum", vacuum="always")["strategy"]["vacuum"] == "full"


def test_archive_copies_once_and_again_when_the_conversation_grows(home):
    home.add("a", 0.01, open=True, source="telegram")
    home.add("b", 10)
    assert home.exactly("archive", match={"source": "telegram"})["ids"]["archived"] == ["a"]
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('a', 'user', 'more', ?)", NOW)
    assert home.exactly("archive", match={"source": "telegram"})["archived"] == 1
    assert home.ids() == {"a", "b"} and not home.backups()


def test_archive_moves_hides_and_unhides(home):
    home.add("a", 50)
    home.add("b", 10)
    assert home.exactly("archive", older_than=5, action="hide")["hidden"] == 2
    assert home.ok(prune_after=1)["spared"] == {"hidden": 2}
    assert home.exactly("archive", older_than=30, action="unhide")["ids"]["unhidden"] == ["a"]
    assert home.exactly("archive", older_than=5, action="move")["ids"]["pruned"] == ["a"]


def test_a_trigger_that_deletes_more_than_planned_fails_the_store(home):
    home.add("a", 100)
    home.fill(5, 1)
    home.sql(
        "CREATE TRIGGER greedy AFTER DELETE ON sessions BEGIN DELETE FROM messages WHERE session_id = 'old00001'; END"
    )
    result = home.run()
    assert result["status"] == "failed" and "do not add up" in result["reason"] and result["backup"]


def test_bad_stores_name_cause_and_remedy_and_the_others_are_still_maintained(tmp_path):
    good = Home(tmp_path / 'it\'s "my" héme ?#%20 目录')
    corrupt, garbage, empty, millis = (good.profile(name) for name in ("corrupt", "garbage", "empty", "millis"))
    good.add("a", 100)
    corrupt.fill(50, 100)
    with corrupt.path.open("r+b") as file:
        file.seek(corrupt.path.stat().st_size // 8192 * 4096)
        file.write(b"\xff" * 40960)
    garbage.path.write_bytes(b"not a database" * 100)
    empty.path.write_bytes(b"")
    millis.add("m", 100, started_at=NOW * 1000, messages=[{"content": "x", "timestamp": NOW * 1000}])
    before = {each.path: each.path.read_bytes() for each in (corrupt, garbage, empty, millis)}

    result = run("maintain", [good])
    stores = {store["profile"]: store for store in result["stores"]}
    assert {name: store["status"] for name, store in stores.items()} == {
        "default": "ok",
        "corrupt": "failed",
        "garbage": "failed",
        "empty": "skipped",
        "millis": "skipped",
    }
    assert stores["default"]["pruned"] == 1
    assert result["failed"] and str(corrupt.path) in result["msg"] and "repair.yml" in stores["garbage"]["reason"]
    assert "not Unix seconds" in stores["millis"]["reason"] and any(
        str(empty.path) in each for each in result["warnings"]
    )
    assert before == {path: path.read_bytes() for path in before}
    assert not corrupt.backups()


@pytest.mark.parametrize("keep_index", [True, False])
def test_a_preview_reads_the_wal_of_a_killed_writer_and_leaves_it_alone(home, tmp_path, keep_index):
    copy = Home(tmp_path / "copy")
    holder = home.connect()
    holder.execute("SELECT 1 FROM sessions").fetchall()
    home.add("in_wal", 100)
    for suffix in ("", "-wal", "-shm")[: 2 + keep_index]:
        copy.write("state.db" + suffix, (home.folder / f"state.db{suffix}").read_bytes())
    holder.close()
    before = copy.files()
    assert copy.ok(check=True)["ids"]["pruned"] == ["in_wal"]
    after = copy.files()
    assert after.keys() == before.keys() and all(
        after[name] == before[name] for name in before if not name.endswith("-shm")
    )
    assert copy.ok()["ids"]["pruned"] == ["in_wal"]


def test_the_estimate_allows_for_the_pages_that_empty_tables_keep(sample):
    options = {"prune_after": 1, "include_archived": True}
    preview, result = sample.ok(check=True, **options), sample.ok(**options)
    assert result["pruned"] and 0.7 < preview["bytes_after"] / result["bytes_after"] < 1.5
