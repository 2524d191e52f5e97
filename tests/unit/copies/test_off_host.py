"""Snapshots in a restic repository: what is forgotten, and what is said of them."""

import errno
import os
import re
import shutil

import pytest

from plugins.module_utils._engine.store.archive import container
from tests.support import needs, searching
from tests.support.happenings import (
    back_up_daily,
    call_the_host,
    delete_in_hermes,
    hold,
    opened,
    said,
    say,
    told,
)
from tests.support.homes import DAY, NOW, run
from tests.support.remotes import VERSIONS, Repository

ONE = {"daily": 1, "weekly": 0, "monthly": 0}
# Real restic, which finds the folder of snapshots read-only whenever it is to forget one. So does root.
DENYING = """#!/bin/sh
case " $* " in *" forget "*) chmod 500 "{folder}" ;; esac
{bound} "{restic}" "$@"
status=$?
chmod 700 "{folder}"
exit $status
"""


def snapshots(repository):
    return {path.name for path in (repository.folder / "snapshots").iterdir()}


def test_damaged_holds_let_no_copy_of_a_held_session_go(home, repository):
    remote = repository.remote(keep=ONE)
    home.fill(5, 1, size=100)
    home.add("held", 5, messages=["the narwhal contract", "noted"])
    home.ok(retention=[hold(ids=["held"])], remote=remote)
    delete_in_hermes(home, "held")
    before = snapshots(repository)
    notes = [path for name in ("holds.json", "log.jsonl") for path in home.folder.glob(f"maintenance/{name}")]
    assert notes and before
    for path in notes:
        path.write_text("{damaged\n")
    results = back_up_daily(home, [1, 2], remote=remote)
    if any(each["status"] != "ok" for each in results):
        assert before <= snapshots(repository)
    else:
        home.ok("restore", ids="held", remote=remote, now=NOW + 3 * DAY)
        assert "narwhal" in said(home, "held")


@pytest.fixture
def copied(home, repository, tmp_path, monkeypatch):
    """A second repository, which `restic copy` has filled with two days."""
    call_the_host(monkeypatch, "web1")
    back_up_daily(home, [0, 1], remote=repository.remote())
    second = Repository(tmp_path / "second")
    second.env["RESTIC_FROM_PASSWORD"] = repository.remote()["password"]
    second.restic("copy", "--from-repo", repository.address)
    assert len(snapshots(second)) == len(snapshots(repository))
    return second


def test_a_host_is_rebuilt_from_a_copied_repository(copied, tmp_path, monkeypatch):
    call_the_host(monkeypatch, "web2")
    new = opened(tmp_path / "new")
    result = run("rebuild", [new], from_host="web1", remote=copied.remote(), now=NOW + 2 * DAY)
    assert not result.get("failed"), result["msg"]
    assert new.ids() == {"day0", "day1"}


def test_the_snapshots_in_a_copied_repository_are_kept(home, copied):
    before = snapshots(copied)
    (result,) = back_up_daily(home, [2], remote=copied.remote())
    assert result["status"] == "ok" and before < snapshots(copied)


@pytest.mark.parametrize("which", [0, -1])
def test_a_snapshot_file_that_is_unreadable_for_one_run_costs_nothing(home, repository, tmp_path, which):
    back_up_daily(home, [0], remote=repository.remote())
    before = snapshots(repository)
    halves = sorted(repository.halves(), key=lambda each: sorted(tag for tag in each["tags"] if "part=" in tag))
    path = repository.folder / "snapshots" / halves[which]["id"]
    aside = path.rename(tmp_path / "aside")  # restic lists the rest and exits 0, as when it cannot read one
    back_up_daily(home, [1], remote=repository.remote())
    aside.rename(path)
    assert back_up_daily(home, [2], remote=repository.remote())[0]["status"] == "ok"
    assert before <= snapshots(repository)


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_snapshots_that_may_not_be_removed_are_not_reported_as_forgotten(home, tmp_path, version):
    repository = Repository(tmp_path / "repository", version)
    folder = repository.folder / "snapshots"
    bound = f"{needs.program('setpriv')} --bounding-set=-dac_override" if os.geteuid() == 0 else ""
    wrapper = tmp_path / "bin/restic"
    wrapper.parent.mkdir()
    wrapper.write_text(DENYING.format(folder=folder, restic=repository.program, bound=bound))
    wrapper.chmod(0o755)
    remote = repository.remote(keep=ONE, env={"PATH": f"{wrapper.parent}:/usr/bin:/bin"})
    back_up_daily(home, [0], remote=remote)
    before = snapshots(repository)
    (result,) = back_up_daily(home, [1], remote=remote)
    assert before < snapshots(repository) and not result.get("snapshots_forgotten") and told(result).strip()


@pytest.mark.slow
def test_a_repository_that_has_lost_its_data_is_reported_or_mended(home, repository, tmp_path, monkeypatch):
    call_the_host(monkeypatch, "web1")
    home.add("old", 200)
    home.add("chat", 11)
    assert home.ok(remote=repository.remote(), now=NOW - 10 * DAY)["archives"]
    for path in list(repository.folder.glob("data/*/*")):
        path.unlink()
    home.add("new", 0)
    result = home.run(remote=repository.remote())
    if not (result["remote"]["error"] or repository.address in told(result)):
        call_the_host(monkeypatch, "web2")
        new = opened(tmp_path / "new")
        rebuilt = run("rebuild", [new], from_host="web1", remote=repository.remote())
        assert not rebuilt.get("failed"), rebuilt["msg"]
        new.ok("restore", ids="old")
        assert new.ids() == {"old", "chat", "new"}


def test_a_snapshot_stays_while_it_alone_has_the_archive_of_slimmed_text(home, repository):
    remote, output = repository.remote(keep=ONE), "narwhal " * 2000
    home.fill(5, 1, size=100)
    home.add("bulky", 40, messages=["go", {"role": "tool", "content": output}])
    home.ok(retention={"match": {"ids": ["bulky"]}, "slim_after": 30}, backup=False, remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    assert "stays: it has bulky" in str(back_up_daily(home, [1, 2], remote=remote)[-1]["warnings"])
    home.exactly("restore", ids="bulky", remote=remote, now=NOW + 3 * DAY)
    assert output in said(home, "bulky")
    assert "stays" not in str(back_up_daily(home, [4], remote=remote)[-1]["warnings"])
    home.assert_hermes_works("bulky", "narwhal")


@pytest.mark.parametrize("then", ["an empty row", "a new chat", "a new chat that is pruned"])
def test_a_snapshot_with_a_lost_archive_stays_until_that_expires_although_the_id_is_used_again(home, repository, then):
    remote = repository.remote(keep=ONE)
    home.fill(5, 1, size=100)
    home.add("old", 100)
    home.ok(prune_after=30, archive_keep=10, backup=False, remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    home.add("old", 50, messages=[] if then == "an empty row" else ["another matter"])
    if then.endswith("pruned"):
        assert home.ok(prune_after=30, backup=False)["pruned"] == 1
    assert "stays: it has old" in told(back_up_daily(home, [1, 2], remote=remote)[-1])
    kept = snapshots(repository)
    assert "stays" not in told(home.exactly("backup", now=NOW + 11 * DAY, remote=remote, label="later"))
    assert len(kept - snapshots(repository)) >= 2


def test_the_lost_archive_of_an_id_that_is_used_again_comes_back_as_the_warning_says(home, repository, tmp_path):
    remote = repository.remote(keep=ONE)
    home.fill(5, 1, size=100)
    home.add("old", 100, messages=["the narwhal contract", "noted"])
    home.ok(prune_after=30, backup=False, remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    home.add("old", 0, messages=["another matter"])
    (at,) = re.findall(r"with at: (\S+)\.", told(back_up_daily(home, [1, 2], remote=remote)[-1]))
    other = opened(tmp_path / "other")
    other.ok("rebuild", from_host=os.uname().nodename, at=at, remote=remote, now=NOW + 3 * DAY)
    other.exactly("restore", ids="old", at=at, remote=remote, now=NOW + 3 * DAY)
    other.assert_hermes_works("old", "narwhal")


def test_a_snapshot_stays_while_it_alone_has_what_a_database_restore_displaced(home, repository):
    remote = repository.remote(keep=ONE)
    home.fill(5, 1, size=100)
    home.ok("backup")
    home.add("newer", 0)
    assert home.ok("restore", database="last")["lost"] == ["newer"]
    home.ok("backup", remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    assert "stays: it has newer" in told(back_up_daily(home, [1, 2], remote=remote)[-1])
    assert home.exactly("restore", ids="newer", remote=remote, now=NOW + 3 * DAY)["restored"] == 1


def test_a_held_turn_that_only_a_snapshot_s_archive_has_is_copied_back_before_that_is_forgotten(home, repository):
    remote = repository.remote(keep=ONE)
    home.fill(5, 1, size=100)
    home.add("held", 5, messages=["go", "the narwhal contract"])
    home.ok(retention=[hold(ids=["held"])], backup=False)
    home.sql("DELETE FROM messages WHERE content LIKE '%narwhal%'")
    say(home, "held", "a second try")
    home.ok(backup=False, remote=remote)
    first = snapshots(repository)
    shutil.rmtree(home.folder / "session-archive")
    back_up_daily(home, [1, 2], remote=remote)
    assert first.isdisjoint(snapshots(repository))
    assert searching.in_folders(b"narwhal", home.folder / "session-archive")
    assert not home.exactly("backup", now=NOW + 2 * DAY, remote=remote)["changed"]


def test_a_wipe_stays_unsettled_while_only_a_snapshot_has_the_old_chat_of_a_reused_id(home, repository, tmp_path):
    options = {"remote": repository.remote(keep=ONE), "backup": False}
    names = home.fill(5, 1, size=100)
    first = home.ok(**options)["remote"]["snapshot"]
    delete_in_hermes(home, *names)
    home.add(names[0], 0, messages=["another matter"])
    assert home.ok("restore", missing=True, remote=options["remote"])["restored"] == 4
    assert f"only in {repository.address}#{first}. Rebuild" in told(home.exactly(now=NOW + DAY, **options))
    other = opened(tmp_path / "other")
    other.ok("rebuild", from_host=os.uname().nodename, at=NOW + 60, remote=options["remote"])
    assert f"marker{names[0]}" in said(other, names[0])
    repository.restic("forget", first)
    home.ok(now=NOW + 2 * DAY, **options)
    assert not home.ok(now=NOW + 3 * DAY, **options).get("missing_sessions")


@pytest.mark.parametrize("rule", ["slim_after", "delete_after"])
def test_a_hold_covers_an_expired_record_that_a_snapshot_still_has(home, repository, rule):
    remote, output = repository.remote(keep=ONE), "narwhal " * 2000
    home.fill(5, 1, size=100)
    home.add("bulky", 40, messages=["go", {"role": "tool", "content": output}])
    home.ok(retention={"match": {"ids": ["bulky"]}, rule: 30}, archive_keep=10, backup=False, remote=remote)
    assert home.ok(now=NOW + 11 * DAY, backup=False)["ids"]["expired"] == ["bulky"]
    first = snapshots(repository)
    home.ok(retention=[hold(ids=["bulky"])], now=NOW + 12 * DAY, backup=False)
    for day in (13, 14):
        home.add(f"day{day}", -day)
        home.exactly("backup", now=NOW + day * DAY, remote=remote)
    assert first.isdisjoint(snapshots(repository))
    home.exactly("restore", ids="bulky", now=NOW + 15 * DAY)
    assert output in said(home, "bulky")
    home.assert_hermes_works("bulky", "narwhal")


def held_only_in_a_snapshot(home, remote, kept_as):
    home.fill(5, 1, size=100)
    home.add("held", 40, messages=["the narwhal contract", "noted"])
    home.ok(prune_after=30 if kept_as == "an archive" else 90, archive_keep=10, backup=False, remote=remote)
    delete_in_hermes(home, "held")
    home.ok(now=NOW + 11 * DAY, backup=False)
    home.ok(retention=[hold(ids=["held"])], now=NOW + 12 * DAY, backup=False)
    home.add("later", -13)


@pytest.mark.parametrize("kept_as", ["rows", "an archive"])
def test_what_is_held_stays_off_the_host_when_its_last_snapshot_is_forgotten(home, repository, tmp_path, kept_as):
    options = {"remote": repository.remote(keep=ONE), "now": NOW + 13 * DAY}
    held_only_in_a_snapshot(home, options["remote"], kept_as)
    assert home.ok("backup", **options)["snapshots_forgotten"]
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host=os.uname().nodename, **options)
    new.ok("restore", ids="held", **options)
    assert "narwhal" in said(new, "held")
    assert not home.ok("backup", **options)["changed"]


def test_a_snapshot_is_sent_and_the_old_one_stays_if_there_is_no_room_for_what_is_held(home, repository, monkeypatch):
    options = {"remote": repository.remote(keep=ONE), "now": NOW + 13 * DAY}
    held_only_in_a_snapshot(home, options["remote"], "rows")
    before = snapshots(repository)

    def full(*_arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(container, "writing", full)
    result = home.ok("backup", **options)
    assert result["remote"]["sent"] and not result.get("snapshots_forgotten") and "was not copied" in told(result)
    assert before < snapshots(repository)


def test_a_restore_finds_a_record_that_later_snapshots_have_lost_from_its_archive(home, repository):
    remote = repository.remote()
    home.fill(5, 1, size=100)
    for name in ("held", "expired"):
        home.add(name, 100)
    home.ok(prune_after=30, archive_keep=10, backup=False, remote=remote)
    later = home.ok(retention=[hold(ids=["held"])], now=NOW + 11 * DAY, backup=False, remote=remote)
    assert later["ids"]["expired"] == ["expired"] and later["remote"]["sent"]
    assert home.exactly("restore", ids="expired", remote=remote, now=NOW + 12 * DAY)["restored"] == 1


@pytest.mark.parametrize(("held_by", "has_remote"), [({"ids": ["ann"]}, False), ({"title": "case*"}, True)])
def test_an_erase_spares_a_held_session_that_only_a_snapshot_s_archive_has(home, repository, held_by, has_remote):
    remote = repository.remote()
    home.fill(5, 1, size=100)
    home.add("ann", 100, title="Case 7")
    home.ok(prune_after=30, backup=False, remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    home.ok(retention=[hold(**held_by)], backup=False)
    assert "ann (held)" in home.run("erase", match={"ids": ["ann"]}, remote=remote if has_remote else None)["reason"]
    assert home.ok("restore", ids="ann", remote=remote)["restored"] == 1


def test_a_search_and_an_erase_find_what_only_a_snapshot_s_archive_has(home, repository):
    remote = repository.remote()
    home.fill(5, 1, size=100)
    home.add("ann", 100, title="Case 7", messages=["the narwhal contract"])
    home.ok(prune_after=30, backup=False, remote=remote)
    shutil.rmtree(home.folder / "session-archive")
    assert searching.in_repository(b"narwhal", repository)
    assert [each["id"] for each in home.ok("info", words="narwhal", remote=remote)["in_copies"]] == ["ann"]
    result = home.ok("erase", match={"title": "case*"}, copies="erase", remote=remote)
    assert result["snapshots_replaced"] and result["erasure"]["complete"]
    assert not searching.in_repository(b"narwhal", repository)
