"""The report: through real ansible-playbook, and in real Chromium."""

import csv
import json
import shutil
import stat
from pathlib import Path

import pytest

from plugins.plugin_utils import _summary
from plugins.plugin_utils._report import building, folder, formats, prose
from tests.benchmarks.reporting import invented_fleet
from tests.support.homes import Home
from tests.support.playbooks import play
from tools.hermes_envs import ROOT

HOSTILE = '=1+1 <img src=x onerror="alert(1)"></script> {{ 7*7 }} | [a](b)'


def written(folder):
    return json.loads((folder / "report.json").read_text())


def test_report_only_reads_holds_no_conversation_and_keeps_missing_a_home_that_went(home, tmp_path):
    home.add("a", 100, title="zqzqtitle", messages=["zqzqsecret"])
    home.ok("backup")
    other = Home(tmp_path / "other")
    before, out = home.files(), tmp_path / "relative"
    played = play(
        tmp_path, ROOT / "report.yml", cwd=tmp_path, homes=[home, other], report_dir="relative", fail_on_urgent="true"
    )
    assert home.files() == before and played.changed == 0 and f"Report: {out}/report.html\n" in played.output
    assert sorted(path.suffix for path in out.iterdir()) == [".csv", ".html", ".json", ".md"]
    for path in out.iterdir():
        assert (
            stat.S_IMODE(path.stat().st_mode) == 0o600
            and "zqzq" not in path.read_text()
            and "state.db" in path.read_text()
        )
    assert (written(out)["mode"], written(out)["totals"]["sessions"], written(out)["attention"]) == ("report", 1, [])

    shutil.rmtree(other.folder)
    other.folder.mkdir()  # what a volume that is no longer mounted leaves
    for answer, status in (("false", 0), ("true", 2)):
        play(tmp_path, "report.yml", homes=[home, other], report_dir=out, fail_on_urgent=answer, expect=status)
        assert [(each["kind"], each["path"]) for each in written(out)["attention"]] == [("vanished", str(other))]


def test_a_report_that_cannot_be_written_fails_the_job_but_still_says_how_to_undo(home, tmp_path):
    home.add("a", 100)
    output = play(tmp_path, "maintain.yml", homes=[home], report_dir=home.path / "x", expect=2).output
    assert "To undo: " in output and "The report cannot be written" in output


def test_a_preview_announces_changes_to_the_installed_policy():
    schedule = {"kind": "cron", "time": "0 4 * * *", "changed": True, "policy_changes": ["prune_after: 90d -> 30d"]}
    said = _summary.lines({"a": {"schedules": [schedule]}}, check=True)
    assert "a: Would set the cron schedule `0 4 * * *`; prune_after: 90d -> 30d." in said


def test_homes_are_remembered_while_a_host_is_away_and_forgotten_when_others_are_asked_for():
    def after(previous, results):
        return json.loads(formats.as_json(building.build(results, "report", previous)))

    first = invented_fleet(["a"], ["default"])
    away = after(after(after(None, first), {"a": {"problem": {"status": "unreachable"}}}), {})
    empty = {**first["a"], "stores": []}
    assert [each["kind"] for each in after(away, {"a": empty})["attention"]] == ["vanished"]
    assert [each["kind"] for each in after(away, {"a": {**empty, "homes": ["/new"]}})["attention"]] == ["no store"]


@pytest.mark.parametrize("wrong", [None, True, -1, 1e300, float("nan"), "\udc80\x1b\n", [[]], {"a": [], 1: 2}])
def test_no_value_of_the_wrong_type_breaks_the_report(tmp_path, wrong):
    (result,) = invented_fleet(["a"], ["default"]).values()
    (store,) = result["stores"]

    def spoiled(given):
        for key, value in given.items():
            for each in [wrong, *(spoiled(value) if isinstance(value, dict) else ())]:
                yield {**given, key: each}

    results = {
        "a": {**result, "stores": [wrong, *spoiled(store)], "schedules": [wrong]},
        "b": dict.fromkeys(result, wrong),
    }
    report = building.build(results, "run", {"format": 1, "known_homes": {"a": wrong}})
    folder.write(report, str(tmp_path))
    assert all(line.isprintable() for line in prose.table(report))
    json.dumps(written(tmp_path), allow_nan=False)


@pytest.fixture
def troubled(tmp_path):
    results = invented_fleet(["alpha", "beta"], ["default", "work"])
    first, second = results["beta"]["stores"]
    first.update(path=HOSTILE, status="failed", reason=HOSTILE)
    first["facts"]["storage"]["by_source"][HOSTILE] = 10**9
    second["facts"].update(days_until_full=3, overdue="late", wal={"urgency": "high", "reason": "stuck"})
    results["alpha"]["schedules"] = [{"home": "/srv/hermes", "problem": "no cron"}]
    results["gone"] = {"problem": {"status": "unreachable", "reason": "refused"}}
    return folder.write(building.build(results, "run"), str(tmp_path))


def test_findings_are_urgent_and_hostile_text_stays_text(troubled, tmp_path):
    found = [(each["level"], each["kind"]) for each in written(tmp_path)["attention"]]
    assert found == [("urgent", kind) for kind in ("failed", "unreachable", "disk", "WAL", "overdue", "schedule")]
    assert HOSTILE in [store["path"] for store in written(tmp_path)["stores"]]
    assert next(csv.DictReader(Path(troubled["csv"]).read_text().splitlines()))["path"] == f"'{HOSTILE}"
    assert r'\<img src=x onerror="alert(1)"\>\</script\> \{\{ 7\*7 \}\} \| \[a\](b)' in Path(troubled["md"]).read_text()
