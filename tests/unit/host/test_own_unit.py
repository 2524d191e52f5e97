"""A run never stops the unit that it runs in. A file stands in for its cgroup, and a script for systemctl."""

import os
import pwd

import pytest

from plugins.module_utils._engine.host import services
from plugins.module_utils._engine.model.errors import InputError
from tests.support.homes import run

ME = pwd.getpwuid(os.geteuid())
SYSTEM = "0::/system.slice/gateway.service\n"
USER = f"0::/user.slice/user-{ME.pw_uid}.slice/user@{ME.pw_uid}.service/app.slice/gateway.service\n"
SYSTEMCTL = """#!/bin/sh
case "$*" in
*show*gateway.service) printf 'Names=gateway.service alias.service\\nKillMode=mixed\\n';;
*show*cron.service) printf 'Names=cron.service\\nKillMode=process\\n';;
*show*) exit 1;;
*stop*) echo stop >> "$HOME/stopped";;
esac
"""


@pytest.fixture
def cgroup(home, tmp_path, monkeypatch):
    home.add("a", 100)
    (tmp_path / "systemctl").write_text(SYSTEMCTL.replace("$HOME", str(tmp_path)))
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(services, "OWN_CGROUP", str(tmp_path / "cgroup"), raising=False)
    return tmp_path / "cgroup"


def own(stop):
    return {"stop": stop, "start": "true"}


@pytest.mark.parametrize("action", ["stop", "restart"])
@pytest.mark.parametrize(
    ("inside", "service"),
    [
        (SYSTEM, "gateway"),
        (SYSTEM, "gateway.service"),
        (SYSTEM, "alias"),
        (SYSTEM, "gate*"),
        (SYSTEM, own("sync;systemctl stop 'gateway'&&true")),
        (SYSTEM, own("systemctl stop other alias.service")),
        ("0::/system.slice/gateway.service/tools\n", "gateway"),
        ("0::/system.slice/system-agent.slice/agent@work.service\n", "agent@work"),
        ("2:cpu:/\n1:name=systemd:/system.slice/gateway.service\n", "gateway"),
        (USER, {"name": "gateway", "user": ME.pw_name}),
        (USER, {"name": "alias", "user": ME.pw_name}),
        (USER, f"user@{ME.pw_uid}"),
        (USER, own("systemctl --user stop gateway")),
    ],
)
def test_stopping_the_unit_that_the_run_is_in_is_refused(home, tmp_path, cgroup, inside, service, action):
    cgroup.write_text(inside)
    before = home.files()
    for check in (True, False):
        with pytest.raises(InputError, match=r"started inside .*\.service.*systemd-run"):
            run("maintain", [home], check, services=["other", service], service_action=action)
    assert home.files() == before and not (tmp_path / "stopped").exists()


@pytest.mark.parametrize(
    ("inside", "service"),
    [
        (None, "gateway"),
        ("0::/user.slice/user-0.slice/session-3.scope\n", "gateway"),
        (SYSTEM, "gateway-work"),
        (SYSTEM, own("systemctl stop gateway-work")),
        (SYSTEM, {"name": "gateway", "user": ME.pw_name}),
        (USER, "gateway"),
        (USER.replace(f"@{ME.pw_uid}", "@54321"), {"name": "gateway", "user": ME.pw_name}),
        ("0::/system.slice/cron.service\n", "cron"),
    ],
)
def test_a_unit_whose_stop_leaves_the_run_alive_is_stopped(home, tmp_path, cgroup, inside, service):
    if inside:
        cgroup.write_text(inside)
    assert run("maintain", [home], services=[service], service_action="stop")["changed"]
    assert (tmp_path / "stopped").exists()
