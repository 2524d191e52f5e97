"""The main job on a host whose shell, tools and cron are BusyBox's."""

import pytest

from tests.support.booted import BARE_UID
from tests.support.gateway import wait_for

REPLACE = """
systemctl stop cron
for name in $(busybox --list | grep -vx busybox); do
  [ -e /usr/sbin/$name ] || busybox ln -sf busybox /usr/bin/$name
done
systemd-run --unit=crond /usr/bin/crond -f
"""


@pytest.fixture(scope="module")
def busybox(host):
    host.account("ann")
    host.run(REPLACE)
    assert host.run("cd /usr/bin; for each in sh env ls xargs setpriv crontab; do readlink $each; done").split() == (
        ["busybox"] * 6
    )
    return host


def test_a_run_its_undo_and_its_crontab_lines(busybox):
    homes = [busybox.home("/home/ann/.hermes", busybox.account("ann")), busybox.home("/srv/hermes/data", BARE_UID)]
    paths = [each.inside for each in homes]
    for home in homes:
        home.add("old", 100)
    rows = [home.rows()["messages"] for home in homes]
    busybox.maintain(homes=paths)
    assert all(home.ids() == {"recent"} for home in homes)
    busybox.run(busybox.playbook("restore.yml", homes=paths, run="last"))
    assert [home.rows()["messages"] for home in homes] == rows

    busybox.maintain(homes=paths, schedule="cron", schedule_time="* * * * 1-7")  # its cron knows Sunday only as 0
    for home in homes:
        home.add("older", 200)
    for home in homes:
        wait_for(lambda home=home: "older" not in home.ids(), f"the schedule of {home.inside}", 150)
        assert {path.lstat().st_uid for path in home.folder.rglob("*")} == {home.uid}
        home.assert_sound()
