"""Whatever is wrong with the remote, the result says so, nothing is lost, and the next run succeeds."""

import os
import shutil
import socket
import subprocess
import time

import pytest

from plugins.module_utils._engine.cli import attention
from plugins.module_utils._engine.store.remote import dump, restic
from tests.support import damage, disks
from tests.support.gateway import free_port, wait_for
from tests.support.homes import DAY, NOW, Home, run
from tests.support.interrupting import die, in_child
from tests.support.remotes import PASSWORD, rest_server

pytestmark = pytest.mark.slow


def fails(home, remote, words, **options):
    """Local maintenance goes on."""
    home.add(f"old {words}", 100)
    result = home.ok(remote=remote, **options)
    assert result["pruned"] == 1 and words in result["remote"]["error"] and words in result["summary"]
    assert result["remote"]["error"] in result["warnings"] and PASSWORD not in str(result)
    assert home.ok("facts")["remote_error"] == result["remote"]["error"]


def recovers(home, repository, **options):
    home.add("later", 1)
    result = home.ok(remote=repository.remote(), **options)
    assert not result["remote"]["error"] and not home.ok("facts")["remote_error"]
    assert repository.address in home.ok("info", remote=repository.remote(), verify="rehearsal")["verified"]["passed"]
    return result


def test_a_wrong_password_creates_nothing(home, either):
    before = either.files()
    fails(home, either.remote(password="not the right one"), "does not open with this password")
    backup = home.run("backup", remote=either.remote(password="not the right one"))
    assert backup["status"] == "failed" and backup["backup"] and either.files() == before
    recovers(home, either)


def test_a_server_that_is_down_is_a_warning_then_late(home, either, tmp_path):
    login = "a-login-secret"
    with rest_server(either, login=login):
        home.ok(remote=either.remote())
    fails(home, either.remote(), "cannot be reached")
    assert not home.ok("facts")["remote_late"]
    later = run("maintain", [home], remote=either.remote(), now=NOW + 3 * DAY, facts=True, metrics_dir=str(tmp_path))
    assert any(each.startswith("Overdue") and "cannot be reached" in each for each in attention.concerns(later))
    (metrics,) = tmp_path.glob("*.prom")
    values = {line.partition("{")[0]: line.split()[-1] for line in metrics.read_text().splitlines()}
    assert (values["hermes_sessions_remote_ok"], values["hermes_sessions_remote_late"]) == ("0", "1")
    assert login not in str(later) and not any(
        login.encode() in each.read_bytes() for each in home.folder.glob("maintenance/*.json*")
    )
    home.ok()
    assert not home.ok("facts", now=NOW + 3 * DAY)["remote_late"]


def test_a_snapshot_is_late_by_backup_every_only_if_the_store_has_changed(home, repository):
    home.ok(remote=repository.remote())
    assert not home.ok("facts", backup_every="1d", now=NOW + 3 * DAY)["remote_late"]
    home.add("chat", 1)
    assert not home.ok("facts", backup_every="1d", now=NOW + DAY)["remote_late"]
    assert "2026-06-01" in home.ok("facts", backup_every="1d", now=NOW + 3 * DAY)["remote_late"]


def test_a_server_that_never_answers_is_given_up(home, either, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._engine.store.remote.repository.ANSWER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", free_port())) as silent:
        fails(home, either.remote(repository=f"rest:http://127.0.0.1:{silent.getsockname()[1]}/"), "did not answer")


def test_without_restic_the_run_says_how_to_get_it(home, repository):
    fails(home, repository.remote(env={"PATH": "/nowhere"}), "remote_install")


def test_a_full_repository(home, either, tmp_path):
    home.fill(100, 1, "chat")
    with disks.small_disk(tmp_path / "disk", 4) as disk:
        either.folder = shutil.copytree(either.folder, disk / "repository")
        either.address = str(either.folder)
        disks.fill(disk, leave=20_000)
        fails(home, either.remote(), "is full")
        (disk / "ballast").unlink()
        recovers(home, either)


def test_no_repository_is_made_under_an_empty_mount_point(home, repository, tmp_path):
    with disks.small_disk(tmp_path / "disk", 4) as disk:
        repository.address = str(shutil.copytree(repository.folder, disk / "repository"))
        home.ok(remote=repository.remote())
    fails(home, repository.remote(), "not mounted")
    assert not list(disk.iterdir())
    result = recovers(home, repository, gone_folders=[repository.address])
    assert result["remote"]["created"] and "begins afresh" in str(result["warnings"])


def test_a_live_lock_puts_off_forgetting_and_a_stale_one_is_cleared(home, either):
    home.ok(remote=either.remote())
    with either.locked() as other:
        fails(home, either.remote(), "old snapshots were not removed")
        other.kill()
        other.wait()
    oldest = either.version != "0.14"  # stays too, until there are as many days as keep asks for
    assert len(recovers(home, either)["snapshots_forgotten"]) == 2 - oldest and len(either.days()) == 1 + oldest


def test_a_damaged_store_is_not_sent(home, repository):
    home.fill(50, 1)
    home.ok(remote=repository.remote())
    damage.overwrite(home, damage.pages_of(home, "messages_fts_content")[1][0], 1)
    assert "repair.yml" in home.run(remote=repository.remote())["remote"]["error"]
    assert len(repository.halves()) == 2


def test_a_dump_that_dies_half_way_never_counts(home, either, monkeypatch):
    home.fill(300, 1)
    whole = dump.pieces

    def dying(*arguments):
        yield next(whole(*arguments))
        die()

    with monkeypatch.context() as patch:
        patch.setattr(dump, "pieces", dying)
        assert in_child(lambda: home.ok(remote=either.remote()))
    if either.version == "0.14":  # a later one may die of its closed output instead
        wait_for(either.halves, "restic to take the end of its input for the end of the rows")
    assert home.ok("info", remote=either.remote())["snapshots"] == []
    monkeypatch.setattr("plugins.module_utils._engine.store.remote.repository.LOCK_SECONDS", 10)
    recovers(home, either)


@pytest.mark.parametrize("command", ["--stdin", "--files-from-raw", "forget", "prune"])
@pytest.mark.parametrize("whole_host", [False, True], ids=["worker", "with restic"])
def test_a_kill_at_each_step(home, repository, monkeypatch, command, whole_host):
    home.fill(20, 1)
    home.ok(remote=repository.remote())
    home.add("old", 100)
    start = restic.Restic._start

    def dying(self, arguments):
        process = start(self, arguments)
        if command in arguments and "--dry-run" not in arguments:
            if whole_host:
                process.stdin.write(bytes(home.folder) + b"\0")
                process.stdin.close()
                while not os.listdir(repository.folder / "locks") and process.poll() is None:
                    time.sleep(0.001)
                process.kill()
                process.wait()
            die()
        return process

    with monkeypatch.context() as patch:
        patch.setattr(restic.Restic, "_start", dying)
        assert in_child(lambda: home.ok(remote=repository.remote()))
    monkeypatch.setattr("plugins.module_utils._engine.store.remote.repository.LOCK_SECONDS", 10)
    recovers(home, repository)
    twin = Home(home.folder.with_name("twin"))
    twin.ok("rebuild", remote=repository.remote(), from_host=os.uname().nodename)
    assert twin.rows() == home.rows() and twin.ok("restore", ids="old")["restored"] == 1


def test_what_restic_writes_just_before_it_ends_is_not_dropped():
    """This process may be kept waiting between its look at the pipes and its look at restic."""

    class Delayed(subprocess.Popen):
        def poll(self):
            return self.wait()

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Delayed(["sh", "-c", "sleep 0.2; echo summary"], bufsize=0, **pipes) as process:
        assert b"".join(output for output, _said in restic._exchange(process, iter(()), lambda: 0.002)) == b"summary\n"
