"""This release keeps its promises for what older ones left, and they do no harm in a home that it has written."""

import os
import subprocess
import sys

import pytest

from tests.support.happenings import (
    RELEASES,
    back_up_daily,
    delete_in_hermes,
    hold,
    older_release,
    opened,
    said,
)
from tests.support.homes import DAY, NOW, noise


@pytest.mark.parametrize("version", RELEASES)
@pytest.mark.parametrize(
    ("command", "options"),
    [("maintain", {"prune_after": 1}), ("backup", {"backup_count": 1}), ("erase", {"match": {"user": "1001"}})],
    ids=["maintain", "backup", "erase"],
)
def test_an_older_release_refuses_a_home_that_this_one_has_written(home, tmp_path, version, command, options):
    older = older_release(version, tmp_path)
    home.add("ann", 5, user_id="1001")
    back_up_daily(home, [0, 1])
    rows, backups = home.rows(), home.backups()
    result = older(home, command, now=NOW + 2 * DAY, **options)
    assert result["status"] != "ok" and home.rows() == rows and set(backups) <= set(home.backups())
    assert back_up_daily(home, [3])[0]["status"] == "ok"


def test_an_older_runner_is_replaced_while_its_policy_and_schedule_stay(home, tmp_path, no_real_crontab):
    older, notes = older_release("1.1.0", tmp_path), home.folder / "maintenance"
    older(home, schedule="cron", schedule_time="30 3 * * 0", prune_after="10d", python=sys.executable)
    runner, policy = (notes / "runner.pyz").read_bytes(), (notes / "policy.json").read_bytes()
    home.add("chat", 20)
    assert home.ok(schedule="keep")["pruned"] == 0
    assert (notes / "runner.pyz").read_bytes() != runner and (notes / "policy.json").read_bytes() == policy
    schedule = home.ok("facts")["schedule"]
    assert (schedule["kind"], schedule["time"]) == ("cron", "30 3 * * 0")
    subprocess.run([sys.executable, "-I", notes / "runner.pyz", "--now", str(NOW)], check=True, capture_output=True)
    assert not home.ids()


@pytest.mark.parametrize("version", RELEASES)
def test_a_hold_covers_text_that_an_older_release_slimmed_and_only_its_backup_still_has(home, tmp_path, version):
    older, keep = older_release(version, tmp_path), {"backup_keep": "never", "backup_count": 9}
    home.fill(5, 1, size=100)
    home.add("held", 40, messages=["go", {"role": "tool", "content": "narwhal " + noise("x", 9000)}])
    whole, slim = said(home, "held"), [{"match": {"ids": ["held"]}, "slim_after": 30}]
    assert older(home, retention=slim, archive_keep=10, **keep)["slimmed"] == 1
    assert older(home, now=NOW + 11 * DAY, **keep)["ids"]["expired"] == ["held"]
    theirs = set(home.backups())
    home.ok(retention=[hold(ids=["held"])], now=NOW + 12 * DAY, **keep)
    back_up_daily(home, [13, 14, 15], backup_count=1)
    assert theirs and theirs.isdisjoint(home.backups())
    home.exactly("restore", ids="held", now=NOW + 16 * DAY)
    assert said(home, "held") == whole
    home.assert_hermes_works("held", "narwhal")


@pytest.mark.parametrize("version", RELEASES)
def test_hermess_own_copies_are_searched_for_a_hold_that_an_older_release_placed(home, tmp_path, version):
    home.fill(5, 1, size=100)
    home.add("held", 5, title="Case 7", messages=["the narwhal contract", "noted"])
    theirs = home.write("state-snapshots/20260101-120000/state.db", home.path.read_bytes())
    delete_in_hermes(home, "held")
    assert older_release(version, tmp_path)(home, retention=[hold(title="case*")])["status"] == "ok"
    home.exactly()
    theirs.unlink()
    home.exactly("restore", ids="held")
    home.assert_hermes_works("held", "narwhal")


@pytest.mark.parametrize("version", RELEASES)
@pytest.mark.parametrize("has_later_backup", [False, True])
def test_a_rebuild_from_an_older_release_s_backup_heeds_later_holds_and_erasures(
    home, tmp_path, version, has_later_backup
):
    shared = {"backup_dir": str(tmp_path / "backups")}
    home.add("ann", 5, user_id="1001")
    home.add("held", 80, messages=["the narwhal contract", "noted"])
    older = older_release(version, tmp_path)(home, "backup", **shared)["backup"]
    home.ok("erase", match={"user": "1001"}, retention=[hold(ids=["held"])], now=NOW + DAY, **shared)
    back_up_daily(home, [2] * has_later_backup, **shared)
    new = opened(tmp_path / "new")
    result = new.exactly("rebuild", from_host=os.uname().nodename, at=NOW + DAY, now=NOW + 3 * DAY, **shared)
    assert result["database"] == older and new.ids() == {"held"}
    assert new.ok(now=NOW + 60 * DAY)["spared"] == {"held": 1}
    new.assert_hermes_works("held", "narwhal")


@pytest.mark.parametrize("compress", [False, True])
def test_a_wipe_before_the_upgrade_is_noticed_even_without_the_history(home, tmp_path, compress):
    names = home.fill(6, 1, size=100)
    backup = older_release("1.0.0", tmp_path)(home, "backup", compress=compress)["backup"]
    assert backup.endswith(".gz") is compress
    delete_in_hermes(home, *names)
    (home.folder / "maintenance/history.jsonl").unlink()
    assert back_up_daily(home, [1, 2], backup_count=1)[-1]["missing_sessions"] == 6
    assert home.exactly("restore", missing=True, now=NOW + 3 * DAY)["ids"]["restored"] == names
    home.assert_hermes_works(names[0], f"marker{names[0]}")


def test_the_runs_that_a_cut_journal_of_1_1_0_lacks_are_taken_from_the_history(home, tmp_path):
    older, journal = older_release("1.1.0", tmp_path), home.folder / "maintenance/journal.jsonl"
    home.fill(3, 1, size=100)
    for name in ("first", "second"):
        home.add(name, 100)
        assert older(home)["ids"]["pruned"] == [name]
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    home.add("deleted", 1, messages=["the narwhal contract", "noted"])
    home.ok("backup")
    delete_in_hermes(home, "deleted")
    assert home.exactly("restore", missing=True)["ids"]["restored"] == ["deleted"]
    home.assert_hermes_works("deleted", "narwhal")
