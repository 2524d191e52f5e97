"""Each kind of damage is found, and mended by the least drastic step. Real Hermes judges the result."""

import os
import sqlite3

import pytest

from tests.support.damage import edit_schema, free_a_page_in_use, overwrite, pages_of, unindexed
from tests.support.holders import holding
from tests.support.homes import NOW, Home, noise

INDEXES = ("messages_fts", "messages_fts_trigram")


def filled(folder, schema=22):
    home = Home(folder, schema)
    home.fill(40, 200, size=600)
    home.add("chat", 1, messages=["about the lighthouse", "it is tall"])
    return home


def health(home, **options):
    return home.run("facts", gather_subset="health", **options)["health"]


def steps(result):
    return {each["step"] for each in result["repairs"]}


def assert_works(home):
    assert health(home)["status"] == "ok"
    home.assert_sound()
    assert home.search("lighthouse") == {"chat"}
    if home.schema <= 22:
        home.assert_hermes_works("chat", "lighthouse")
        assert home.hermes("result = db.delete_session('chat')")


def leaf_of(tree):
    return lambda home: overwrite(home, pages_of(home, tree)[1][-1])


def garbage_in_the_index(home):
    home.sql("UPDATE messages_fts_data SET block = zeroblob(length(block)) WHERE id > 10")


def empty_indexes(home):
    for name in INDEXES:
        home.sql(f"INSERT INTO {name}({name}) VALUES ('delete-all')" if home.schema > 22 else f"DELETE FROM {name}")


def contentless(home):
    home.sql("DROP TABLE messages_fts_trigram")
    home.sql("CREATE VIRTUAL TABLE messages_fts_trigram USING fts5(content, content='', tokenize='trigram')")


def stale_index(home):
    with unindexed(home, "messages"):
        home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('chat', 'user', 'late', ?)", NOW)


def foreign_trigger(home):
    home.sql("CREATE TRIGGER audit AFTER DELETE ON messages BEGIN INSERT INTO gone VALUES (old.id); END")


def twice(name):
    return edit_schema(f"INSERT INTO sqlite_master SELECT * FROM sqlite_master WHERE name = '{name}'")


REPAIRABLE = {
    "page of the index": (leaf_of("messages_fts_trigram_data"), "rewrite"),
    "garbage in the index": (garbage_in_the_index, "rebuild_search_index"),
    "empty indexes": (empty_indexes, "rebuild_search_index"),
    "no virtual tables": (
        edit_schema("DELETE FROM sqlite_master WHERE type = 'table' AND rootpage = 0"),
        "rebuild_search_index",
    ),
    "virtual table twice": (twice("messages_fts"), "remove_schema_entry"),
    "index twice": (twice("idx_messages_session"), "remove_schema_entry"),
    "contentless": (contentless, "rebuild_search_index"),
    "stale index": (stale_index, "reindex"),
    "freelist": (free_a_page_in_use, "rewrite"),
    "foreign trigger": (foreign_trigger, "drop_trigger"),
}


@pytest.mark.parametrize("schema", [22, 33])
@pytest.mark.parametrize("case", REPAIRABLE)
def test_it_is_repaired_as_previewed_and_no_row_changes(tmp_path, schema, case):
    damage, step = REPAIRABLE[case]
    home = filled(tmp_path / "home", schema)
    before = home.rows()
    damage(home)
    before = home.rows() if damage is stale_index else before
    found = health(home)
    assert found["status"] == "repairable" and "repair.yml" in found["problems"][0]["command"]
    damaged = home.path.read_bytes()
    preview = home.ok("repair", check=True)
    assert home.path.read_bytes() == damaged
    result = home.ok("repair")
    assert steps(result) == {step} and result["repairs"] == preview["repairs"]
    assert os.path.exists(result.get("saved") or result["moved_aside"][0])
    assert {name: rows for name, rows in home.rows().items() if name in before} == before
    assert not home.ok("repair")["changed"]
    assert home.ok("prune", older_than=90)["pruned"] == 40
    assert_works(home)


@pytest.mark.parametrize(
    "case", ["page of the index", "no virtual tables", "index twice", "contentless", "foreign trigger"]
)
def test_maintenance_stops_before_writing_and_names_the_command(tmp_path, case):
    home = filled(tmp_path / "home")
    REPAIRABLE[case][0](home)
    damaged = home.path.read_bytes()
    result = home.run()
    assert result["status"] == "failed" and "ansible-playbook repair.yml -e" in result["reason"]
    assert home.path.read_bytes() == damaged


def test_a_store_as_hermes_made_it_is_healthy(sample):
    assert health(sample)["status"] == "ok"
    assert not sample.ok("repair", salvage=True)["changed"]


def test_oddities_are_notes(tmp_path):
    home = filled(tmp_path / "home")
    home.sql("UPDATE sessions SET parent_session_id = id WHERE id = 'chat'")
    found = health(home)
    assert found["status"] == "ok" and "1 sessions are in or under a loop of parents." in found["notes"]


def test_a_check_that_runs_out_of_time_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._engine.commands.inspect.health.BUDGET", -1)
    result = filled(tmp_path / "home").ok("facts", gather_subset="health")
    assert result["health"]["status"] == "unknown" and "max_duration" in result["warnings"][0]


def test_beside_a_holder_an_index_is_rebuilt_and_a_new_file_has_to_wait(tmp_path):
    home = filled(tmp_path / "home")
    empty_indexes(home)
    with holding(home):
        assert steps(home.ok("repair")) == {"rebuild_search_index"}
    home.ids()
    leaf_of("messages_fts_trigram_data")(home)
    with holding(home):
        result = home.run("repair")
    assert result["status"] == "skipped" and result["needs_window"] and not result["changed"]


def messages(home):
    return set(home.sql("SELECT id, session_id, content FROM messages"))


@pytest.mark.parametrize("schema", [22, 33])
@pytest.mark.parametrize("table", ["messages", "sessions"])
def test_a_lost_leaf_takes_salvage_and_every_other_row_stays(tmp_path, schema, table):
    home = filled(tmp_path / "home", schema)
    before, leaf = messages(home), pages_of(home, table)[1][0]
    on_it = int.from_bytes(home.path.read_bytes()[(leaf - 1) * 4096 :][3:5], "big")
    overwrite(home, leaf)
    damaged = home.path.read_bytes()
    assert health(home)["status"] == "damaged"
    refused = home.run("repair")
    assert refused["status"] == "failed" and "hermes_maintenance_salvage" in refused["reason"]
    preview = home.ok("repair", check=True, salvage=True)
    assert home.path.read_bytes() == damaged
    result = home.ok("repair", salvage=True)
    assert result["lost"] == preview["lost"] == {"sessions": 0, "messages": 0, table: on_it}
    assert messages(home) <= before and len(before - messages(home)) == result["lost"]["messages"]
    assert len(result["placeholders"]) == result["lost"]["sessions"]
    with open(result["moved_aside"][0], "rb") as aside:
        assert aside.read() == damaged
    assert_works(home)


@pytest.mark.parametrize("schema", [22, 33])
@pytest.mark.parametrize("where", ["header", "interior page"])
def test_every_row_comes_back_from_under(tmp_path, schema, where):
    home = filled(tmp_path / "home", schema)
    before = home.rows()
    overwrite(home, 1, length=100) if where == "header" else overwrite(home, pages_of(home, "messages")[0][0])
    with pytest.raises(sqlite3.DatabaseError):
        messages(home)
    assert health(home)["status"] == "damaged"
    assert not any(home.ok("repair", salvage=True)["lost"].values())
    assert home.rows() == before
    assert_works(home)


def test_a_backup_fills_the_gaps_and_what_was_pruned_or_erased_stays_out(tmp_path):
    home = filled(tmp_path / "home")
    backup = home.ok("backup")["backup"]
    first, second = sorted(home.ids() - {"chat"})[:2]
    assert home.ok("prune", match={"ids": [first]}, backup=False)["pruned"] == 1
    assert home.ok("erase", match={"ids": [second]})["erased"] == 1
    before = messages(home), home.ids()
    for page in (pages_of(home, "sessions")[1][0], *pages_of(home, "messages")[1][:3]):
        overwrite(home, page)
    result = home.ok("repair", salvage=True)
    assert (messages(home), home.ids()) == before
    assert list(result["filled_from"]) == [backup] and not any(result["lost"].values())


@pytest.mark.parametrize("archive", ["whole", "damaged"])
def test_a_row_that_the_backup_has_only_slimmed_gets_its_text_from_the_archive(tmp_path, archive):
    home = filled(tmp_path / "home")
    home.add("bulky", 40, messages=["go", {"role": "tool", "content": noise("x", 9000) + " narwhal"}])
    (path,) = home.ok(prune_after="never", retention={"match": {"ids": ["bulky"]}, "slim_after": 30})["archives"]
    home.ok("backup")
    in_backup = messages(home)
    assert home.ok("restore", ids="bulky")["unslimmed"] == 1
    whole = messages(home)
    if archive == "damaged":
        with open(path, "r+b") as file:
            file.seek(os.path.getsize(path) // 2)
            file.write(bytes(50))
    for page in pages_of(home, "messages")[1]:
        overwrite(home, page)
    home.exactly("repair", salvage=True)
    assert messages(home) == (whole if archive == "whole" else in_backup) and whole != in_backup
    assert_works(home)


def test_a_repair_that_needs_a_window_saves_one_copy_for_both_halves(tmp_path, monkeypatch):
    home = filled(tmp_path / "home")
    empty_indexes(home)
    slow = "plugins.module_utils._engine.commands.repair.repair._too_slow"
    with monkeypatch.context() as patch:
        patch.setattr(slow, lambda _job, repairs: list(repairs)[1:])
        first = home.run("repair")
    assert first["status"] == "skipped" and len(first["repairs"]) == len(first["needs_window"]) == 1
    second = home.ok("repair")
    assert second["repairs"] == first["needs_window"]
    assert [str(each) for each in home.folder.glob("state.db.pre-repair-*")] == [first["saved"]] == [second["saved"]]


def test_a_long_message_whose_last_page_was_zeroed_comes_back_from_a_backup(tmp_path):
    home = filled(tmp_path / "home")
    home.add("long", 1, messages=["start " * 3000 + "the very end"])
    home.ok("backup")
    before, data = messages(home), bytearray(home.path.read_bytes())
    for page in (
        at
        for at in range(0, len(data), 4096)
        if data[at : at + 4] == bytes(4) and b"start the very end" in data[at : at + 4096]
    ):
        data[page : page + 4096] = bytes(4096)
    home.path.write_bytes(data)
    assert messages(home) != before and health(home)["status"] == "damaged"
    home.ok("repair", salvage=True)
    assert messages(home) == before


def test_a_store_of_zeros_is_rebuilt_from_a_backup(tmp_path):
    home = filled(tmp_path / "home")
    home.ok("backup")
    before = messages(home)
    home.path.write_bytes(bytes(home.path.stat().st_size))
    assert home.ok("repair", salvage=True)["lost"]["messages"] is None
    assert messages(home) == before
    assert_works(home)


def test_a_file_that_is_cut_short_keeps_what_is_left(tmp_path):
    home = filled(tmp_path / "home")
    before = messages(home)
    os.truncate(home.path, (max(pages_of(home, "messages")[1]) - 1) * 4096)
    result = home.ok("repair", salvage=True)
    assert messages(home) < before and len(messages(home)) > len(before) / 2 and result["lost"]["messages"] != 0
    home.assert_sound()


def trigger_names(home):
    return {name for (name,) in home.sql("SELECT name FROM sqlite_master WHERE type = 'trigger'")}


def append(home, role="user"):
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('chat', ?, 'late', ?)", role, NOW)


FEED = "BEGIN INSERT INTO messages_fts(rowid, content) VALUES (new.id, new.content); END"


@pytest.mark.parametrize("schema", [22, 31, 33])
@pytest.mark.parametrize(
    "event", ["INSERT ON messages", "INSERT ON messages WHEN new.role = 'assistant'", "UPDATE OF content ON messages"]
)
def test_only_the_trigger_that_feeds_the_index_a_second_time_goes(tmp_path, schema, event):
    home = filled(tmp_path / "home", schema)
    home.sql("CREATE TABLE tally AS SELECT 0 AS n")
    home.sql("CREATE TRIGGER counting AFTER INSERT ON messages BEGIN UPDATE tally SET n = n + 1; END")
    harmless = trigger_names(home)
    home.sql(f"CREATE TRIGGER again AFTER {event} {FEED}")
    assert home.ok("repair")["repairs"] == [{"step": "drop_trigger", "target": "again"}]
    assert trigger_names(home) == harmless and home.sql("SELECT n FROM tally") == [(0,)]
    assert_works(home)


@pytest.mark.parametrize("schema", [31, 33])
def test_an_index_that_was_fed_twice_is_built_again(tmp_path, schema):
    home = filled(tmp_path / "home", schema)
    home.sql(f"CREATE TRIGGER again AFTER INSERT ON messages {FEED}")
    append(home)
    preview, result = home.ok("repair", check=True), home.ok("repair")
    assert preview["repairs"] == result["repairs"]
    assert [each["target"] for each in result["repairs"]] == ["again", "messages_fts"]
    assert_works(home)


@pytest.mark.parametrize("schema", [22, 33])
def test_a_trigger_that_only_reads_the_index_stays(tmp_path, schema):
    home = filled(tmp_path / "home", schema)
    home.sql("CREATE TRIGGER reading AFTER INSERT ON messages BEGIN SELECT count(*) FROM messages_fts('tall'); END")
    assert not home.ok("repair")["changed"]


@pytest.mark.parametrize("schema", [22, 31, 33])
@pytest.mark.parametrize("later", [0, 7])
def test_an_index_with_a_row_of_a_segment_to_come_is_built_again(tmp_path, schema, later):
    home = filled(tmp_path / "home", schema)
    used = {segment for (segment,) in home.sql("SELECT segid FROM messages_fts_trigram_idx")}
    home.sql("INSERT INTO messages_fts_trigram_idx VALUES (?, x'', 2)", sorted(set(range(1, 99)) - used)[later])
    if not later:
        with pytest.raises(sqlite3.IntegrityError):
            append(home)
    before = trigger_names(home)
    assert home.ok("repair")["repairs"] == [{"step": "rebuild_search_index", "target": "messages_fts_trigram"}]
    assert trigger_names(home) == before
    for _each in range(10):
        append(home)
    assert_works(home)


def test_an_index_that_is_half_merged_is_healthy(tmp_path):
    home = filled(tmp_path / "home")
    for batch in range(3):
        home.fill(10, 5, prefix=f"batch{batch}")
    for pages in (-3, 3, 3, 3):
        home.sql("INSERT INTO messages_fts_trigram(messages_fts_trigram, rank) VALUES ('merge', ?)", pages)
        assert health(home)["status"] == "ok"
