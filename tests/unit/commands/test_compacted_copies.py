import gzip
from contextlib import closing

import pytest

from plugins.module_utils._engine.runtime.writing.write_context import WriteContext
from plugins.module_utils._engine.store.db import schema as schemas
from plugins.module_utils._engine.store.hermes import surplus
from tests.support.homes import DAY, NOW, Home, noise

REMOVE = {"compacted_copies": "remove"}
TURNS = ["zebra plan", "ok", "next " + noise("a", 3000), "ok", "last question", "last answer"]


def compacted_chat(home, times=20, turns=TURNS, routed=True):
    """The rows that test_what_real_hermes_compacted shows Hermes to write."""
    home.add("chat", 1, open=True, source="telegram", messages=turns)
    if "display_identity" in home.columns("messages"):
        home.sql("UPDATE messages SET display_identity = CAST(timestamp AS BLOB)")
    columns = ", ".join(set(home.columns("messages")) - {"id", "active", "compacted", "display_order"})
    for _time in range(times):
        home.sql("UPDATE messages SET active = 0, compacted = 1 WHERE active = 1")
        home.sql(f"INSERT INTO messages({columns}) SELECT {columns} FROM messages ORDER BY id LIMIT {len(turns)}")
    if routed:
        home.route("chat")


def count(home):
    return home.sql("SELECT count(*) FROM messages")[0][0]


def test_what_real_hermes_compacted(home):
    home.add("chat", 1, open=True, source="telegram", messages=TURNS)
    home.route("chat")
    home.hermes("for _ in range(20): result = db.archive_and_compact('chat', db.get_messages_as_conversation('chat'))")
    before, counted = home.rows(), home.ok()
    assert counted["compacted_copies"]["messages"] == 114 and not counted["changed"]
    assert home.exactly(**REMOVE)["ids"]["trimmed"] == ["chat"]
    assert home.sql("SELECT active, content FROM messages ORDER BY id") == [
        (on, each) for on in (0, 1) for each in TURNS
    ]
    assert home.exactly("restore", run="last")["untrimmed"] == 1
    assert home.rows() == before and not home.ok(**REMOVE)["changed"]
    home.ok(restore_grace=0, **REMOVE)
    home.assert_hermes_works("chat", "zebra")


@pytest.mark.parametrize("schema", [31, 33])
def test_no_other_cell_changes_and_undo_brings_back_each(tmp_path, schema):
    home = Home(tmp_path / "home", schema)
    compacted_chat(home, 4)
    first = home.sql("SELECT min(id) FROM messages")[0][0]
    home.sql("UPDATE messages SET display_order = NULL WHERE id - ? IN (0, 7)", first)
    home.sql("UPDATE messages SET compacted = 0 WHERE id = ?", first + 14)  # rewound
    before = home.rows()
    home.exactly(**REMOVE)
    assert count(home) == 13 and set(home.rows()["messages"]) < set(before["messages"])
    home.exactly("restore", run="last")
    assert home.rows() == before
    home.assert_sound()


def test_an_idle_run_reads_no_message_again(home, monkeypatch):
    compacted_chat(home, 3)
    first = home.ok()["compacted_copies"]
    monkeypatch.delattr(surplus, "find")
    assert home.ok()["compacted_copies"] == first and first["messages"] == 12


@pytest.mark.parametrize("schema", [22, 31, 33])
def test_looking_for_copies_reads_only_inactive_entries_of_an_index(tmp_path, schema):
    home, queries = Home(tmp_path / "home", schema), []
    with closing(home.connect()) as connection:
        inspected = schemas.inspect(connection)
        connection.set_trace_callback(queries.append)
        surplus.suspects(connection, inspected)
    plan = str(home.sql(f"EXPLAIN QUERY PLAN {queries[0]}"))
    assert "COVERING INDEX idx_messages_session_active (session_id=? AND active=?)" in plan


def test_a_hold_recent_activity_or_a_lock_behind_a_route_protects(home):
    compacted_chat(home, 3)
    assert not home.ok(min_idle="2d", **REMOVE)["changed"]
    home.sql("INSERT INTO compression_locks VALUES ('chat', 'gateway', ?, ?)", NOW, NOW + 60)
    assert not home.ok(**REMOVE)["changed"]
    home.sql("DELETE FROM compression_locks")
    assert home.ok(check=True, **REMOVE)["changed"]
    assert not home.ok(retention=[{"name": "case", "match": {"ids": ["chat"]}, "hold": True}], **REMOVE)["trimmed"]


def test_a_conversation_pruned_later_comes_back_by_id_and_then_its_copies(home):
    compacted_chat(home, 3, routed=False)
    before = home.rows()["messages"]
    trimming = home.ok(**REMOVE)["run"]
    assert home.ok(now=NOW + 100 * DAY)["pruned"] == 1
    assert "Restore a pruned one by ids" in home.run("restore", run=trimming)["reason"]
    assert home.exactly("restore", ids=["chat"])["messages"] == 12
    home.ok("restore", run=trimming)
    assert home.rows()["messages"] == before


def test_slimming_in_the_same_run_is_undone_too(home):
    compacted_chat(home, 3, [*TURNS, {"role": "tool", "content": noise("b", 200_000)}], routed=False)
    before = home.rows()
    result = home.exactly(retention=[{"name": "all", "match": {"source": "telegram"}, "slim_after": "3h"}], **REMOVE)
    assert (result["slimmed"], result["trimmed"], count(home)) == (1, 1, 14)
    home.exactly("restore", run="last")
    assert home.rows() == before


@pytest.mark.parametrize("how", ["erase", "expiry"])
def test_erasing_and_expiry_reach_the_records(home, how):
    def archived():
        return b"zebra" in b"".join(gzip.decompress(each.read_bytes()) for each in home.archives())

    compacted_chat(home, 3, routed=False)
    home.ok(archive_keep="2d", **REMOVE)
    assert archived()
    home.ok("erase", match={"ids": ["chat"]}) if how == "erase" else home.ok(now=NOW + 3 * DAY)
    assert not archived()


def test_a_lock_taken_after_the_plan_stops_the_removal(home, monkeypatch):
    def lock_first(site):
        home.sql("INSERT INTO compression_locks VALUES ('chat', 'gateway', ?, ?)", NOW, NOW + 60)

    compacted_chat(home, 3)
    monkeypatch.setattr(WriteContext, "owe_space", lock_first)
    result = home.ok(**REMOVE)
    assert (result["trimmed"], count(home)) == (0, 24) and "stay until a later run" in str(result["warnings"])
