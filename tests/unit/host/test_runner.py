"""The installed runner, as a program."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time

import pytest

from plugins.module_utils._engine.config.cron import read_cron
from plugins.module_utils._engine.host import driver, launch
from plugins.module_utils._engine.host.schedule import arrangement, crontab
from plugins.module_utils._engine.model.errors import InputError
from plugins.module_utils._engine.model.release import VERSION
from plugins.module_utils._engine.model.storage import Store
from plugins.module_utils._engine.store.notes import maintenance
from tests.support import needs
from tests.support.homes import DAY, NOW, Home, run
from tools.hermes_envs import ROOT


@pytest.fixture(autouse=True)
def no_real_crontab(monkeypatch):
    """The engine only reads crontabs; these tests are about what it installs itself."""
    monkeypatch.setattr(crontab, "require", lambda _home: None)
    monkeypatch.setattr(crontab, "doubt", lambda: None)
    monkeypatch.setattr(crontab, "changes", lambda *_arguments: [])


def install(home, **options):
    return run("maintain", [home], **{"schedule": "cron", "python": sys.executable, **options})


def runner(home, *arguments, status=0, **streams):
    command = [sys.executable, "-I", home.folder / "maintenance/runner.pyz", "--now", str(NOW), *arguments]
    done = subprocess.run(command, text=True, **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **streams})
    assert done.returncode == status and "Traceback" not in done.stdout, done.stdout
    return done.stdout


def test_the_runner_and_the_module_give_the_same_result(sample, tmp_path):
    policy = {
        "prune_after": "4mo",
        "retention": [{"name": "chats", "match": {"source": "telegram"}, "delete_after": "never"}],
    }
    empty, copy = Home(tmp_path / "empty"), Home(tmp_path / "copy", sample.schema, sample=True)
    install(empty, **policy)
    (copy.folder / "maintenance").mkdir()
    for name in ("runner.pyz", "policy.json"):
        shutil.copy(empty.folder / "maintenance" / name, copy.folder / "maintenance")
    (theirs,), ours = json.loads(runner(copy, "--json"))["stores"], sample.ok(**policy)
    assert ours["pruned"] and all(
        theirs[key] == ours[key] for key in ("ids", "spared", "by_rule", "summary", "policy", "bytes_after")
    )
    assert copy.rows() == sample.rows()


def test_the_runner_is_the_same_file_everywhere(home, tmp_path):
    other = Home(tmp_path / "other")
    install(home)
    install(other, prune_after=3)
    assert (home.folder / "maintenance/runner.pyz").read_bytes() == (
        other.folder / "maintenance/runner.pyz"
    ).read_bytes()
    assert not install(home)["changed"]


def test_run_preview_status_find_restore_and_undo(home):
    install(home)
    home.add("a", 100, title="Lighthouse \x1b[2J notes")
    home.add("b", 100)
    before = home.files()
    assert "- archived, pruned: a" in runner(home, "--dry-run") and home.files() == before
    start, line, done = runner(home).splitlines()
    assert (start, done) == ("=== Session Maintenance Start ===", "=== Session Maintenance Done ===")
    assert line.startswith("  default: zombies=0 pruned=2 freed=") and "remaining=0 sessions, 0 messages, net=" in line
    assert runner(home, "--quiet") == "" and "maintain ok" in runner(home, "status")
    assert runner(home, "find", "lighthouse") == "default  a  archived  2026-02-21  Lighthouse ?[2J notes\n"
    assert "restored=1" in runner(home, "restore", "a") and "restored=1" in runner(home, "undo")
    assert "nothing is reversed" in runner(home, "undo", "nope", status=1)
    assert "has nope" in runner(home, "restore", "nope", status=1) and "Exit status" in runner(home, "--help")


def test_the_runner_backs_up_verifies_and_repairs_with_the_flags_that_it_always_had(home):
    home.add("a", 1)
    install(home, backup=False)
    assert runner(home, "selftest") == "" and "Session Backup Preview Start" in runner(home, "--dry-run", "backup")
    assert not home.backups() and runner(home, "backup", "--quiet", "--profile", "def*") == "" and home.backups()
    assert json.loads(runner(home, "--json", "verify"))["stores"][0]["verified"]["passed"]
    assert "Session Repair Done" in runner(home, "repair", "--salvage")
    assert "remote" in runner(home, "restore", "a", "--at", "2026-06-01", status=1)
    assert "invalid choice" in runner(home, "prune", status=2)


def test_the_runner_can_uninstall_itself(home, tmp_path):
    home.add("a", 100)
    install(home, recall=True)
    assert "Removed the schedule" in runner(home, "uninstall", env={"PATH": str(tmp_path)})
    assert not list(home.folder.rglob("*.pyz"))


def test_the_runner_finds_and_restores_what_is_missing(home):
    install(home)
    home.add("a", 1, title="Lighthouse", messages=[])
    backup = home.ok("backup")["backup"]
    home.sql("DELETE FROM sessions")
    assert "a  in backup" in runner(home, "find", "lighthouse")
    assert f"+ restored: a from {backup}" in runner(home, "restore", "--missing", "--dry-run") and not home.ids()
    assert "restored=1" in runner(home, "restore", "--missing")
    assert "either ids or --missing" in runner(home, "restore", status=2)


def test_exit_codes_tell_locked_failed_and_bad_policy_apart_and_each_notifies(home, tmp_path):
    notes = tmp_path / "notes"
    install(home, notify_command=f"cat >> {notes}")
    runner(home)
    assert not notes.exists()
    with maintenance.lock(Store(str(home), "default")):
        runner(home, status=3)
    home.profile("broken").path.write_bytes(b"garbage" * 999)
    assert "not a database" in runner(home, "--quiet", status=1)
    assert "another maintenance run" in notes.read_text() and "broken: failed" in notes.read_text()
    policy = home.folder / "maintenance/policy.json"
    for text, words in (
        ('{"format": 1, "options": {"prune_afer": 1}}', "Did you mean prune_after"),
        ('{"format": 1,', "line 1"),
        ("[]", "damaged"),
    ):
        policy.write_text(text)
        assert words in runner(home, status=4) and words in (home.folder / "maintenance/runner.log").read_text()


def test_the_daily_check_says_each_thing_once_and_again_after_it_went_away(home, tmp_path):
    notes = tmp_path / "notes"
    home.add("chat", 1)
    install(home, notify_command=f"cat >> {notes}", backup_every="1d")

    def check(day, *flags):
        notes.write_text("")
        said = runner(home, "check", "--quiet", "--now", str(NOW + day * DAY), *flags)
        return said.count("Overdue"), notes.read_text().count("Overdue")

    assert check(0) == (0, 0)
    home.add("later", 0)
    assert check(3, "--dry-run") == (1, 0)
    assert [check(day) for day in (3, 4, 12)] == [(1, 1), (0, 0), (0, 0)]
    runner(home, "--now", str(NOW + 12 * DAY))
    assert check(12) == (0, 0)
    home.add("latest", 0)
    assert [check(day) for day in (15, 16)] == [(1, 1), (0, 0)]


@pytest.mark.parametrize("failing_days", [1, 3])
def test_the_daily_check_says_it_again_if_nobody_could_be_told(home, tmp_path, failing_days):
    notes = tmp_path / "mail/notes"
    home.add("chat", 1)
    install(home, notify_command=f"cat >> {notes}", backup_every="1d")
    home.add("later", 0)
    for day in range(3, 8):
        if day == 3 + failing_days:
            notes.parent.mkdir()
        runner(home, "check", "--now", str(NOW + day * DAY))
    assert notes.read_text().count("Overdue") == 1


def test_the_daily_check_renews_the_metrics_and_keeps_those_of_the_last_run(home, tmp_path):
    def metrics():
        (path,) = tmp_path.glob("metrics/*.prom")
        return dict(re.findall(r"^hermes_sessions_(\w+)\{.*\} (.*)$", path.read_text(), re.MULTILINE))

    (tmp_path / "metrics").mkdir()
    home.add_all([("old", 100, {}), ("chat", 1, {})])
    install(home, metrics_dir=str(tmp_path / "metrics"), backup_every="1d")
    of_the_run = metrics()
    assert (of_the_run["last_run_pruned"], of_the_run["sessions"], of_the_run["backup_late"]) == ("1", "1", "0")
    home.fill(20, 0)
    runner(home, "check", "--dry-run")
    assert metrics() == of_the_run
    for day in (3, 4):
        runner(home, "check", "--now", str(NOW + day * DAY))
        now = metrics()
        assert now.keys() == of_the_run.keys() and (now["sessions"], now["backup_late"]) == ("21", "1")
        assert int(now["size_bytes"]) > int(of_the_run["size_bytes"])
        assert all(now[name] == value for name, value in of_the_run.items() if "run_" in name and "next" not in name)


def test_a_source_without_sessions_shows_in_a_preview_but_notifies_nobody(home, tmp_path):
    install(
        home, notify_command=f"cat >> {tmp_path / 'notes'}", retention={"match": {"source": "slack"}, "delete_after": 3}
    )
    assert (
        "'slack'" in runner(home, "--dry-run") and runner(home, "--quiet") == "" and not (tmp_path / "notes").exists()
    )


def test_uninstalling_for_no_profile_leaves_the_store_and_an_archive_that_is_due(home):
    home.add("archived", 100)
    install(home, archive_keep=1, now=NOW - 5 * DAY)
    home.add("old", 100)
    archives = home.archives()
    result = install(home, schedule="none", profiles="no-such-profile")
    assert not result.get("failed") and not (home.folder / "maintenance/runner.pyz").exists()
    assert home.ids() == {"old"} and home.archives() == archives != []


def test_a_policy_edited_on_windows_is_read(home):
    install(home)
    home.add("a", 10, title="Привет")
    home.write(
        "maintenance/policy.json",
        '\ufeff{"format": 1,\r\n\r\n "options": {"Retention": {"match": {"title": "привет"}, "delete_after": '
        '" 1 Week "}}}\r\n',
    )
    assert "pruned=1" in runner(home)


def test_the_log_is_bounded_and_a_terminal_gets_a_progress_bar(home):
    install(home)
    home.add("a", 100)
    log = home.write("maintenance/runner.log", "x" * 600_000)
    screen, terminal = pty.openpty()
    runner(home, stderr=terminal)
    assert b"default: backup   [" in os.read(screen, 65536)
    assert log.stat().st_size < 1000 and log.with_name("runner.log.1").exists()
    os.close(screen)
    os.close(terminal)


def test_root_does_not_run_another_accounts_runner(home):
    needs.root()
    install(home)
    home.add("a", 100)
    os.chown(home.folder / "maintenance", 61001, 61001)
    assert "root must not run this" in runner(home, status=1) and home.ids() == {"a"}


def test_without_cron_there_is_a_remedy_and_none_still_works(home, monkeypatch):
    install(home)
    monkeypatch.undo()
    monkeypatch.setenv("PATH", "/nowhere")
    result = install(home)
    assert "Install cron" in result["schedules"][0]["problem"] and "Install cron" in result["warnings"][0]
    assert install(home, schedule="none")["changed"] and not (home.folder / "maintenance/runner.pyz").exists()


def test_a_schedule_that_never_fires_makes_its_store_overdue(home):
    install(home, schedule_time="daily")
    assert home.ok("facts", now=time.time() + 3600)["overdue"] is None
    late = home.ok("facts", now=time.time() + 2 * DAY)
    assert "a run was due" in late["overdue"] and late["schedule"]["time"] == "0 4 * * *"


def test_expect_every_and_a_skipped_run_make_a_store_overdue(home):
    assert "no run has ever succeeded" in home.ok("facts", expect_every="1d")["overdue"]
    home.ok()
    assert home.ok("facts", expect_every="1d", now=time.time() + DAY)["overdue"] is None
    assert "expected every 1d" in home.ok("facts", expect_every="1d", now=time.time() + 2 * DAY)["overdue"]
    home.add("a", 100)
    home.run(max_delete=0)
    home.ok("backup")
    assert "was skipped" in home.ok("facts")["overdue"]


def test_a_store_that_vanishes_is_flagged_unless_hermes_deleted_its_profile(home):
    for name in ("lost", "deleted"):
        home.profile(name)
    home.ok()
    shutil.rmtree(home.folder / "profiles")
    home.write("profiles/.deleted/deleted", "deleted")
    for command in ("facts", "maintain"):
        assert [
            (each["profile"], each["status"], bool(each.get("vanished"))) for each in run(command, [home])["stores"]
        ] == [
            ("default", "ok", False),
            ("lost", "skipped", True),
        ]
    assert not (home.folder / "profiles/lost").exists()


def test_growth_gives_the_days_until_the_disk_is_full(home):
    home.ok(now=NOW - 10 * DAY)
    before = home.path.stat().st_size
    home.fill(20, 1)
    facts = home.ok(facts=True)["facts"]
    assert facts["growth_per_day"] == round((home.path.stat().st_size - before) / 10)
    assert facts["days_until_full"] == pytest.approx(facts["disk_free_bytes"] / facts["growth_per_day"], rel=0.01)


def test_metrics_and_the_example_alerts_pass_promtool(tmp_path):
    promtool, home = needs.program("promtool"), Home(tmp_path / 'a "quoted\\" home')
    (tmp_path / "metrics").mkdir()
    install(home, metrics_dir=str(tmp_path / "metrics"))
    home.profile("broken").path.write_bytes(b"garbage" * 999)
    (path,) = (tmp_path / "metrics").iterdir()
    path.unlink()
    runner(home, status=1)
    text = path.read_text()
    assert 'profile="broken"} 0\n' in text and 'profile="default"} 1\n' in text and path.stat().st_mode & 0o777 == 0o644
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    alerts = ROOT / "docs/examples/alerts.yml"
    subprocess.run([promtool, "check", "rules", alerts], check=True, capture_output=True)
    assert all(f"\n{word}{{" in text for word in alerts.read_text().split() if word.startswith("hermes_sessions_"))


@pytest.mark.parametrize(
    ("written", "clean", "calendars"),
    [
        (" 0  4 1 * * ", "0 4 1 * *", ["*-*-01 04:00:00"]),
        ("Daily", "0 4 * * *", ["*-*-* 04:00:00"]),
        ("*/20 2-3 * JAN Sat-Sun", "*/20 2-3 * 1 6-7", ["Sun,Sat *-01-* 02,03:00,20,40:00"]),
        ("5 4 13 * fri", "5 4 13 * 5", ["*-*-13 04:05:00", "Fri *-*-* 04:05:00"]),
    ],
)
def test_cron_times_are_read_as_typed(written, clean, calendars):
    assert (str(read_cron(written)), read_cron(written).calendars()) == (clean, calendars)


@pytest.mark.parametrize(
    "written", ["0 4 1 *", "60 4 * * *", "0 4 31 2 *", "0 4 * * *; rm x", "04:00", "*/0 * * * *", "@reboot"]
)
def test_bad_cron_times_are_refused(written):
    with pytest.raises(InputError):
        read_cron(written)


def test_the_spread_is_stable_and_within_its_window():
    from plugins.module_utils._engine.config.options import Settings
    from plugins.module_utils._engine.host.discovery import Home as Place

    times = [
        [arrangement._time(Place(f"/home/{n}", 0, 0), Settings(schedule_spread=7200)).fields for n in range(30)]
        for _twice in range(2)
    ]
    assert times[0] == times[1] and len(set(times[0])) > 15 and {each[1] for each in times[0]} == {"4", "5"}


def test_a_profile_that_is_not_here_fails_the_runner_and_is_named_by_the_module(home):
    home.add("old", 200)
    install(home)
    assert "no profile wrok" in runner(home, "undo", "--profile", "default", "--profile", "wrok", status=1)
    result = run("restore", [home], run="last", profiles="default,wrok")
    assert result["absent_profiles"] == ["wrok"] and "failed" not in result


@pytest.mark.parametrize(("release", "stale"), [(None, True), ("1.0.9", True), (VERSION, False), ("1.10.0", False)])
def test_a_runner_of_an_older_release_is_noticed(home, release, stale):
    install(home)
    path = home.folder / "maintenance/schedule.json"
    recorded = json.loads(path.read_text())
    assert recorded.pop("release") == VERSION
    path.write_text(json.dumps({**recorded, **({"release": release} if release else {})}))
    finding = home.ok("facts")["stale_runner"]
    assert bool(finding) == stale == ("which is replaced" in str(home.exactly(schedule="keep")["warnings"]))
    assert home.ok("facts")["stale_runner"] is None


def test_a_host_whose_schedule_is_as_it_should_be_starts_one_worker(home):
    asked = []

    def worker(*arguments):
        asked.append(arguments[-1]["command"])
        return launch.run_here(*arguments)

    def maintain(**options):
        asked.clear()
        return driver.run("maintain", {"homes": [str(home)], "schedule": "cron", **options}, False, worker=worker)

    assert maintain()["changed"] and asked == ["maintain", "install"]
    assert not maintain()["changed"] and asked == ["maintain"]
    assert maintain(prune_after=5)["schedules"][0]["policy_changes"] and asked == ["maintain", "install"]
