"""What the report says and advises, and which variables its commands have."""

import pytest

from plugins.plugin_utils._invocation import Invocation
from plugins.plugin_utils._report import building, folder, headlines, host_names, prose
from tests.benchmarks.reporting import invented_fleet
from tests.support.homes import run
from tests.support.playbooks import variables_in

FULL = {"level": "urgent", "reason": "Its disk is 95% full", "excess_bytes": 10**7}


def host_of(*places, **told):
    """Each place is a home and a profile."""
    (result,) = invented_fleet(["a"], [profile for _home, profile in places]).values()
    for store, (home, profile) in zip(result["stores"], places):
        store.update(home=home, path=f"{home}/{profile}/state.db")
    return {**result, **told}


def variables_of(result, **invocation):
    (finding,) = building.build({"a": result}, "run", None, Invocation(**invocation)).attention
    return variables_in(finding.command)


@pytest.mark.parametrize(
    ("others", "told", "needed"),
    [
        ([], {}, set()),
        ([("/one", "work")], {}, {"profiles"}),
        ([("/two", "default")], {}, {"homes"}),
        ([("/two", "default")], {"homes": ["/one", "/two"]}, {"homes"}),
        ([("/two", "default")], {"homes": ["/one/state.db", "/two"]}, {"homes", "profiles"}),
        ([("/one", "work"), ("/two", "default")], {}, {"homes", "profiles"}),
    ],
)
def test_a_command_names_the_home_and_the_profile_only_to_exclude_others(others, told, needed):
    result = host_of(("/one", "default"), *others, **told)
    result["stores"][0]["facts"]["no_backup"] = "it has no backup"
    assert variables_of(result).keys() == needed


def test_a_command_keeps_the_schedule_unless_it_is_kept_anyway_or_the_run_is_only_repeated():
    result = host_of(("/one", "default"))
    result["stores"][0]["facts"]["overdue"] = "late"
    assert variables_of(result, playbook="report.yml") == {"schedule": "keep"}
    assert variables_of({**result, "schedule": "keep"}) == {}
    result["stores"][0].update(status="failed", reason="no python")
    assert variables_of(result) == {}


def test_a_host_that_was_missed_stays_bound_by_the_plan():
    assert variables_of({"problem": {"status": "unreachable"}, "plan": "plan.json"}) == {"plan": "plan.json"}
    assert variables_of({"problem": {"status": "failed"}, "plan": "plan.json"}) == {"plan": None}


@pytest.mark.parametrize(
    ("age", "why", "listed"),
    [
        (
            (48, 15 * 10**6, -3 * 10**6),
            "the best, 7d, frees 15MB, but after its backup and archive the disk ends with 3MB more room",
            "7d: 48 (3MB more room)",
        ),
        ((48, 15 * 10**6, 2 * 10**6), "the disk ends with 2MB less room", "7d: 48 (2MB less room)"),
        ((48, None, None), "the disk has no room for the run", "7d: 48 (no room to run)"),
        ((0, 0, 0), "no session would go", "7d: 0 (no change)"),
    ],
)
def test_the_advice_for_a_full_disk_agrees_with_the_list_of_ages(age, why, listed):
    result = host_of(("/one", "default"))
    ages = [dict(zip(("days", "sessions", "freed_bytes", "net_bytes"), (7, *age)))]
    result["stores"][0]["facts"].update(disk_alert=FULL, ages=ages)
    printed = "\n".join(prose.table(building.build({"a": result}, "report")))
    assert "No age gives back the 10MB needed: " in printed and why in printed and listed in printed


def test_a_real_preview_says_whether_it_can_be_undone_and_a_real_report_knows_the_age(home):
    def said(**options):
        report = building.build({"a": run("maintain", [home], check=True, prune_after=60, **options)}, "preview")
        return next(headlines.previewed(report, report.totals(), report.by_host()))

    home.fill(3, 100)
    assert (
        said(retention=[]) == "delete 3 sessions, under prune_after (60d). Each is archived first, and can be restored."
    )
    assert said(archive=False).endswith("3 of them would not be archived, so that cannot be undone.")
    assert "and the retention classes (cron: 7d) and max_size." in said(max_size="1GB")
    (store,) = building.build({"a": run("facts", [home], prune_after=45)}, "report").stores
    assert store["prune_after"] == "45d"


@pytest.mark.parametrize(
    ("pattern", "short"),
    [
        ("web{}.example.com", "web1.example.com"),
        ("web{}.production.eu-central-1.example.com", "web1…"),
        ("web.site{}.production.eu-central-1.example.com", "web.site1.production.eu-centr…"),
        ("hermes-agent-of-the-support-team-in-berlin-{}", "hermes-agent-o…eam-in-berlin-1"),
        ("a" * 40 + "{}" + "b" * 40, "a" * 40 + "1" + "b" * 40),
    ],
)
def test_shortened_host_names_still_differ(pattern, short):
    assert host_names.shortened([pattern.format(1), pattern.format(2)])[pattern.format(1)] == short


def test_a_run_of_one_host_leaves_the_fleets_files_and_its_list_of_homes(tmp_path):
    def write(results, limit):
        report = building.build(results, "report", folder.previous(str(tmp_path)), Invocation(limit=limit))
        return report, folder.write(report, str(tmp_path))["html"]

    one, both = [("/one", "default")], [("/one", "default"), ("/two", "default")]
    write({"a": host_of(*both), "b": host_of(*one)}, None)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert write({"a": host_of(*one, homes=["/one"])}, "a")[1] == str(tmp_path / "one-host/report.html")
    assert all(path.read_bytes() == content for path, content in before.items())
    report, page = write({"a": host_of(*one)}, None)  # an inventory that has shrunk
    assert [each.kind for each in report.attention] == ["vanished"] and page == str(tmp_path / "report.html")
    assert write({"a": host_of(*one)}, "a")[1] == page
