"""Maintenance windows around a real Hermes gateway under a booted systemd."""

import pytest

from tests.support.gateway import wait_for
from tools import hermes_envs

UNIT = """\
[Service]
{account}
Environment=HERMES_HOME={home}
ExecStart={hermes} gateway run
Restart=on-failure
"""


class Agent:
    def __init__(self, host, name, port, is_user_unit):
        self.host, self.home = host, host.home(f"/home/{name}/.hermes", host.account(name))
        host.set_up_gateway(self.home, port)
        unit = UNIT.format(
            account="" if is_user_unit else f"User={name}",
            home=self.home.inside,
            hermes=hermes_envs.python().with_name("hermes"),
        )
        self.service = {"name": "hermes-gateway.service", **({"user": name} if is_user_unit else {})}
        self.manager = f"systemctl --user --machine={name}@" if is_user_unit else "systemctl"
        host.write(f"/etc/systemd/{'user' if is_user_unit else 'system'}/hermes-gateway.service", unit)
        if is_user_unit:
            host.run(f"loginctl enable-linger {name} && systemctl start user@{self.home.uid}")
        host.run(f"{self.manager} daemon-reload")

    def systemctl(self, words):
        return self.host.run(f"{self.manager} {words} hermes-gateway.service")

    def pid(self):
        return int(self.systemctl("show --value --property=MainPID"))

    def window(self, *others, **variables):
        services = [self.service, *others]
        return {"homes": [self.home.inside], "service_action": "stop", "services": services, **variables}

    def with_work(self):
        self.systemctl("start")
        self.host.assert_gateway_works(self.home)
        self.home.sql("DELETE FROM messages WHERE session_id = 'old'")
        self.home.sql("DELETE FROM sessions WHERE id = 'old'")
        self.home.add("old", 100)
        return self


@pytest.fixture(scope="module")
def system_agent(host):
    return Agent(host, "ann", 8642, is_user_unit=False)


@pytest.fixture(scope="module")
def user_agent(host):
    return Agent(host, "bob", 8643, is_user_unit=True)


@pytest.fixture
def agent(system_agent):
    return system_agent.with_work()


@pytest.mark.parametrize(("which", "user"), [("system_agent", None), ("user_agent", None), ("user_agent", "bob")])
def test_the_gateway_is_down_while_the_store_changes_and_works_afterwards(host, request, which, user):
    agent = request.getfixturevalue(which).with_work()
    before, seen = agent.pid(), f"/tmp/seen-{which}-{user}"
    look = f"(test -e /proc/{before} && echo up || echo down; ls {agent.home.inside}/session-archive/*/* | wc -l) 2>&-"
    archives = len(agent.home.archives())
    host.maintain(user, **agent.window({"stop": f"{look} >{seen}", "start": f"{look} >>{seen}"}))
    assert host.path(seen).read_text().split() == ["down", str(archives), "down", str(archives + 1)]
    assert "old" not in agent.home.ids() and agent.pid() not in (0, before)
    host.assert_gateway_works(agent.home)
    agent.home.assert_sound()


def test_with_nothing_to_do_the_gateway_stays_up(host, agent):
    host.maintain(**agent.window())
    pid = agent.pid()
    host.maintain(**agent.window())
    assert agent.pid() == pid != 0


def test_a_gateway_that_the_operator_stopped_stays_stopped(host, agent):
    agent.systemctl("stop")
    host.maintain(**agent.window())
    assert "old" not in agent.home.ids() and agent.pid() == 0


KILLS = {
    "the module": "kill -KILL $(cat /tmp/module)",
    "the playbook and the module": "kill -KILL -$(systemctl show --value -p MainPID window) $(cat /tmp/module)",
    "the unit that the run is in": "systemctl stop window",
}


@pytest.mark.parametrize("victim", KILLS)
def test_the_gateway_comes_back_when_the_run_is_killed(host, agent, victim):
    slow = {"stop": "echo $PPID >/tmp/pid && mv /tmp/pid /tmp/module && exec sleep 200", "start": "true"}
    host.write("/tmp/window.sh", "exec " + host.playbook("maintain.yml", **agent.window(slow)))
    host.path("/tmp/module").unlink(missing_ok=True)
    host.run(
        "systemd-run --unit=window --collect --same-dir -p RemainAfterExit=yes -p ExitType=cgroup "
        "-E PATH -E LC_ALL -E HOME /bin/sh /tmp/window.sh"
    )
    try:
        wait_for(host.path("/tmp/module").exists, "the window", 120)
        assert agent.pid() == 0
        host.run(KILLS[victim])
        wait_for(agent.pid, "the gateway to be started", 20)
    finally:
        host.call("systemctl stop window")
    host.assert_gateway_works(agent.home)


@pytest.mark.parametrize("action", ["stop", "restart"])
def test_a_misspelt_unit_is_an_error_and_nothing_is_stopped(host, agent, action):
    pid = agent.pid()
    said = host.maintain(fails=True, **agent.window("hermes-dashbaord.service", service_action=action))
    assert "no such unit" in said and agent.pid() == pid
    assert ("old" in agent.home.ids()) == (action == "stop")
