"""A run that a plan binds does that or less."""

import json
import os

import pytest

from plugins.module_utils._engine.model.errors import InputError
from plugins.plugin_utils import _plans
from tests.support.homes import DAY, NOW, Home, noise, run

CLASSES = [
    {"name": "slim", "match": {"source": "slack"}, "slim_after": 10, "hide_after": 10, "delete_after": "never"},
    {"name": "brief", "match": {"source": "cron"}, "delete_after": 7, "archive_keep": 20},
]
POLICY = {"retention": CLASSES, "orphans": "remove", "tidy_after": 30, "backup_keep": 20, "id_limit": 1}
BULKY = {"source": "slack", "messages": ["go", {"role": "tool", "content": noise("x", 9000)}]}


def preview(home, tmp_path, **options):
    path = tmp_path / "plan.json"
    _plans.write(_plans.of_preview({"web1": run("maintain", [home], True, planning=True, **options)}), str(path))
    return path


def approved(path, host="web1"):
    return _plans.for_host(host, str(path), None)


def one_of_everything(home, suffix):
    home.add_all(
        [(f"old{suffix}", 100, {}), (f"zombie{suffix}", 5, {"open": True}), (f"bulky{suffix}", 15, BULKY)]
        + [(f"orphan{suffix}", 100, {})]
    )
    home.sql("DELETE FROM sessions WHERE id = ?", f"orphan{suffix}")
    os.utime(home.write(f"logs/agent.log.{suffix}", "x"), (NOW - 100 * DAY,) * 2)


def test_every_kind_of_change_is_planned_uncapped_and_nothing_else_happens(home, tmp_path):
    for days in (30, 15):
        home.add(f"cron{days}", 40, source="cron")
        home.ok(now=NOW - days * DAY, **POLICY)
    for suffix in "12":
        one_of_everything(home, suffix)
    path = preview(home, tmp_path, **POLICY)
    (actions,) = (each["actions"] for each in json.loads(path.read_text())["hosts"]["web1"]["stores"])
    first, second = home.backups()
    assert actions == {
        **dict.fromkeys(["archived", "pruned"], ["old1", "old2"]),
        **dict.fromkeys(["slimmed", "hidden"], ["bulky1", "bulky2"]),
        "closed": ["zombie1", "zombie2"],
        "orphans": ["orphan1", "orphan2"],
        "expired": ["cron30"],
        "tidied": ["logs/agent.log.1", "logs/agent.log.2"],
        "backups_removed": [first.name],
    }
    assert "question" not in path.read_text()

    one_of_everything(home, "3")
    later = {**POLICY, "id_limit": 9, "now": NOW + 10 * DAY}
    result = home.exactly(approved=approved(path), **later)
    assert {key: ids for key, ids in result["ids"].items() if ids}.items() <= actions.items() and result["pruned"] == 2
    assert (result["tidied"], result["orphans_removed"]["sessions"]) == (actions["tidied"], 2)
    assert result["backups_removed"] == [str(first)] and "1 due but not in the plan" in result["summary"]
    rest = home.ok(**later)
    assert all(rest[key] == 1 for key in ("pruned", "slimmed", "hidden", "closed", "expired"))
    assert rest["backups_removed"] == [str(second)] and rest["tidied"] == ["logs/agent.log.3"]


def test_what_was_used_grew_or_was_struck_from_the_file_stays(home, tmp_path):
    home.add_all([(name, 100, {}) for name in ("used", "struck", "plain", "parent")])
    home.add("grew", 100, end_reason="compression")
    home.add("delegate", 100, parent="parent", source="subagent")
    path = preview(home, tmp_path)
    plan = json.loads(path.read_text())
    for name in ("struck", "parent"):
        plan["hosts"]["web1"]["stores"][0]["actions"]["pruned"].remove(name)
    path.write_bytes(json.dumps(plan, indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    home.route("used")
    home.add("tip", 99, parent="grew")
    assert home.ok(approved=approved(path))["ids"]["pruned"] == ["plain"]


def test_what_was_planned_with_an_archive_does_not_go_without_one(home, tmp_path):
    home.add("old", 100)
    marks = [{"name": "private", "match": {"user": "ann"}, "sensitive": True, "archive": False}]
    path = preview(home, tmp_path, retention=marks)
    home.sql("UPDATE sessions SET user_id = 'ann'")
    assert home.ok(approved=approved(path), retention=marks)["spared"] == {"not_planned": 1}


def test_another_policy_is_refused_and_another_spelling_is_not(home, tmp_path):
    home.add("old", 100)
    remote = {"repository": "/nowhere", "password": "a-secret"}
    overrides = [{"profiles": "work", "backup": False, "remote": remote}]
    path = preview(home, tmp_path, prune_after="60d", overrides=overrides)
    assert "a-secret" not in path.read_text()
    with pytest.raises(InputError, match='max_size was the default and is "1GB"; .*prune_after was "60d" and is 30'):
        home.ok(approved=approved(path), prune_after=30, overrides=overrides, max_size="1GB")
    assert not (home.folder / "maintenance").exists()
    overrides = [{"Backup": "no", "profiles": ["work"], "remote": {**remote, "password": "renewed"}}]
    assert home.ok(approved=approved(path), prune_after=" 60 Days", overrides=overrides, vacuum="AUTO")["pruned"] == 1


def test_a_store_that_the_plan_lacks_is_skipped_and_halts(home, tmp_path):
    path, new = preview(home, tmp_path), home.profile("new")
    new.add("old", 100)
    _default, store = run("maintain", [home], approved=approved(path))["stores"]
    assert (store["status"], store["trouble"], store["halts"], new.ids()) == ("skipped", "not_planned", True, {"old"})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot be read"),
        ("{", "not valid JSON at line 1"),
        ("[]", "is not a plan"),
        ('{"format": 1, "hosts": {"web1": {}}}', "is not a plan"),
        *(
            (f'{{"format": 1, "hosts": {{"web1": {{"now": {now}, "policy": {{}}, "stores": []}}}}}}', "is not a plan")
            for now in ("NaN", "Infinity", "null", '"n/a"', "0")
        ),
        ('{"format": 1, "hosts": {}}', "lacks web1"),
        ('{"format": 2}', "newer release"),
    ],
)
def test_without_a_plan_for_the_host_nothing_runs(home, tmp_path, content, words):
    if content:
        (tmp_path / "plan.json").write_text(content)
    with pytest.raises(InputError, match=words):
        home.ok(approved=approved(tmp_path / "plan.json"))


def test_a_digest_names_no_session_and_one_that_is_cut_or_empty_is_refused(tmp_path):
    home = Home(tmp_path / "home")
    home.fill(200, 100, size=20)
    digests = _plans.digests(json.loads(preview(home, tmp_path).read_text()))
    assert len(digests["web1"]) < 200 * 20
    for handed_on, words in (({"web1": digests["web1"][:-9]}, "cut short"), ({}, "lacks web1")):
        with pytest.raises(InputError, match=words):
            home.ok(approved=_plans.for_host("web1", None, handed_on))
    assert home.ok(approved=_plans.for_host("web1", "no/such/file", json.dumps(digests)))["pruned"] == 200
