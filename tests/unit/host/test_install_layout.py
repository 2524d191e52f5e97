"""Hermes's own Python is found through its launchers, and schedules outlive it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from plugins.module_utils._engine.host import driver, interpreter
from plugins.module_utils._engine.host.schedule import crontab, systemd
from tests.support import installs, needs
from tests.support.homes import NOW, Home
from tools import hermes_envs

AWKWARD = 'it\'s 100% "mine" $HOME #é'


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / AWKWARD)


@pytest.fixture
def no_hermes_on_path(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


@pytest.fixture
def scheduled(monkeypatch):
    """The commands that the engine wants in a crontab, which is not touched."""
    commands = []
    monkeypatch.setattr(crontab, "require", lambda _home: None)
    monkeypatch.setattr(crontab, "doubt", lambda: None)
    monkeypatch.setattr(crontab, "changes", lambda _home, jobs: commands.append(jobs[""] and jobs[""][1]) or [])
    return commands


def maintain(home, **options):
    result = driver.run("maintain", {"homes": [str(home)], "now": NOW, "schedule": "cron", **options}, False)
    assert not result.get("failed"), result["msg"]
    return result


def fire(command, status=0, alone=False):
    """With cron's environment. `alone` hides the host's own Pythons."""
    if alone:
        needs.mount_namespace()
        hide = (
            "for each in /usr/bin/python3 /usr/local/bin/python3; do [ ! -e $each ] || mount --bind /dev/null $each; "
            'done; exec "$@"'
        )
        command = ["unshare", "-m", "sh", "-ec", hide, "sh", *command]
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
    done = subprocess.run([*command, "--now", str(NOW), "--json"], env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else json.loads(done.stdout)["stores"][0]


def log(home):
    return (home.folder / "maintenance/runner.log").read_text()


def test_the_homes_launcher_and_then_its_facts_come_before_a_leftover_environment(home):
    python = installs.install(home, "3.14.1")
    leftover = home.folder / "hermes-agent/venv/bin/python"
    leftover.parent.mkdir(parents=True)
    leftover.symlink_to("/usr/bin/python3")
    facts = (home.folder / "tools/facts.json").read_text()
    home.write("tools/facts.json", "{}")
    assert driver.run("facts", {"homes": [str(home)]}, False)["stores"][0]["python"] == str(python)
    shutil.rmtree(home.folder / "hermes-agent/.hermes")
    home.write("tools/facts.json", "\ufeff" + facts)
    assert interpreter.choose(str(home), None) == str(python)
    for damaged in (
        "",
        "[]",
        '{"packages": {"python": {"entry": 3}}}',
        '{"packages": {"python": {"entry": "a\\u0000"}}}',
    ):
        home.write("tools/facts.json", damaged)
        assert interpreter.choose(str(home), None) == str(leftover)


def test_the_accounts_launcher_leads_to_an_install_elsewhere_that_nobody_else_can_change(
    home, tmp_path, no_hermes_on_path
):
    python = installs.install(tmp_path / "other's place", "3.14.1", account=tmp_path)
    assert interpreter.choose(str(home), None) == str(python)
    python.parent.chmod(0o777)
    assert interpreter.choose(str(home), None) == sys.executable


def test_launchers_that_lead_nowhere_are_passed_over(home, tmp_path, no_hermes_on_path):
    own = home.folder / "hermes-agent/.hermes/bin/hermes"
    installs.write_launcher(own, own)
    installs.write_launcher(tmp_path / ".local/bin/hermes").write_text("#!/bin/sh\nexec '/never closed")
    assert interpreter.choose(str(home), None) == sys.executable


@pytest.mark.parametrize("place", ["in the home", "elsewhere", "moved", "no launcher"])
def test_the_scheduled_command_outlives_the_hosts_only_python(home, tmp_path, scheduled, place):
    folder = home.folder if place in ("in the home", "no launcher") else tmp_path / f"{AWKWARD} code"
    installs.install(folder, "3.14.1", account=tmp_path)
    maintain(home)
    if place == "moved":
        shutil.rmtree(folder)
        folder = tmp_path / f"{AWKWARD} moved"
    python = installs.install(folder, "3.14.2", account=tmp_path)
    if place == "no launcher":
        shutil.rmtree(folder / "hermes-agent")
    home.add("old", 100)
    store = fire(scheduled[0], alone=True)
    assert (store["facts"]["python"], store["pruned"]) == (str(python), 1)
    maintain(home)
    assert scheduled[1] == scheduled[0] and not maintain(home)["changed"]


def test_a_timers_command_outlives_its_python(home, scheduled, monkeypatch):
    monkeypatch.setattr(systemd, "require", lambda: None)
    monkeypatch.setattr(systemd, "prove", lambda _home, _command: None)
    installs.install(home, "3.14.1")
    service = maintain(home, schedule="systemd")["schedules"][0]["units"][0]["files"][0]["content"]
    (line,) = [each.removeprefix("ExecStart=") for each in service.splitlines() if each.startswith("ExecStart=")]
    words = line[1:-1].replace("%%", "%").replace("$$", "$").split('" "')
    python = installs.install(home, "3.14.2")
    assert fire([word.encode().decode("unicode_escape").encode("latin-1") for word in words])["facts"]["python"] == str(
        python
    )


def test_a_named_python_that_is_gone_gives_way_to_hermes_own_aloud(home, tmp_path, scheduled):
    named = installs.install(home, "3.14.1")
    maintain(home, python=str(named), notify_command=f"cat > {tmp_path}/notes")
    python = installs.install(home, "3.14.2")
    home.add("old", 100)
    assert fire(scheduled[0])["pruned"] == 1
    said = f"Warning: python: {named} is gone, so this run used {python}."
    assert said in log(home) and said in (tmp_path / "notes").read_text()


@pytest.mark.parametrize("fault", ["removed", "broken", "writable", "another account's", "behind a writable link"])
def test_with_no_python_to_trust_the_log_and_notify_command_say_so(home, tmp_path, scheduled, fault):
    needs.root()
    installs.install(home, "3.14.1")
    maintain(home, notify_command=f"cat > '{tmp_path}/my notes'")
    python = installs.install(home, "3.14.2")
    if fault == "removed":
        python.unlink()
    elif fault == "broken":
        shutil.copy("/bin/false", python)
    elif fault == "writable":
        python.parent.chmod(0o775)
    elif fault == "another account's":
        os.chown(python, 61001, 61001)
    else:
        (tmp_path / "open").mkdir()
        (tmp_path / "open").chmod(0o777)
        python.symlink_to(python.rename(tmp_path / "open/python3"))
    home.add("old", 100)
    said = fire(scheduled[0], status=1, alone=True)
    assert "nothing was maintained" in said and said in log(home) and said == (tmp_path / "my notes").read_text()
    assert home.ids() == {"old"}


@pytest.mark.parametrize("place", ["in the home", "elsewhere"])
def test_hermes_cron_is_changed_through_the_launcher_and_its_script_outlives_the_python(
    home, tmp_path, scheduled, place
):
    folder = home.folder if place == "in the home" else tmp_path / "code"
    python = installs.install(folder, "3.14.1", account=tmp_path if place == "elsewhere" else None)
    assert subprocess.run([python, "-I", "-m", "hermes_cli.main"], capture_output=True).returncode
    assert maintain(home, schedule="hermes")["changed"] and not maintain(home, schedule="hermes")["changed"]
    (job,) = json.loads((home.folder / "cron/jobs.json").read_text())["jobs"]
    python = installs.install(folder, "3.14.2")
    home.add("old", 1000)
    subprocess.run([hermes_envs.python(), home.folder / "scripts" / job["script"]], check=True, capture_output=True)
    assert "pruned=1" in log(home)
    maintain(home, schedule="none")
    assert not json.loads((home.folder / "cron/jobs.json").read_text())["jobs"]
    assert not [
        *home.folder.glob("scripts/*"),
        *home.folder.glob("maintenance/*.sh"),
        *home.folder.glob("maintenance/*.pyz"),
    ]


def test_a_launcher_that_another_account_can_change_is_not_called(home, scheduled):
    installs.install(home, "3.14.1")
    launcher = home.folder / "hermes-agent/.hermes/bin/hermes"
    launcher.chmod(0o777)
    result = driver.run("maintain", {"homes": [str(home)], "schedule": "hermes"}, False)
    assert "no other account can change that command" in result["msg"] and not (home.folder / "cron").exists()
    launcher.chmod(0o755)
    assert maintain(home, schedule="hermes")["changed"]
