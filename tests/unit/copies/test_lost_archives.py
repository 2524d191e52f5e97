"""Once an archive is lost, a backup from before it stays for as long as it alone has the text."""

import os
import shutil
import time

import pytest

from plugins.module_utils._engine.store.archive.container import Archive
from tests.support.happenings import aged, back_up_daily, said, say, told
from tests.support.homes import DAY, NOW
from tests.support.interrupting import at_step, die, in_child, watched

SLIMMING = {"retention": [{"name": "all", "match": {"source": "cli"}, "slim_after": 10}], "prune_after": "never"}


def lose(result):
    for path in result["archives"]:
        os.unlink(path)


def pruned_and_lost(home, **options):
    """Returns the backup that the prune made."""
    home.fill(3, 1, size=100)
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    result = home.ok(**options)
    lose(result)
    return result["backup"]


def snapshot_in_hermes(home, days_ago):
    name = time.strftime("%Y%m%d-%H%M%S", time.gmtime(NOW - days_ago * DAY))
    folder = home.folder / "state-snapshots" / name
    folder.mkdir(parents=True)
    aged(shutil.copyfile(home.path, folder / "state.db"), days_ago)
    return aged(folder, days_ago)


def test_the_backup_stays_until_the_session_is_back(home):
    backup = pruned_and_lost(home)
    back_up_daily(home, [1], backup_count=1)
    home.add("later", 1)
    result = home.exactly("backup", backup_count=1, now=NOW + 2 * DAY)
    assert f"{backup} stays: it has text of case, whose archive" in told(result) and len(result["backups_removed"]) == 1
    assert home.exactly("restore", ids=["case"], now=NOW + 2 * DAY)["ids"]["restored"] == ["case"]
    home.assert_hermes_works("case", "narwhal")
    assert not back_up_daily(home, [3], backup_count=1)[0]["warnings"] and not os.path.exists(backup)


def test_the_backup_stays_if_the_run_was_killed_and_its_archive_lost_before_the_next(home):
    home.fill(3, 1, size=100)
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    assert in_child(lambda: watched(home, at_step("count", die))) and "case" not in home.ids()
    (backup,) = home.backups()
    shutil.rmtree(home.folder / "session-archive")
    home.add("later", 1)
    assert f"{backup} stays: it has text of case" in told(home.exactly("backup", backup_count=1, now=NOW + DAY))
    assert home.exactly("restore", ids=["case"], now=NOW + DAY)["restored"] == 1
    home.assert_hermes_works("case", "narwhal")


@pytest.mark.parametrize(("keep", "stays"), [(30, False), (60, True), ("never", True)])
def test_it_stays_no_longer_than_the_archive_would_have(home, keep, stays):
    backup = pruned_and_lost(home, archive_keep=keep)
    back_up_daily(home, [40], backup_count=1)
    assert os.path.exists(backup) is stays


def test_of_several_backups_with_the_same_text_only_one_stays(home):
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    earlier = home.ok("backup", now=NOW - DAY)["backup"]
    home.fill(3, 1, size=100)
    result = home.ok()
    lose(result)
    back_up_daily(home, [1, 2], backup_count=1)
    assert sum(map(os.path.exists, (earlier, result["backup"]))) == 1


def test_it_does_not_stay_for_what_was_erased(home):
    backup = pruned_and_lost(home)
    home.ok("erase", match={"ids": ["case"]}, copies="report")
    back_up_daily(home, [1], backup_count=1)
    assert not os.path.exists(backup)


def test_it_stays_if_it_cannot_be_read(home):
    backup = pruned_and_lost(home)
    with open(backup, "r+b") as file:
        file.write(bytes(4096))
    assert "cannot be read, and may have text of case" in told(back_up_daily(home, [1], backup_count=1)[0])
    assert os.path.exists(backup)


def test_it_stays_for_slimmed_text(home):
    home.add("bulky", 20, messages=["read it", {"role": "tool", "content": "narwhal " * 2000}, "done"])
    result = home.ok(**SLIMMING)
    assert result["slimmed"] == 1
    lose(result)
    back_up_daily(home, [1, 2], backup_count=1)
    home.ok("restore", ids=["bulky"], now=NOW + 2 * DAY)
    assert said(home, "bulky").count("narwhal") == 2000


def test_it_stays_for_slimmed_reasoning(home):
    home.add("bulky", 20, messages=["think", {"role": "assistant", "content": "done", "reasoning": "narwhal " * 2000}])
    result = home.ok(**SLIMMING)
    assert result["slimmed"] == 1
    lose(result)
    back_up_daily(home, [1, 2], backup_count=1)
    home.exactly("restore", ids=["bulky"], now=NOW + 2 * DAY)
    assert home.sql("SELECT reasoning FROM messages WHERE reasoning NOT NULL") == [("narwhal " * 2000,)]
    home.assert_hermes_works("bulky", "think")
    back_up_daily(home, [3], backup_count=1)
    assert not os.path.exists(result["backup"])


def test_a_snapshot_that_hermes_took_stays_too(home):
    home.fill(3, 1, size=100)
    home.add("case", 100, messages=["the narwhal contract", "noted"])
    older = snapshot_in_hermes(home, 50)
    lose(home.ok(backup=False))
    snapshot_in_hermes(home, 40)
    assert "stays: it has text of case" in told(home.exactly("tidy", older_than="30d")) and older.exists()
    assert home.exactly("restore", ids=["case"])["ids"]["restored"] == ["case"]
    home.assert_hermes_works("case", "narwhal")
    home.exactly("tidy", older_than="30d")
    assert not older.exists()


def test_it_stays_for_what_a_database_restore_archived(home):
    home.fill(3, 1, size=100)
    old = home.ok("backup")["backup"]
    home.add("later", 1, messages=["the narwhal contract", "noted"])
    lose(home.ok("restore", database=old))
    back_up_daily(home, [1, 2, 3], backup_count=1)
    assert home.ok("restore", ids=["later"], now=NOW + 3 * DAY)["ids"]["restored"] == ["later"]


@pytest.mark.parametrize("prune_after", ["never", 5])
def test_the_remedy_also_brings_a_later_turn_of_a_session_that_is_still_there(home, prune_after):
    home.fill(3, 1, size=100)
    home.add("case", 10, messages=["the narwhal contract", "noted"])
    old = home.ok("backup")["backup"]
    say(home, "case", "and its tusk", NOW - 9 * DAY)
    lose(home.ok("restore", database=old))
    home.ok(prune_after=prune_after, restore_grace=0)
    assert "stays: it has text of case" in told(back_up_daily(home, [1, 2, 3], backup_count=1)[-1])
    home.exactly("restore", ids=["case"], now=NOW + 3 * DAY)
    assert said(home, "case").endswith("and its tusk")
    home.assert_hermes_works("case", "tusk")
    assert not back_up_daily(home, [4], backup_count=1)[0]["warnings"] and len(home.backups()) == 1


@pytest.mark.parametrize("then", ["restored", "expired"])
@pytest.mark.parametrize("policy", [{}, SLIMMING], ids=["pruned", "slimmed"])
def test_an_older_record_of_the_session_outlasts_its_own_date(home, policy, then):
    policy = {"prune_after": 90, **policy, "archive_keep": 60, "backup": False, "restore_grace": 0}
    home.add("case", 100, messages=["the narwhal contract", {"role": "tool", "content": "tusk " * 2000}, "noted"])
    (older,) = home.ok(**policy)["archives"]
    home.ok("restore", ids=["case"], now=NOW + DAY)
    lose(home.ok(**policy, now=NOW + 30 * DAY))
    result = home.exactly(**policy, now=NOW + 70 * DAY)
    assert f"{older} stays: it may have text of case" in told(result) and not result["expired"]
    if then == "restored":
        home.exactly("restore", ids=["case"], now=NOW + 70 * DAY)
        assert said(home, "case").count("tusk") == 2000
        home.assert_hermes_works("case", "narwhal")
    home.ok(**policy, now=NOW + (71 if then == "restored" else 91) * DAY)
    assert not os.path.exists(older)


def test_slimmed_text_expires_on_time_although_the_archive_of_the_rest_is_lost(home):
    home.add("case", 20, messages=["read it", {"role": "tool", "content": "tusk " * 2000}, "done"])
    home.ok(**SLIMMING, archive_keep=60, backup=False)
    lose(home.ok(prune_after=30, backup=False, now=NOW + 30 * DAY))
    assert home.ok(now=NOW + 70 * DAY)["ids"]["expired"] == ["case"]


@pytest.mark.parametrize("is_archived_anew", [True, False])
def test_expired_slimmed_text_comes_from_a_later_archive_and_never_from_a_backup(home, is_archived_anew):
    home.add("case", 20, messages=["the narwhal", {"role": "tool", "content": "tusk " * 2000}, "done"])
    home.ok(**SLIMMING, archive_keep=10, backup_keep="never")
    if is_archived_anew:
        slim = home.ok("backup")["backup"]
        home.ok("restore", ids=["case"])
        assert home.ok("restore", database=slim, now=NOW + 5 * DAY)["ids"]["archived"] == ["case"]
    later = {"now": NOW + 12 * DAY, "restore_grace": 0, "backup_keep": "never", "backup_count": 9}
    ids = home.ok(prune_after=30, **later)["ids"]
    assert ids["pruned"] == ids["expired"] == ["case"]
    home.exactly("restore", ids=["case"], now=NOW + 12 * DAY)
    assert said(home, "case").count("tusk") == 2000 * is_archived_anew
    home.assert_hermes_works("case", "narwhal")


def test_only_the_archives_since_a_backup_are_read_before_it_goes(home, monkeypatch):
    for night in range(6):
        home.add(f"old{night}", 100)
        home.ok(now=NOW + night * DAY, backup_count=1, backup_every="1h")
    read, entries = set(), Archive.entries
    monkeypatch.setattr(Archive, "entries", lambda archive, *ids: read.add(archive.path) or entries(archive, *ids))
    assert back_up_daily(home, [6], backup_count=1)[0]["backups_removed"]
    assert 1 <= len(read) <= 2
