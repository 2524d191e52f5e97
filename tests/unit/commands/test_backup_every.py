"""Backups on nights when nothing else is due."""

import pytest

from plugins.module_utils._engine.cli import attention
from plugins.module_utils._engine.host import metrics
from tests.support.homes import DAY, NOW


@pytest.mark.parametrize("before_changes", [True, False])
def test_one_is_made_when_the_last_is_old_and_the_store_has_changed(home, before_changes):
    policy = {"backup_every": "1d", "backup_count": 2, "backup": before_changes, "backup_reuse": "30d"}
    home.add("first", 1)
    assert not home.ok()["changed"]
    assert home.exactly(**policy)["backup"]
    assert not home.ok(now=NOW + 2 * DAY, **policy)["changed"]
    home.add("second", 1)
    assert not home.ok(now=NOW + DAY / 2, **policy)["changed"]
    assert home.exactly(now=NOW + DAY - 60, **policy)["backup"]
    home.add("third", 1)
    assert len(home.exactly(now=NOW + 2 * DAY, **policy)["backups_removed"]) == 1
    assert len(home.backups()) == 2


def test_a_run_that_backs_up_anyway_makes_one(home):
    home.fill(5, 200)
    assert home.ok(backup_every="1d")["pruned"] == 5
    assert len(home.backups()) == 1


def test_a_late_one_is_a_notification_and_a_metric(home):
    home.ok("backup")
    assert home.ok("facts", backup_every="1d", now=NOW + 3 * DAY)["backup_late"] is None
    home.add("new", 1)
    assert home.ok("facts", backup_every="1d", now=NOW + DAY)["backup_late"] is None
    facts = home.ok("facts", backup_every="1d", now=NOW + 3 * DAY)
    assert "the newest backup is from" in attention.concerns({"warnings": [], "stores": [facts]})[0]
    lines = metrics.text([{**facts, "facts": facts}]).splitlines()
    assert [line[-1] for line in lines if line.startswith("hermes_sessions_backup_late")] == ["1"]
