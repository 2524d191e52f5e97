"""The commands of docs/docker.md as they are written, with podman as `docker`."""

import json
import re

import pytest

from tests.support.booted import BARE_UID, CLONE
from tests.support.gateway import wait_for
from tools import hermes_envs

PAGE = (hermes_envs.ROOT / "docs/docker.md").read_text()
SETTINGS = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
START, PREPARE, RUN, WINDOW, RESTORE, SQLITE = (
    block.splitlines() for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
)
DASHBOARD_PORT = 9119
# The image borrows its programs from the host, and the containers share the host's loopback.
PODMAN = f"""\
[containers]
cgroups = "disabled"
netns = "host"
default_ulimits = []
default_sysctls = []
volumes = ["/usr:/usr:ro", "{hermes_envs.CACHE}:{hermes_envs.CACHE}:ro"]
[engine]
cgroup_manager = "cgroupfs"
"""
ENTRY = f"""\
#!/bin/sh
export HOME=/opt/data HERMES_HOME=/opt/data
exec setpriv --reuid={BARE_UID} --regid={BARE_UID} --clear-groups /opt/hermes/.venv/bin/hermes "$@"
"""
HOLD = "import hermes_state, time; db = hermes_state.SessionDB(); open('/opt/data/holding', 'w'); time.sleep(600)"
INSIDE = {"homes": ["/srv/hermes/data"], "worker_command": "docker exec -i hermes"}


def make_image(host):
    host.write("/etc/containers/containers.conf", PODMAN)
    host.write(
        "/etc/containers/storage.conf", '[storage]\ndriver = "vfs"\nrunroot = "/run/pods"\ngraphroot = "/var/pods"\n'
    )
    host.write("/etc/containers/nodocker", "")
    host.write("/srv/image/entry", ENTRY, 0o755)
    host.write(
        "/srv/image/etc/passwd", f"root:x:0:0::/root:/bin/sh\nhermes:x:{BARE_UID}:{BARE_UID}::/opt/data:/bin/sh\n"
    )
    host.run(
        "cd /srv/image && mkdir -p usr opt/data opt/hermes && mkdir -m 1777 tmp && cp -P /bin /lib* /sbin . && "
        f"ln -s {hermes_envs.python().parents[1]} opt/hermes/.venv && "
        """tar -c . | podman import --change 'ENTRYPOINT ["/entry"]' - docker.io/nousresearch/hermes-agent"""
    )


def follow(host, lines, fails=False):
    """As an operator with sudo."""
    return "\n".join(host.run(line, "operator1", fails) for line in lines)


def pids(host):
    return [int(each) for each in host.run("docker inspect -f '{{.State.Pid}}' hermes hermes-dashboard").split()]


def assert_both_work(host, home):
    wait_for(lambda: host.listens(DASHBOARD_PORT), "the dashboard", 120)
    return host.assert_gateway_works(home)


def hold_in_the_dashboard(host, home):
    """The dashboard has the store open only while it answers a request, so stand in for a slow one."""
    (home.folder / "holding").unlink(missing_ok=True)
    host.run(f'docker exec -d -u hermes -e HERMES_HOME=/opt/data hermes-dashboard {hermes_envs.python()} -c "{HOLD}"')
    wait_for((home.folder / "holding").exists, "the holder")


def snapshots(host):
    command = "restic --no-cache --no-lock -r /srv/hermes/restic -p /srv/hermes/restic-password snapshots --json"
    return {each["id"] for each in json.loads(host.run(f"{command} --tag part=rows"))}


@pytest.fixture(scope="module")
def deployed(host):
    make_image(host)
    host.account("operator1")
    host.write("/etc/sudoers.d/operator1", "operator1 ALL=(ALL) NOPASSWD: ALL\n", 0o440)
    host.write(f"{CLONE}/hermes.yml", SETTINGS)
    host.run(f"chown -R operator1 {CLONE}")
    follow(host, START[:1])
    home = host.home("/srv/hermes/data", BARE_UID)
    host.set_up_gateway(home, 8642)
    follow(host, [*START[1:], *PREPARE])
    return home


@pytest.fixture
def home(host, deployed):
    host.run("docker start hermes hermes-dashboard")
    assert_both_work(host, deployed)
    return deployed


def test_a_run_and_its_timer_prune_and_send_beside_the_containers(host, home):
    before = pids(host)
    home.add("old", 100)
    follow(host, RUN[:1])
    assert "old" in home.ids()
    follow(host, RUN[1:])
    sent = snapshots(host)
    assert "old" not in home.ids() and sent

    home.add("older", 200)
    (timer,) = host.root.glob("etc/systemd/system/timers.target.wants/hermes-sessions-*")
    host.run(f"systemctl is-active {timer.name} && systemctl start {timer.stem}.service")
    assert "older" not in home.ids() and snapshots(host) - sent
    assert pids(host) == before and {path.lstat().st_uid for path in home.folder.rglob("*")} == {BARE_UID}
    assert_both_work(host, home)
    home.assert_sound()


def test_a_window_stops_both_containers_and_starts_them_again(host, home):
    before = pids(host)
    home.add("stale", 100)
    follow(host, WINDOW)
    assert "stale" not in home.ids() and not set(pids(host)) & {0, *before}
    assert_both_work(host, home)


def test_a_database_restore_waits_for_both_containers(host, home):
    kept = host.assert_gateway_works(home)
    follow(host, ["ansible-playbook backup.yml --become -e @hermes.yml"])
    later = host.assert_gateway_works(home)
    hold_in_the_dashboard(host, home)
    host.run("docker stop hermes")
    holder = host.run("pgrep -f 'hermes_state[.]SessionDB' -u 10000")
    assert f"pid {holder}" in follow(host, RESTORE[1:2], fails=True) and later in home.ids()

    follow(host, RESTORE)
    assert kept in home.ids() and later not in home.ids()
    assert_both_work(host, home)
    home.assert_sound()


def test_the_images_sqlite_can_be_asked(host, home):
    assert re.fullmatch(r"3\.\d+\.\d+", follow(host, SQLITE))


def test_a_worker_in_a_container_prunes(host, home):
    home.add("inside", 100)
    host.maintain(**INSIDE)
    assert "inside" not in home.ids() and {path.lstat().st_uid for path in home.folder.rglob("*")} == {BARE_UID}
    assert_both_work(host, home)


def test_a_worker_in_a_container_does_not_replace_a_store_that_another_container_holds(host, home):
    host.run(host.playbook("backup.yml", **INSIDE))
    later = host.assert_gateway_works(home)
    hold_in_the_dashboard(host, home)
    host.run("docker stop hermes")
    alone = "docker run --rm -i -v /srv/hermes/data:/opt/data --entrypoint env nousresearch/hermes-agent"
    said = host.run(host.playbook("restore.yml", **{**INSIDE, "worker_command": alone}, database="last"), fails=True)
    assert "other containers" in said and later in home.ids()
