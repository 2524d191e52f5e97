"""Whatever a run deleted comes back, cell for cell."""

import pytest

from tests.support.homes import IMAGE, NOW, run


def test_a_run_on_a_sample_store_is_reversed_exactly(sample):
    before = sample.rows()
    pruned = sample.ok(include_archived=True)
    assert pruned["pruned"] > 10 and sample.rows() != before
    result = sample.exactly("restore", run=pruned["run"])
    assert (result["ids"]["restored"], result["ids"]["reopened"]) == (pruned["ids"]["pruned"], pruned["ids"]["closed"])
    assert sample.rows() == before
    sample.assert_sound()


def test_cells_keep_their_type_and_bytes(any_home):
    cells = [b"\x00\xff blob", IMAGE, "", None, "emoji \U0001f600 \u2028 \r\n", '{"$blob": "AA=="}']
    any_home.add(
        "odd",
        100,
        messages=[
            {"content": cell, "token_count": count}
            for cell, count in zip(cells, [2**63 - 1, 1.5, "text", None, -0.25, 9e999])
        ],
    )
    any_home.sql("UPDATE messages SET reasoning = CAST(x'61ff00fe62' AS TEXT)")
    any_home.sql("UPDATE sessions SET title = CAST(x'74ff' AS TEXT), model = x'0102'")
    any_home.sql("INSERT INTO state_meta VALUES ('goal:odd', 'a private goal')")
    if "display_order" in any_home.columns("messages"):
        any_home.sql("UPDATE messages SET display_order = NULL, message_uid = NULL")
    before = any_home.rows()
    assert any_home.ok()["pruned"] == 1 and not any_home.holds_text("a private goal")
    any_home.exactly("restore", ids=["odd"])
    assert any_home.rows() == before


def test_shared_prompts_stay_until_their_last_user_goes(newest):
    for name in ("shared", "tools", "own"):
        newest.sql("INSERT INTO system_prompts VALUES (?, ?)", name, f"the {name} text")
    newest.add("old", 100, system_prompt_hash="shared", tool_names="tools")
    newest.add("older", 200, system_prompt_hash="own")
    newest.add("new", 1, tool_names="shared")
    before = newest.rows()
    newest.ok()
    assert newest.sql("SELECT hash FROM system_prompts") == [("shared",)]
    newest.ok("restore", run="last")
    assert newest.rows() == before


def test_one_id_brings_back_its_whole_conversation_and_no_other(home):
    home.add("root", 200, end_reason="compression")
    home.add("tip", 190, parent="root")
    home.add("other", 190)
    home.ok()
    assert home.exactly("restore", ids="tip")["ids"]["restored"] == ["root", "tip"]


@pytest.mark.parametrize("order", [("parent", "child"), ("child", "parent")])
def test_children_that_a_prune_detached_are_relinked_in_any_order(home, order):
    home.add("parent", 200, end_reason="branched")
    home.add("child", 50, parent="parent")
    before = home.rows()
    home.ok()
    assert home.sql("SELECT parent_session_id FROM sessions") == [(None,)]
    home.ok(prune_after=10)
    for name in order:
        home.ok("restore", ids=name)
        home.assert_sound()
    assert home.rows() == before


def test_a_taken_title_gets_a_suffix_that_does_not_capture_resume(home):
    title = "T" * 100
    home.add("old", 200, title=title)
    home.ok()
    home.add("new", 1, title=title)
    result = home.exactly("restore", ids="old")
    assert result["renamed"] == ["old"] and "(restored)" in result["warnings"][0]
    assert dict(home.sql("SELECT id, title FROM sessions")) == {"new": title, "old": "T" * 89 + " (restored)"}


def test_taken_message_ids_renumber_the_conversation_in_order(any_home):
    any_home.add("old", 200, messages=["one", "two", "three"])
    ((taken,),) = any_home.sql("SELECT id FROM messages WHERE content = 'two'")
    any_home.ok()
    any_home.add("new", 1, messages=[{"id": taken, "content": "squatter"}])
    assert any_home.exactly("restore", ids="old")["renumbered"] == ["old"]
    assert [row[0] for row in any_home.sql("SELECT content FROM messages ORDER BY id")] == [
        "squatter",
        "one",
        "two",
        "three",
    ]
    if "display_order" in any_home.columns("messages"):
        assert any_home.sql("SELECT count(*) FROM messages WHERE display_order IS NOT id") == [(0,)]
    any_home.assert_sound()


def test_the_newest_copy_wins(home):
    home.add("a", 200, messages=["first"])
    home.ok("archive", older_than=1)
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('a', 'user', 'second', ?)", NOW - 1e7)
    home.ok()
    assert home.ok("restore", ids="a")["messages"] == 2


def test_a_session_that_was_reopened_and_ended_since_is_not_reopened_by_an_undo(home):
    home.add("a", 3, open=True)
    home.ok()
    home.sql("UPDATE sessions SET ended_at = ?, end_reason = 'cli_close'", NOW)
    assert not home.exactly("restore", run="last")["changed"]


def test_last_means_the_last_run_that_changed_rows(home):
    home.add("a", 200)
    home.add("b", 50)
    home.ok()
    home.ok(prune_after=10)
    home.ok(prune_after=10)
    home.ok("backup")
    assert home.exactly("restore", run="last")["ids"]["restored"] == ["b"]


def test_last_does_not_reach_past_a_run_without_archive(home):
    home.add("a", 200)
    home.add("b", 50)
    home.ok()
    home.ok(prune_after=10, archive=False)
    result = home.ok("restore", run="last")
    assert not result["changed"] and "went with no archive" in result["warnings"][0]


def test_an_id_is_missing_only_if_no_profile_has_it(home):
    home.profile("work").add("a", 200)
    run("maintain", [home])
    assert "failed" not in run("restore", [home], ids="a")
    assert "has nope" in run("restore", [home], ids="a, nope")["msg"]


def test_archives_in_a_shared_folder_are_found_without_naming_it_again(home, tmp_path):
    home.add("a", 200)
    assert home.ok(archive_dir=str(tmp_path / "cold"))["archives"][0].startswith(str(tmp_path / "cold"))
    assert home.ok("restore", ids="a")["restored"] == 1


def test_an_undo_brings_back_its_own_session_when_the_id_was_used_again(home):
    home.add("x", 200, messages=["first life"])
    first = home.ok()["run"]
    home.add("x", 100, messages=["second life"])
    home.ok()
    home.exactly("restore", run=first)
    assert home.sql("SELECT content FROM messages") == [("first life",)]


def test_later_messages_in_an_older_archive_are_named_and_can_be_added(home):
    home.add("x", 200)
    home.ok("backup")
    older = home.backups()[0]
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES ('x', 'user', 'later', ?)", NOW - 1e7)
    home.ok()
    home.ok("restore", database=str(older))
    home.ok(restore_grace=0)
    result = home.ok("restore", ids="x")
    assert result["messages"] == 2
    assert home.ok("restore", src=result["warnings"][0].split("src=")[1].rstrip("."))["messages"] == 3


def test_slimmed_originals_are_laid_over_rows_from_a_backup(home):
    home.add("x", 70, messages=["hi", {"role": "tool", "content": "y" * 9000}])
    before = home.rows()
    home.ok(retention={"match": {"source": "cli"}, "slim_after": 60})
    home.ok("restore", src=home.ok(prune_after=60, archive=False)["backup"])
    assert home.rows() == before
