"""Schedules under a booted systemd, with Debian's cron."""

import pytest

from tests.support.booted import BARE_UID, today
from tests.support.gateway import wait_for
from tests.support.remotes import Repository

EACH_MINUTE = "* * * * *"


def timers(host):
    """The system's timers of ours that are waiting to fire."""
    listed = host.run("systemctl list-units --plain --no-legend --state=active 'hermes-sessions-*.timer'")
    return {line.split()[0] for line in listed.splitlines()}


def test_every_schedule_fires_and_prunes_as_the_owner(host):
    """All in one test, so that one minute's wait serves them all."""
    ann, bob = host.account("ann"), host.account("bob")
    by_timer = [host.home("/home/ann/.hermes", ann), host.home("/srv/it's 100% $HOME/data", BARE_UID)]
    by_cron = [host.home("/home/ann/.hermes-cron", ann), host.home("/srv/cron's 100%/data", BARE_UID)]
    by_user_timer = host.home("/home/bob/.hermes", bob)
    host.run("loginctl enable-linger bob")
    chosen = [
        (by_timer, "systemd", None),
        (by_cron, "cron", None),
        ([by_user_timer], "systemd", "bob"),
    ]
    for homes, schedule, user in chosen:
        host.maintain(user, homes=[each.inside for each in homes], schedule=schedule, schedule_time=EACH_MINUTE)

    everything = [*by_timer, *by_cron, by_user_timer]
    for home in everything:
        home.add("old", 100)
    for home in everything:
        wait_for(lambda home=home: home.ids() == {"recent"}, f"the schedule of {home.inside}", 150)
    wait_for(lambda: host.call("pgrep -f 'runner[.]pyz'").returncode, "the runs to end")
    assert not host.run("systemctl list-units --failed --no-legend 'hermes-sessions-*'")
    for home in everything:
        assert home.archives() and {path.lstat().st_uid for path in home.folder.rglob("*")} == {home.uid}

    for homes, _schedule, user in chosen:
        host.maintain(user, homes=[each.inside for each in homes], schedule="none")
    assert not timers(host) and not [*host.root.glob("etc/systemd/**/hermes-*")]
    assert not [*host.root.glob("home/bob/.config/**/hermes-*")]
    assert not any("runner" in each.read_text() for each in host.root.glob("var/spool/cron/crontabs/*"))


def test_a_timer_that_was_stopped_is_started_again(host):
    home, before = host.home("/srv/stopped/data", BARE_UID), timers(host)
    host.maintain(homes=[home.inside], schedule="systemd")
    (timer,) = timers(host) - before
    host.run(f"systemctl stop {timer}")
    host.maintain(homes=[home.inside], schedule="systemd")
    assert timer in timers(host)
    host.maintain(homes=[home.inside], schedule="none")


def test_a_message_that_is_sent_in_the_background_outlives_the_unit(host):
    home, before = host.home("/srv/notifying/data", BARE_UID), timers(host)
    command = f"(sleep 2; touch {home.inside}/delivered) >/dev/null 2>&1 &"
    host.maintain(homes=[home.inside], schedule="systemd", notify_command=command)
    service = min(timers(host) - before, key=len).replace(".timer", ".service")
    home.add("old", 100)
    home.path.chmod(0o400)  # the run is skipped, which calls for a message
    assert not (home.folder / "delivered").exists()
    host.run(f"systemctl start {service}", fails=True)
    wait_for((home.folder / "delivered").exists, "the message", 20)
    home.path.chmod(0o600)
    host.maintain(homes=[home.inside], schedule="none")


@pytest.mark.parametrize("owner", ["account", "bare-uid"])
def test_a_timer_that_could_not_start_its_runner_is_refused_with_the_cause(host, owner):
    """Only services are kept from this home, so the run itself goes through."""
    home = host.home(f"/srv/hidden-{owner}/data", host.account("ann") if owner == "account" else BARE_UID)
    home.add("old", 100)
    before, setting = timers(host), "/etc/systemd/system/service.d/hide.conf"
    host.write(setting, f"[Service]\nInaccessiblePaths={home.inside}\n")
    try:
        host.run("systemctl daemon-reload")
        said = host.maintain(fails=True, homes=[home.inside], schedule="systemd")
    finally:
        host.run(f"rm {setting} && systemctl daemon-reload")
    assert "python.sh" in said and timers(host) == before and home.ids() == {"recent"}


def test_an_owner_with_no_account_sends_snapshots_with_the_newest_restic(host):
    """That one stops if it cannot make its cache, and such an owner has no folder for it."""
    home, before = host.home("/srv/sending/data", BARE_UID), timers(host)
    repository = Repository(host.path("/srv/sending/restic"), "0.19")
    host.run(f"chown -R {BARE_UID} /srv/sending/restic")
    host.maintain(homes=[home.inside], schedule="systemd", remote=repository.remote(repository="/srv/sending/restic"))
    first = {each["id"] for each in repository.halves("part=rows")}
    home.add("newer", today())
    (timer,) = timers(host) - before
    host.run(f"systemctl start {timer.replace('.timer', '.service')}")
    assert first and {each["id"] for each in repository.halves("part=rows")} - first
