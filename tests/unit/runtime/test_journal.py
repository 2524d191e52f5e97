"""An undo knows all that a run did, even a killed one, and says what it cannot bring back."""

import json
import os

import pytest

from plugins.module_utils._engine.rules.space import strategy
from tests.support import interrupting
from tests.support.homes import DAY, NOW


def killed_after_some_deletes(home):
    def watcher(progress):
        if progress["step"] == "archive" and len(home.ids()) < 30:
            interrupting.die()

    def work():
        strategy.SLICE_BYTES = 5000
        interrupting.watched(home, watcher)

    assert interrupting.in_child(work)
    assert 24 < len(home.ids()) < 30


@pytest.mark.parametrize("rerun", [False, True])
def test_a_killed_run_is_reversed_with_the_run_that_finished_it(home, rerun):
    home.add("earlier", 100)
    home.ok()
    home.fill(24, 1, prefix="new")
    home.fill(6, 100)
    before = home.rows()
    killed_after_some_deletes(home)
    if rerun:
        assert 0 < home.ok()["pruned"] < 6
    assert "missing_sessions" not in home.exactly("restore", run="last")
    assert home.rows() == before


@pytest.mark.parametrize("how", ["expired", "deleted"])
def test_an_undo_says_what_did_not_come_back_and_fails(home, how):
    home.add("brief", 100, source="cron")
    home.add("zombie", 2, open=True)
    first = home.ok(retention=[{"match": {"source": "cron"}, "archive_keep": 1}])
    if how == "expired":
        assert home.ok(now=NOW + 2 * DAY)["expired"] == 1
    else:
        os.unlink(first["archives"][-1])
    rehearsal = home.run("info", verify="rehearsal")
    assert (rehearsal["status"], len(rehearsal["verified"]["faults"])) == (
        ("ok", 0) if how == "expired" else ("failed", 1)
    )
    for check in (True, False):
        result = home.run("restore", check, run="last")
        assert (result["status"], result["not_restored"], result["reopened"]) == ("failed", ["brief"], 1)
        assert "did not come back" in result["reason"]


def test_the_journal_has_every_id_whatever_id_limit_is(home):
    names = home.fill(5, 100, size=20)
    home.ok(id_limit=2)
    events = map(json.loads, (home.folder / "maintenance/log.jsonl").read_text().splitlines())
    assert [each["facts"]["left"] for each in events if each["kind"] == "run"] == [names]
