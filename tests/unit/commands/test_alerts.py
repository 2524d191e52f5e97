"""What each age would free, and what an unattended run raises an alarm for."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from plugins.module_utils._engine.cli import attention
from plugins.module_utils._engine.config import values
from plugins.module_utils._engine.host import driver
from plugins.module_utils._engine.model.errors import InputError
from tests.support import disks
from tests.support.homes import NOW, Home, noise, run
from tests.support.released import current_runner
from tools import hermes_envs

POLICIES = [
    {},
    {"archive": False, "backup": False, "vacuum": "never"},
    {"max_size": "150kB", "zombie_after": "never", "orphans": "remove"},
    {
        "retention": [
            {"name": "case", "match": {"ids": ["idle40-00001"]}, "hold": True},
            {"name": "chat", "match": {"source": "slack"}, "slim_after": 3},
        ]
    },
]


@pytest.mark.parametrize("schema", [22, 33])
@pytest.mark.parametrize("policy", POLICIES)
def test_each_age_is_what_a_preview_with_it_gives(tmp_path, schema, policy):
    home = Home(tmp_path / "home", schema)
    for days in (3, 10, 40, 70, 100, 200, 400):
        home.fill(12, days, f"idle{days}-")
    home.add_all([("zombie", 50, {"open": True}), ("cron", 9, {"source": "cron"}), ("routed", 500, {})])
    home.add("bulky", 45, source="slack", messages=["go", {"role": "tool", "content": noise("x", 90_000)}])
    home.write("sessions/session_idle40-00000.json", noise("y", 20_000))
    home.route("routed")
    before, ages = home.files(), home.ok("facts", gather_subset="storage", **policy)["ages"]
    assert home.files() == before and [each["days"] for each in ages] == [7, 30, 60, 90, 180, 365]
    for each in ages:
        preview = home.ok(check=True, prune_after=each["days"], facts=True, gather_subset="storage", **policy)
        assert [*each.values()][1:] == [preview[key] for key in ("pruned", "freed_bytes", "net_bytes")]
        assert preview["facts"]["ages"] == ages
    assert ages[0]["sessions"] > ages[-1]["sessions"] > 0


@pytest.mark.parametrize("written", ["90%", " 90 % ", 90, "90", 0.9, "90 Percent", "90.0%"])
def test_a_percentage_as_people_write_it(written):
    assert values.percentage(written) == 90


@pytest.mark.parametrize("written", [1, "0%", "101", "most", True])
def test_a_percentage_that_is_unclear_is_refused(written):
    with pytest.raises(InputError):
        values.percentage(written)


def test_a_full_disk_needs_no_history(tmp_path):
    with disks.small_disk(tmp_path / "disk", 10) as disk:
        home = Home(disk / "home")
        assert home.ok("facts")["disk_alert"] is None
        for leave, level in ((800_000, "warning"), (300_000, "urgent")):
            disks.fill(disk, leave)
            result = run("maintain", [home], facts=True)
            assert result["stores"][0]["facts"]["disk_alert"]["level"] == level
            said = subprocess.check_output(["df", "--output=pcent", disk], text=True).split()[-1]
            assert f"{level.capitalize()}: {home.path}: the disk is {said} full" in attention.concerns(result)[0]
        assert home.ok("facts", disk_urgent="99%")["disk_alert"]["level"] == "warning"
        assert home.ok("facts", disk_urgent="never", disk_warning=99)["disk_alert"] is None


def test_no_backup_is_an_alert_unless_there_is_nothing_to_save_or_backups_are_off(home):
    assert not home.ok("facts")["no_backup"]
    home.add("chat", 1)
    assert "has no backup" in str(attention.concerns(run("maintain", [home], facts=True)))
    assert not home.ok("facts", backup=False)["no_backup"]
    home.ok("backup")
    assert not home.ok("facts")["no_backup"]


def test_a_notification_names_the_host_and_one_that_fails_is_kept_until_it_arrives(home, tmp_path):
    home.add("chat", 1)
    inbox = tmp_path / "mail/inbox"
    command = f"cat >> {inbox}"
    home.write("maintenance/policy.json", json.dumps({"format": 1, "options": {"notify_command": command}}))
    runner = shutil.copy(current_runner(tmp_path), home.folder / "maintenance")
    subprocess.run([sys.executable, runner, "--now", str(NOW)], capture_output=True, check=True)
    for check in (True, False):
        assert (
            "ended with status 2" in home.ok(check=check, facts=True, notify_command=command)["facts"]["notify_error"]
        )
    inbox.parent.mkdir()
    assert home.ok(check=True, facts=True, notify_command=command)["facts"]["notify_error"] and not inbox.exists()
    assert not home.ok(facts=True, notify_command=command)["facts"]["notify_error"]
    first, *rest = inbox.read_text().splitlines()
    assert os.uname().nodename in first and str(home) in first and "has no backup" in rest[-1]


def test_a_corrupt_store_is_damage_and_says_nothing_of_its_wal(home):
    home.path.write_bytes(b"garbage" * 1000)
    store = home.run(facts=True)
    assert (store["trouble"], store["facts"]["health"]["status"]) == ("damage", "damaged")
    assert store["facts"]["wal"]["urgency"] == "none"


@pytest.mark.parametrize("way", ["restore", "rebuild", "none"])
def test_a_vanished_store_is_advised_only_what_there_is_a_copy_for(home, tmp_path, way):
    work, shared = home.profile("work"), {"backup_dir": str(tmp_path / "shared")} if way == "rebuild" else {}
    work.add("chat", 100 if way != "none" else 1)
    run("maintain", [home], **shared)
    shutil.rmtree(work.folder) if way == "rebuild" else work.path.unlink()
    _default, gone = run("maintain", [home], **shared)["stores"]
    assert (
        gone["way_back"] == way and ("hermes_restore" in gone["reason"]) == (way == "restore") and "halts" not in gone
    )
    assert run("maintain", [home], True, gone_folders=str(work))["changed"]
    assert run("maintain", [home], gone_folders=str(work))["changed"] and len(run("facts", [home])["stores"]) == 1


def test_a_home_whose_store_halts_keeps_the_schedule_that_it_had(home):
    def maintain(check, **options):
        return driver.run("maintain", {"homes": [str(home)], "now": NOW, **options}, check)

    schedule = {"schedule": "hermes", "python": str(hermes_envs.python(home.schema)), "facts": True}
    assert maintain(False, **schedule)["stores"][0]["facts"]["schedule"]["kind"] == "hermes"
    home.fill(3, 50)
    installed = (home.folder / "maintenance/policy.json").read_bytes()
    for check in (True, False):
        (report,) = maintain(check, prune_after=30, max_delete=1, **schedule)["schedules"]
        assert report["withheld"] and not report["changed"] and "stay as they were" in report["problem"]
    assert (home.folder / "maintenance/policy.json").read_bytes() == installed
    assert maintain(False, prune_after=30, max_delete=1, schedule="none", python=schedule["python"])["changed"]
    assert not (home.folder / "maintenance/policy.json").exists()
