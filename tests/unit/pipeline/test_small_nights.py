"""The merge of the search index waits until it pays, or until text must really be gone."""

import pytest

from tests.support.homes import DAY, NOW
from tests.support.interrupting import watched


@pytest.fixture
def busy(home):
    home.fill(40, 1, prefix="new")
    home.add("old", 100, messages=["zqzqgone"])
    return home


def indexed(home):
    """Whether the index's pages still have the word, which shares no prefix with another."""
    return bool(home.sql("SELECT 1 FROM messages_fts_data WHERE instr(block, CAST('qzqgone' AS BLOB))"))


def test_a_small_archived_prune_neither_merges_nor_rewrites(busy):
    assert busy.exactly()["strategy"]["vacuum"] == "punch"
    assert indexed(busy) and not busy.search("zqzqgone")
    busy.assert_sound()


def test_small_nights_add_up_to_a_merge(busy):
    for night in range(1, 7):
        busy.fill(1, 90.5 - night, prefix=f"night{night}-")
    merged = []
    for night in range(7):
        reports = []
        assert watched(busy, lambda report, to=reports: to.append(report["step"]), now=NOW + night * DAY)["pruned"] == 1
        merged.append("merge" in reports)
    assert merged.count(True) == 1 and merged.index(True) >= 4


@pytest.mark.parametrize(
    "options",
    [
        {"archive": False},
        {"retention": {"name": "private", "match": {"ids": "old"}, "sensitive": True, "archive_keep": 30}},
        {"vacuum": "always"},
    ],
)
def test_a_delete_that_is_meant_for_good_merges_at_once(busy, options):
    assert busy.exactly(**options)["pruned"] == 1 and not busy.holds_text("qzqgone")


@pytest.mark.parametrize(("command", "options"), [("erase", {"match": {"ids": "old"}}), ("vacuum", {})])
def test_an_erase_or_a_vacuum_makes_up_for_the_merge(busy, command, options):
    busy.ok()
    assert indexed(busy)
    busy.ok(command, **options)
    assert not busy.holds_text("qzqgone") and not busy.ok(command, **options)["changed"]


def test_the_words_leave_the_index_when_their_archive_expires(busy):
    busy.ok(archive_keep=2)
    assert indexed(busy)
    assert busy.exactly(archive_keep=2, now=NOW + 3 * DAY)["expired"] == 1
    assert not busy.holds_text("qzqgone")


def test_the_expiry_of_an_older_archive_is_no_reason_to_merge(busy):
    busy.add("first", 200)
    busy.ok(archive_keep=2, prune_after=150, vacuum="always")
    busy.ok(archive_keep=30, now=NOW + DAY)
    assert busy.ok(archive_keep=30, now=NOW + 3 * DAY)["expired"] == 1 and indexed(busy)


@pytest.mark.parametrize(
    ("going", "incremental", "method"),
    [(1, False, "punch"), (6, False, "punch"), (6, True, "incremental"), (20, False, "full")],
)
def test_the_preview_foresees_the_size_for_each_method(home, going, incremental, method):
    home.fill(40, 1, prefix="new", size=5000)
    home.fill(going, 100, size=5000)
    home.ok("vacuum", vacuum="always", incremental_vacuum=incremental, backup=False)
    preview, result = home.ok(check=True), home.ok()
    assert preview["strategy"]["vacuum"] == result["strategy"]["vacuum"] == method
    assert preview["bytes_after"] == pytest.approx(result["bytes_after"], rel=0.1)
