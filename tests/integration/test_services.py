"""Maintenance windows and restarts. No systemd runs here, so a script stands in for systemctl."""

import os
import pwd

import pytest

from plugins.module_utils._engine.host import driver
from tests.support.gateway import wait_for
from tests.support.homes import NOW, run
from tests.support.interrupting import die, in_child
from tests.support.playbooks import play

pytestmark = pytest.mark.slow


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log"
    path.touch()
    return path


@pytest.fixture
def own(log):
    return {"stop": f"echo stop >> {log}", "start": f"echo start >> {log}"}


def test_a_window_opens_only_when_there_is_work(home, tmp_path, log):
    home.add("a", 100)
    count = (
        'python3 -c "import sqlite3; '
        f"print(sqlite3.connect('{home.path}').execute('SELECT count(*) FROM sessions').fetchone()[0])\" >> {log}"
    )
    window = {"services": [{"stop": count, "start": count}], "service_action": "stop"}
    assert run("maintain", [home], check=True, **window)["services"]["names"] and not log.read_text()
    play(tmp_path, "maintain.yml", homes=[home], **window)
    assert not run("maintain", [home], **window)["changed"]
    assert log.read_text().split() == ["1", "0"]


def test_services_start_again_when_the_run_fails(home, log, own):
    home.add("a", 100)
    own["stop"] += f"; echo garbage > {home.path}"
    assert run("maintain", [home], services=own, service_action="stop")["failed"]
    assert log.read_text().split() == ["stop", "start"]


def test_services_start_again_when_the_module_is_killed(home, log, own):
    home.add("a", 100)

    def worker(place, settings, request):
        return driver.launch.run_here(place, settings, request) if request["check"] else die()

    assert in_child(
        lambda: driver.run(
            "maintain",
            {"homes": [str(home)], "now": NOW, "services": own, "service_action": "stop"},
            False,
            worker=worker,
        )
    )
    wait_for(lambda: log.read_text().split() == ["stop", "start"], "the watchdog")


def test_a_service_that_will_not_stop_fails_the_run_before_it_writes(home, log, own):
    home.add("a", 100)
    result = run("maintain", [home], services={**own, "stop": "echo busy; exit 4"}, service_action="stop")
    assert "status 4: busy" in result["msg"] and not result["changed"]
    assert home.ids() == {"a"} and log.read_text() == "start\n"


def test_running_units_are_restarted_after_a_change_and_stopped_ones_stay_stopped(home, tmp_path, log, monkeypatch):
    home.add("a", 100)
    (tmp_path / "systemctl").write_text(
        '#!/bin/sh\ncase "$*" in *is-active*idle*) exit 3;; *is-active*|*show*) exit 0;; '
        f'esac\necho "$* $XDG_RUNTIME_DIR" >> {log}\n'
    )
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)
    units = ["gateway", "idle", {"name": "board", "user": pwd.getpwuid(os.geteuid()).pw_name}]
    for _twice in range(2):
        run("maintain", [home], services=units, service_action="restart")
    user = f"-- board /run/user/{os.geteuid()}"
    assert log.read_text().splitlines() == [
        "stop -- gateway ",
        f"--user stop {user}",
        f"--user start {user}",
        "start -- gateway ",
    ]
