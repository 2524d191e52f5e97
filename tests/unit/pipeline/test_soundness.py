"""Nothing is changed on the word of a damaged store, and the preview says so too."""

import sqlite3
import threading
import time

import pytest

from plugins.module_utils._engine.commands import maintain
from plugins.module_utils._engine.pipeline import planner
from plugins.module_utils._engine.store.backup import snapshot
from plugins.module_utils._engine.store.db import integrity
from tests.support.damage import free_a_page_in_use, lost_write, unindexed
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, noise


def hide_the_newest_message(home):
    with unindexed(home, "messages"):
        home.sql(
            "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('chat', 'user', 'still here', ?)", NOW
        )
    assert home.sql("SELECT max(timestamp) < ? FROM messages WHERE session_id = 'chat'", NOW) == [(1,)]


def hide_a_lease(home):
    with unindexed(home, "session_turn_leases"):
        home.sql("INSERT INTO session_turn_leases VALUES ('chat', 'gateway', ?, ?)", NOW, NOW + 999 * DAY)
    assert not home.sql("SELECT conversation_id FROM session_turn_leases WHERE expires_at > ?", NOW)


def hide_a_route(home):
    with lost_write(home, "gateway_routing"):
        home.sql("""INSERT INTO gateway_routing VALUES ('', 'key', '{"session_id": "chat"}', 0)""")
    assert not home.sql("SELECT entry_json FROM gateway_routing")


DAMAGE = [hide_the_newest_message, hide_a_lease, hide_a_route, free_a_page_in_use]
PATHS = {
    "new backup": ("maintain", {}),
    "new backup after rotation": ("maintain", {"backup_count": 1}),
    "reused backup": ("maintain", {"backup_reuse": "7d"}),
    "no backup": ("maintain", {"backup": False}),
    "close": ("close", {}),
    "prune": ("prune", {"older_than": 90, "backup": False}),
    "archive": ("archive", {"older_than": 90}),
    "erase": ("erase", {"match": {"ids": ["chat"]}}),
    "erase from archives": ("erase", {"match": {"ids": ["gone"]}}),
    "compact": ("compact", {"match": {"ids": ["chat", "other"]}}),
    "retitle": ("retitle", {}),
    "vacuum": ("vacuum", {"vacuum": "always"}),
    "restore": ("restore", {"ids": ["gone"]}),
    "backup": ("backup", {}),
}


def files(home):
    notes = ("/maintenance", "/.hermes-sessions-log-")
    return {path: digest for path, digest in home.files().items() if digest and not any(map(path.__contains__, notes))}


def assert_stops(home, command="maintain", status="failed", words="it is corrupt", **options):
    before = files(home)
    for check in (True, False):
        result = home.run(command, check, **options)
        assert (result["status"], result["changed"]) == (status, False) and words in result["reason"], result["reason"]
    assert files(home) == before


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("path", PATHS)
def test_every_write_path_stops_at_damage(newest, path, damage):
    command, options = PATHS[path]
    newest.add("gone", 100)
    newest.ok(vacuum="never")
    newest.ok("backup")
    newest.add("chat", 100, messages=["How do I prune the apple trees in winter?", noise("chat", 500)])
    newest.add("other", 100, messages=["And when do I prune the pear trees?", noise("other", 500)])
    newest.add("zombie", 60, open=True)
    assert newest.ok(command, check=True, **options)["changed"]
    damage(newest)
    assert_stops(newest, command, **options)


def test_the_remedy_for_a_damaged_index_brings_the_hidden_message_into_the_plan(home):
    home.add("chat", 100)
    hide_the_newest_message(home)
    assert_stops(home, words="repair.yml")
    home.ok("repair")
    assert home.ok()["pruned"] == 0


def test_an_archive_does_not_expire_on_the_word_of_a_damaged_store_that_holds_are_read_from(newest):
    newest.add("gone", 100)
    newest.ok(archive_keep="1d", backup=False)
    newest.add("chat", 1)
    later = {
        "now": NOW + 2 * DAY,
        "backup": False,
        "retention": [{"name": "case", "match": {"source": "slack"}, "hold": True}],
    }
    assert newest.ok(check=True, **later)["ids"]["expired"] == ["gone"]
    hide_the_newest_message(newest)
    assert_stops(newest, **later)


def test_old_backups_outlive_their_limits_while_the_store_is_damaged(home):
    for name in ("chat", "other"):
        home.add(name, 1)
        home.ok("backup")
    assert home.ok(check=True, backup_count=1)["backups_removed"]
    hide_the_newest_message(home)
    assert_stops(home, backup_count=1)


def test_a_database_restore_moves_aside_a_store_whose_only_fault_is_an_index(home):
    home.add("chat", 1)
    home.ok("backup")
    hide_the_newest_message(home)
    assert home.ok("restore", database="last")["moved_aside"]
    home.assert_sound()


def test_lost_routes_in_another_profile_stop_work_on_chats_only(newest):
    hide_a_route(newest.profile("gateway"))
    newest.add("terminal", 100)
    assert newest.ok()["pruned"] == 1
    newest.add("chat", 100, source="telegram")
    assert_stops(newest, status="skipped", words="Mend profile gateway")


@pytest.fixture
def checked(monkeypatch):
    """The files that were checked."""
    paths, check = [], integrity.table_faults

    def noting(connection, store):
        paths.append(connection.execute("PRAGMA database_list").fetchone()[2])
        return check(connection, store)

    monkeypatch.setattr(integrity, "table_faults", noting)
    return paths


@pytest.mark.parametrize(
    "options, of_the_store", [({}, [True, False]), ({"backup_index": True}, [False]), ({"backup": False}, [True])]
)
def test_a_run_checks_each_file_once_and_a_run_with_nothing_to_do_never(home, checked, options, of_the_store):
    home.add("chat", 100)
    assert home.ok(**options)["pruned"] == 1 and not home.ok(**options)["changed"]
    assert [path == str(home.path) for path in checked] == of_the_store


def test_a_delete_mode_store_with_a_writer_is_checked_on_a_copy_or_skipped(home, checked, monkeypatch):
    home.add("chat", 100)
    home.add("live", 0, open=True)
    hide_the_newest_message(home)
    home.sql("PRAGMA journal_mode = delete")
    with holding(home) as holder:
        holder.do("db.execute('BEGIN IMMEDIATE'); append()")
        assert_stops(home, backup=False)
        assert len(checked) == 2 and str(home.path) not in checked
        copy, clock = snapshot.copy_database, time.monotonic

        def slow_copy(*arguments):
            with monkeypatch.context() as patch:
                patch.setattr(time, "monotonic", lambda: clock() + 60)
                return copy(*arguments)

        monkeypatch.setattr(snapshot, "copy_database", slow_copy)
        assert_stops(home, status="skipped", words="longer than max_lock", backup=False)


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_facts_report_the_same_damage(newest, damage):
    newest.add("chat", 100)
    damage(newest)
    report = newest.ok("facts", gather_subset="integrity")["integrity"]
    assert report["table_faults"] and not report["ok"]


def test_a_fault_in_a_search_index_is_kept_apart_from_damage(home):
    home.add("chat", 1)
    home.sql("UPDATE messages_fts_content SET c0 = 'other words'")
    assert home.ok("backup")["backup"]
    report = home.ok("facts", gather_subset="integrity")["integrity"]
    assert (report["table_faults"], list(report["index_faults"])) == ([], ["messages_fts"])
    if sqlite3.sqlite_version_info >= (3, 44):
        assert "FTS5" in home.sql("PRAGMA integrity_check")[0][0]


@pytest.fixture
def early(monkeypatch):
    """Even a small store is checked while the run is planned."""
    monkeypatch.setattr(maintain, "_WORTH_A_THREAD", 0)
    before = threading.active_count()
    yield
    assert threading.active_count() == before


def test_an_early_check_serves_and_ends_with_the_run(home, early, checked):
    home.fill(3, 100)
    assert home.run(max_delete=1)["status"] != "ok"
    checked.clear()
    assert home.ok(backup=False)["pruned"] == 3 and len(checked) == 1


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("afterwards", [False, True])
def test_an_early_check_passes_no_damage_even_if_that_comes_later(newest, early, monkeypatch, damage, afterwards):
    newest.add("chat", 100)
    check, chart, done = integrity.table_faults, planner.chart, threading.Event()

    def checking(*arguments):
        try:
            return check(*arguments)
        finally:
            done.set()

    def charting(*arguments):
        assert done.wait(30)
        if afterwards:
            damage(newest)
        return chart(*arguments)

    monkeypatch.setattr(integrity, "table_faults", checking)
    monkeypatch.setattr(planner, "chart", charting)
    if not afterwards:
        damage(newest)
    assert "it is corrupt" in newest.run()["reason"]
    assert newest.ids() == {"chat"} and not newest.backups()
