"""Merging, retitling and the memory index, with no model."""

import json
import os

import pytest

from tests.support import labelled, secrets
from tests.support.harnesses import claude_session, opencode_session
from tests.support.homes import DAY, NOW
from tests.support.interrupting import at_step, watched
from tests.support.tasks import OTHERS, PHOTOS, restarted, unrelated


def merged_messages(home, result):
    return home.sql("SELECT role, content FROM messages WHERE session_id = ? ORDER BY id", *result["ids"]["created"])


def test_duplicates_become_one_ended_session_and_an_undo_brings_the_originals_back(any_home):
    originals, others = restarted(any_home), unrelated(any_home)
    any_home.sql("UPDATE sessions SET title = 'Photo move #2' WHERE id = 'photos1'")
    any_home.add("helper", 6, parent="photos0", source="subagent")
    before = any_home.rows()
    (cluster,) = any_home.ok("info", clusters=True)["clusters"]
    assert cluster["ids"] == originals and 0.3 < cluster["score"] <= 1 and "rclone" not in cluster["reason"]

    result = any_home.exactly("compact")
    (name,) = result["ids"]["created"]
    assert result["ids"]["merged"] == ["helper", *originals] and any_home.ids() == {name, *others} and result["backup"]
    assert any_home.sql(
        "SELECT title, parent_session_id, ended_at, message_count FROM sessions WHERE id = ?", name
    ) == [("Photo move", None, NOW - 5 * DAY, 4)]
    (_role, summary), _noted, *latest = merged_messages(any_home, result)
    assert all(
        text in summary
        for text in (*originals, f"Goal:\n- {PHOTOS[0][0]}", "Decisions:\n- We decided", "Open items:\n- Next step")
    )
    assert latest == list(zip(("user", "assistant"), PHOTOS[2])) and "rclone" not in json.dumps(result)
    any_home.assert_sound()

    assert any_home.exactly("restore", run="last")["ids"]["pruned"] == [name] and any_home.rows() == before


def test_a_merged_session_that_was_used_survives_the_undo(home):
    originals = restarted(home)
    (name,) = home.ok("compact")["ids"]["created"]
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', 'more', ?)", name, NOW)
    assert "have been used since" in home.ok("restore", run="last")["warnings"][0] and home.ids() == {name, *originals}


@pytest.mark.parametrize("reason", ["routed", "held", "sensitive", "open"])
def test_a_protected_member_is_left_out_and_the_rest_merge(home, reason):
    restarted(home)
    home.route("photos2") if reason == "routed" else home.sql(
        "UPDATE sessions SET ended_at = NULL WHERE id = 'photos2' AND ?", reason == "open"
    )
    marks = {
        "name": "x",
        "match": {"ids": "photos2"},
        "hold": reason == "held",
        "sensitive": reason == "sensitive",
        "archive": False,
    }
    result = home.exactly("compact", retention=marks)
    assert (result["ids"]["merged"], result["spared"]) == (["photos0", "photos1"], {reason: 1})
    assert "quokka" not in str(merged_messages(home, result))


@pytest.mark.parametrize("column", ["user_id", "chat_id", "cwd"])
def test_different_users_chats_and_projects_never_group(home, column):
    for number in range(3):
        home.add(f"s{number}", 5, messages=PHOTOS[0], **{column: f"/{number}"})
    assert not home.exactly("compact")["changed"]


@pytest.mark.parametrize(
    "reply", ["Done.", "The provider returned a rate limit error (HTTP 429). Wait a moment, or switch models."]
)
def test_a_stock_reply_joins_a_repeated_request_but_not_two_tasks_on_one_subject(home, reply):
    for name in ("logs", "logs-again"):
        home.add(name, 6, messages=["Rotate the nginx access logs on the staging server weekly", reply])
    home.add("tls", 5, messages=["Install a TLS certificate for nginx on the staging server", reply])
    assert [each["ids"] for each in home.ok("info", clusters=True)["clusters"]] == [["logs", "logs-again"]]


def test_cron_runs_do_not_group_for_sharing_a_prompt(home):
    restarted(home, source="cron")
    assert home.ok("info", clusters=True)["clusters"] == [] and not home.exactly("compact")["changed"]


def test_match_merges_what_it_names_but_not_across_users(home):
    names = unrelated(home)
    home.add("theirs", 5, user_id="2")
    result = home.exactly("compact", match={"ids": [*names, "theirs"]})
    assert result["ids"]["merged"] == names and "merged apart" in result["warnings"][0]


def test_the_preview_says_when_retention_would_remove_the_merged_session(home):
    restarted(home)
    result = home.ok("compact", check=True, prune_after=3)
    assert (
        "would archive and prune" in result["warnings"][0]
        and result["merges"][0]["delete_at"] == "2026-05-30T00:00:00Z"
    )


def test_a_group_with_a_member_that_wakes_is_skipped_whole(home):
    originals = restarted(home)
    result = watched(home, at_step("archive", lambda: home.route("photos1")), "compact")
    assert (result["created"], result["spared"], home.ids()) == (0, {"changed": 3}, set(originals))


def test_erasing_an_original_erases_the_session_that_it_was_merged_into(home):
    restarted(home)
    home.ok("compact")
    home.ok("dream")
    home.ok("erase", match={"ids": "photos2"})
    assert (
        not home.holds_text("quokka")
        and "rclone" not in (home.folder / "maintenance/memory-index.md").read_text().lower()
    )


JUNK = [
    '{"title"',
    '{"title',
    "{",
    "```json",
    '{"title" #7',
    "{ #29",
    "20260101_093000_a1b2c3",
    "2026-01-01 09:30",
    "Untitled",
    None,
]


def test_junk_titles_are_replaced_uniquely_and_can_be_put_back(any_home):
    has_source = "title_source" in any_home.columns()
    for number, title in enumerate(JUNK):
        any_home.add(
            f"j{number}",
            5,
            title=title,
            messages=["Hi, can you please " + PHOTOS[0][0] * 9],
            **({"title_source": "llm"} if has_source else {}),
        )
    fine = ["[WIP] Budget", "2026 budget", "C#", "Decaf", "东京"]
    for number, title in enumerate(fine):
        any_home.add(f"fine{number}", 5, title=title, messages=OTHERS[0])
    if has_source:
        any_home.add("own", 5, title="{odd", title_source="user", messages=OTHERS[0])
    before = any_home.rows()
    assert any_home.exactly("retitle")["ids"]["retitled"] == [f"j{number}" for number in range(len(JUNK))]
    titles = [row[0] for row in any_home.sql("SELECT title FROM sessions WHERE id LIKE 'j%' ORDER BY id")]
    assert titles[0] == "Move photo library old NAS Backblaze"
    assert all(3 <= len(title.split()) <= 7 and len(title) <= 100 and " #" not in title for title in titles)
    any_home.exactly("restore", run="last")
    assert any_home.rows() == before


def test_only_a_continuation_gets_a_number_and_no_title_holds_a_secret(home):
    home.add("root", 9, end_reason="compression", messages=[f"{secrets.TOKENS[17][0]} rotate leaked deploy token"])
    home.add("tip", 5, parent="root", title="{")
    home.add("chinese", 5, messages=["请帮我把照片库迁移到新的服务器。谢谢"])
    home.add("short", 5, messages=["hi"])
    assert home.exactly("retitle")["spared"] == {"too_short": 1}
    assert dict(home.sql("SELECT id, title FROM sessions")) == {
        "root": "Rotate leaked deploy token",
        "tip": "Rotate leaked deploy token #2",
        "chinese": "请帮我把照片库迁移到新的服务器",
        "short": None,
    }


def test_the_memory_index_is_by_topic_redacted_and_incremental(home):
    restarted(home)
    home.add("leak", 3, messages=[f"Rotate the deploy key {secrets.TOKENS[17][0]} <b>now</b>", "Rotated."])
    home.add("private", 3, cwd="/hr", messages=["Draft the dismissal letter today"])
    memory = home.write("memories/MEMORY.md", "mine")
    sensitive = {"name": "hr", "match": {"cwd": "/hr"}, "sensitive": True, "archive": False}
    assert home.exactly("dream", retention=sensitive)["indexed"] == 4
    page = (home.folder / "maintenance/memory-index.md").read_text()
    secrets.assert_clean(page)
    assert page.count("\n## ") == 2 and "`photos1`" in page and "dismissal" not in page and "<b>" not in page
    home.add("new", 1, messages=OTHERS[0])
    assert home.exactly("dream")["ids"]["indexed"] == ["new"]
    home.sql("DELETE FROM messages WHERE session_id = 'leak'")
    home.sql("DELETE FROM sessions WHERE id = 'leak'")
    assert (
        home.exactly("dream")["changed"] and "`leak`" not in (home.folder / "maintenance/memory-index.md").read_text()
    )
    assert memory.read_text() == "mine"


def test_other_harnesses_join_on_request_and_are_imported_once(home, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)
    home.add("photos0", 7, messages=PHOTOS[0])
    os.makedirs(tmp_path / ".local/share/opencode")
    claude_session(tmp_path / ".claude/projects", "c1", PHOTOS[1], at=NOW - 6 * DAY)
    opencode_session(tmp_path / ".local/share/opencode/opencode.db", "ses_1", PHOTOS[2], at=NOW - 5 * DAY)
    both = {"harnesses": "Claude Code, opencode"}
    assert not home.ok("compact")["changed"]
    assert home.ok("info", **both)["by_harness"] == {"hermes": 1, "claude_code": 1, "opencode": 1}
    assert home.ok("dream", **both)["indexed"] == 3

    result = home.exactly("compact", **both)
    assert result["merges"][0]["originals"] == ["photos0", "claude_code:c1", "opencode:ses_1"]
    assert merged_messages(home, result)[-1][1] == PHOTOS[2][1]
    home.ok("prune", older_than=1)
    assert home.ok("info", **both)["by_harness"] == {}


# Only the plain files reach the 0.8 recall that is aimed at (docs/performance.md). Never tune on the held-out one.
@pytest.mark.parametrize(
    ("parts", "precision", "recall"),
    [(labelled.PLAIN, 0.98, 0.8), (labelled.HARD, 0.97, 0.35), (labelled.HELD_OUT, 0.98, 0.45)],
)
def test_clustering_keeps_its_accuracy_on_the_model_labelled_conversations(parts, precision, recall):
    score = labelled.score(parts)
    assert score.precision >= precision and score.recall >= recall


def test_an_undo_keeps_the_merged_session_when_its_originals_cannot_come_back(home):
    restarted(home)
    result = home.ok("compact")
    os.remove(result["archives"][0])
    assert "cannot come back" in home.run("restore", run="last")["warnings"][0] and home.ids() == set(
        result["ids"]["created"]
    )


def test_the_preview_of_an_undo_knows_that_the_merged_title_will_be_free(home):
    restarted(home)
    home.sql("UPDATE sessions SET title = 'Photo move' WHERE id = 'photos2'")
    home.ok("compact")
    assert "renamed" not in home.ok("restore", check=True, run="last")


@pytest.mark.parametrize("by", ["title", "merged id"])
def test_an_erase_follows_the_text_through_merges_of_merges(home, by):
    home.add("a", 10, title="Alpha plan", messages=["the zqzqsecret of the alpha", "yes"])
    home.add("b", 9, title="Beta plan")
    home.add("c", 8, title="Gamma plan")
    (first,) = home.ok("compact", match={"ids": "a,b"})["ids"]["created"]
    home.ok("compact", match={"ids": [first, "c"]})
    erased = home.exactly("erase", match={"title": "alpha plan"} if by == "title" else {"ids": first})["ids"]["erased"]
    assert "a" in erased and ("b" in erased) == (by == "merged id") and "c" not in erased
    assert not home.holds_text("zqzqsecret") and not home.ok("info", words="zqzqsecret")["in_archives"]
