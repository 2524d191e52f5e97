"""An erase reaches snapshots and backups, or names them, also after a kill."""

import json
import os
import shutil

import pytest

from tests.support import interrupting, searching
from tests.support.erasing import ANN, SAID, erased, people
from tests.support.happenings import call_the_host, opened, told
from tests.support.homes import DAY, NOW, run
from tests.support.remotes import rest_server


def with_snapshots(home, repository):
    people(home)
    home.write("sessions/ann.jsonl", json.dumps({"role": "user", "content": SAID}))
    home.write("sessions/bob.jsonl", json.dumps({"role": "user", "content": "walrus"}))
    home.ok("backup", remote=repository.remote(), now=NOW - 2 * DAY)
    home.ok(prune_after="2d", remote=repository.remote(), now=NOW - DAY)


@pytest.mark.parametrize("repository", ["0.14", "0.18"], indirect=True)
def test_snapshots_are_replaced_by_ones_that_keep_their_time_and_restore(home, repository, tmp_path):
    with_snapshots(home, repository)
    remote, days = {"remote": repository.remote()}, repository.days()
    assert searching.in_repository(b"zebrafish", repository)
    assert home.ok("erase", check=True, **ANN, **remote)["erasure"]["complete"]
    result = home.ok("erase", **ANN, **remote)
    assert result["erasure"]["complete"] and len(result["snapshots_replaced"]) == 2
    assert repository.days()[:2] == days and not searching.in_repository(b"zebrafish", repository)
    assert (
        b" 0 blobs" in repository.restic("prune", "--dry-run", "--max-unused", "0").partition(b"total prune:")[2][:30]
    )
    assert not home.ok("erase", **ANN, **remote)["changed"]
    new = opened(tmp_path / "new")
    new.ok("rebuild", from_host=os.uname().nodename, at=NOW - 1.5 * DAY, **remote)
    assert new.ids() == {"bob"} and [each.name for each in (new.folder / "sessions").iterdir()] == ["bob.jsonl"]


def test_snapshots_that_stay_are_named_with_a_date(home, repository):
    with_snapshots(home, repository)
    for options in ({"remote": repository.remote(), "copies": "report"}, {}):
        result = home.ok("erase", **{**ANN, **options})
        assert result["still_held_by"]["remote"][0]["until"] > "2026-11" and not result["erasure"]["complete"]
    assert home.ok("erase", **ANN, remote=repository.remote())["erasure"]["complete"]


@pytest.mark.parametrize("kin", ["replacement", "clone"])
def test_the_snapshots_of_a_replacement_or_clone_are_named_until_it_has_erased_too(
    home, repository, tmp_path, monkeypatch, kin
):
    remote, new = {"remote": repository.remote()}, opened(tmp_path / "new")
    call_the_host(monkeypatch, "web1")
    with_snapshots(home, repository)
    home.add("ann2", 1, user_id="1001", messages=[SAID, "noted"])
    home.add("other", 1, messages=["about the lighthouse", "noted"])
    call_the_host(monkeypatch, "web2")
    if kin == "clone":
        shutil.copytree(home.folder, new.folder, ignore=shutil.ignore_patterns("backups", "session-archive"))
    else:
        new.ok("rebuild", from_host="web1", **remote)
    new.ok("backup", **remote)
    call_the_host(monkeypatch, "web1")
    for result in (home.ok("erase", check=True, **ANN, **remote), home.exactly("erase", **ANN, **remote)):
        assert not result["erasure"]["complete"] and "on web2. If that store" in told(result)
        assert result["still_held_by"]["remote"] == [{"path": repository.address, "until": None}]
    assert not home.ok("erase", **ANN, **remote)["erasure"]["complete"]
    assert searching.in_repository(b"zebrafish", repository)
    home.assert_hermes_works("other", "lighthouse")
    call_the_host(monkeypatch, "web2")
    assert new.ok("erase", **ANN, **remote)["erasure"]["complete"]
    assert not searching.in_repository(b"zebrafish", repository)
    call_the_host(monkeypatch, "web1")
    assert home.ok("erase", **ANN, **remote)["erasure"]["complete"]


@pytest.mark.slow
def test_the_snapshots_of_a_cloned_profile_are_named_unless_it_is_erased_in_too(home, repository):
    remote = {"remote": repository.remote()}
    people(home)
    home.ok("backup", **remote)
    shutil.copytree(home.folder, home.folder / "profiles/work", ignore=shutil.ignore_patterns("profiles", "backups"))
    run("backup", [home], **remote)
    assert home.ok("erase", check=True, profiles=["default"], **ANN, **remote)["still_held_by"]["remote"]
    for check in (True, False):
        stores = run("erase", [home], check, **ANN, **remote)["stores"]
        assert [each["erasure"]["complete"] for each in stores] == [True, True]
    assert not searching.in_repository(b"zebrafish", repository)


def sent(repository, home):
    return {inside for _path, inside, *_rest in searching.in_repository(b"zebrafish", repository, home.folder)}


def named_in(repository, result):
    return {each["inside"] for each in result["still_held_by"]["places"] if each["path"] == repository.address}


@pytest.mark.parametrize(
    ("scope", "taken"), [("agent", {"memories/USER.md", "sessions/notes.txt"}), ("sessions", {"sessions/notes.txt"})]
)
def test_what_the_erase_s_own_snapshot_takes_along_is_named_for_as_long_as_it_stays(home, repository, scope, taken):
    people(home)
    remote = {"remote": repository.remote()}
    home.ok("backup", backup_scope=scope, now=NOW - DAY, **remote)
    names = ("memories/USER.md", "sessions/notes.txt", "logs/agent.log")
    for name in names:
        home.write(name, "keeps a zebrafish")
    preview, result = (home.ok("erase", check=check, **ANN, **remote) for check in (True, False))
    assert sent(repository, home) == named_in(repository, result) == taken
    assert preview["still_held_by"] == result["still_held_by"] and result["still_held_by"]["remote"][0]["until"]
    for name in names:
        (home.folder / name).unlink()
    again = home.ok("erase", **ANN, **remote)
    assert named_in(repository, again) == taken and not again["erasure"]["complete"]
    assert again["still_held_by"]["remote"] == result["still_held_by"]["remote"]


def test_a_delegate_s_log_goes_from_the_snapshots_too(home, repository):
    home.write("cache/delegation/live/anns/task-0.log", SAID)
    home.write("cache/delegation/live/bobs/task-0.log", "a pelican")
    with_snapshots(home, repository)
    assert "cache/delegation/live/anns/task-0.log" in sent(repository, home)
    assert erased(home, remote=repository.remote())["erasure"]["complete"] and not sent(repository, home)
    assert len(searching.in_repository(b"pelican", repository)) == 3


def test_an_append_only_repository_is_named(home, repository):
    with rest_server(repository, "--append-only"):
        with_snapshots(home, repository)
        result = home.ok("erase", **ANN, remote=repository.remote())
    assert result["still_held_by"]["remote"] == [{"path": repository.address, "until": None}]
    assert not result["erasure"]["complete"]


def record(result):
    return [result.get(key) for key in ("still_held_by", "erasure", "scrubbed")], result["ids"].get("erased")


def erases_in_the_history(home):
    lines = (home.folder / "maintenance/history.jsonl").read_text().splitlines()
    return [each for each in map(json.loads, lines) if each["command"] == "erase"]


def test_a_copy_that_a_killed_run_did_not_reach_is_not_called_scrubbed(home):
    people(home)
    backup = home.ok("backup")["backup"]
    die = interrupting.at_step("scrub", interrupting.die)
    assert interrupting.in_child(lambda: interrupting.watched(home, die, "erase", **ANN))
    result = home.ok("erase", **{**ANN, "copies": "report"})
    assert not result.get("scrubbed") and [each["path"] for each in result["still_held_by"]["backups"]] == [backup]


@pytest.mark.slow
@pytest.mark.parametrize("with_remote", [False, True])
def test_an_erase_that_is_killed_and_run_again_gives_the_same_record(home, repository, tmp_path, with_remote):
    with_snapshots(home, repository) if with_remote else (people(home), home.ok("backup"))
    home.write("memories/USER.md", "keeps a zebrafish")
    home.write("moa-traces/ann.jsonl", SAID)
    options = {**ANN, **({"remote": repository.remote()} if with_remote else {})}
    kept = {
        folder: shutil.copytree(folder, tmp_path / f"start-{folder.name}")
        for folder in (home.folder, repository.folder)
    }

    def start_again():
        for folder, copy in kept.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)

    results = []
    start_again()
    writes = len(interrupting.writes_of(lambda: results.append(home.ok("erase", **options))))
    for number in range(1, writes + 1, 7 if with_remote else 1):
        start_again()
        interrupting.in_child(
            lambda at=number: interrupting.at_write(at, interrupting.die, lambda: home.run("erase", **options))
        )
        reported, again = erases_in_the_history(home), home.ok("erase", **options)
        assert record(reported[0] if reported else again) == record(results[0]), number
        assert record(again)[0][:2] == record(results[0])[0][:2], number
        assert not with_remote or sent(repository, home) == named_in(repository, again) == {"memories/USER.md"}, number
