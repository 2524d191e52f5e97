"""An older release does no harm in a home that this one has written."""

import subprocess
import sys

import pytest

from tests.support.happenings import (
    RELEASES,
    back_up_daily,
    older_release,
)
from tests.support.homes import DAY, NOW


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
