"""A plan allows only what was seen in its preview."""

from plugins.plugin_utils import _plans
from tests.support.happenings import said, say
from tests.support.homes import DAY, NOW, noise, run


def planned(home, tmp_path, **options):
    path, preview = str(tmp_path / "plan.json"), run("maintain", [home], True, planning=True, **options)
    _plans.write(_plans.of_preview({"web1": preview}), path)
    return preview["stores"][0]["ids"], _plans.for_host("web1", path, None)


def test_a_session_that_was_used_after_the_preview_is_spared_when_it_falls_due_again(home, tmp_path):
    home.add_all([("used", 100, {}), ("idle", 100, {})])
    ids, plan = planned(home, tmp_path, prune_after="2d")
    assert set(ids["pruned"]) == {"idle", "used"}
    say(home, "used", "one more thing", NOW + DAY)
    home.ok(approved=plan, prune_after="2d", now=NOW + 5 * DAY)
    assert home.ids() == {"used"}


def test_a_slimming_that_was_planned_with_an_archive_does_not_run_without_one(home, tmp_path):
    classes = [
        {"name": "scratch", "match": {"title": "scratch*"}, "slim_after": 30, "archive": False},
        {"name": "rest", "match": {"source": "cli"}, "slim_after": 30},
    ]
    home.add("chat", 40, title="Notes", messages=["go", {"role": "tool", "content": noise("x", 9000)}])
    ids, plan = planned(home, tmp_path, retention=classes)
    assert ids["slimmed"] == ["chat"]
    home.sql("UPDATE sessions SET title = 'Scratch notes'")
    assert home.ok(approved=plan, retention=classes)["slimmed"] == 0 and noise("x", 9000) in said(home)
