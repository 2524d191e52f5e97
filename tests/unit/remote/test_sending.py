"""Snapshots go out, and old ones are forgotten."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from plugins.module_utils._engine.model.errors import InputError
from plugins.module_utils._engine.steps.remote import send
from plugins.module_utils._engine.store.remote.repository import _earliest_twins
from tests.support import needs
from tests.support.holders import holding
from tests.support.homes import DAY, NOW, Home, run
from tests.support.remotes import PASSWORD, VERSIONS, Repository, rest_server

TWO_DAYS = {"daily": 2}
HOLD = [{"name": "case", "match": {"ids": ["held"]}, "hold": True}]


def nights(home, repository, days, keep=TWO_DAYS, **options):
    """A new chat and a run on each of those days. Returns the last result."""
    for day in days:
        home.add(f"day{day}", 1 - day)
        asked = {"remote": repository.remote(keep=keep), "now": NOW + day * DAY, **options}
        preview, result = home.ok(check=True, **asked), home.ok(**asked)
        assert preview.get("snapshots_forgotten") == result.get("snapshots_forgotten")
        assert result["remote"]["sent"] and not result["remote"]["error"]
    return result


def test_the_preview_leaves_no_trace_and_a_second_run_sends_nothing(home, either):
    home.add_all([("old", 100, {}), ("new", 1, {})])
    before = either.files()
    assert "remote: new snapshot" in home.ok(check=True, remote=either.remote())["summary"]
    assert either.files() == before
    result = home.exactly(remote=either.remote())
    assert [each["id"][:8] for each in either.halves("part=files")] == [result["remote"]["snapshot"]]
    assert "remote: up to date" in home.ok(remote=either.remote())["summary"]


@pytest.mark.parametrize("version", VERSIONS)
def test_an_absent_repository_is_created(home, tmp_path, version):
    repository = Repository(tmp_path / "new/repository", version, empty=False)
    assert home.ok("backup", check=True, remote=repository.remote())["remote"]["created"]
    assert not repository.folder.exists()
    assert home.ok("backup", remote=repository.remote())["remote"]["created"] and len(repository.days()) == 1


def test_a_new_hold_erasure_or_transcript_alone_is_sent(home, repository):
    home.add_all([("held", 1, {}), ("private", 1, {})])
    options = {"remote": repository.remote(), "backup": False}
    home.ok(**options)
    assert home.exactly(retention=HOLD, **options)["remote"]["sent"]
    home.write("sessions/session_held.json", "{}")
    assert home.exactly(**options)["remote"]["sent"]


def test_the_manual_s_way_to_read_one_with_restic_and_jq(home, repository):
    home.add("chat", 1, messages=["a walrus"])
    home.ok("backup", remote=repository.remote())
    rows = repository.restic("dump", "--tag", "part=rows,profile=default", "latest", "/rows.jsonl")
    query = 'select(.table == "messages" and .row.session_id == "chat") | .row.content'
    assert subprocess.check_output([needs.program("jq"), "-r", query], input=rows) == b"a walrus\n"


def test_what_stays_is_what_restic_itself_would_keep(home, either):
    keep, days = {"daily": 2, "weekly": 2, "monthly": 2}, [0, 1, 1.5, 9, 31, 33, 34]
    nights(home, either, days, keep)
    assert either.days() == ["2026-06-10", "2026-07-04", "2026-07-05"]
    policy = ["--keep-daily=2", "--keep-weekly=2", "--keep-monthly=2", "--group-by=", "--tag=part=files"]
    assert not json.loads(either.restic("forget", "--dry-run", "--json", *policy))[0]["remove"]
    assert len(either.halves()) == 6 and b"no errors" in either.restic("check")


def test_forgetting_is_previewed_without_a_trace_and_done_once(home, repository):
    first = nights(home, repository, [0])["remote"]["snapshot"]
    nights(home, repository, [1])
    home.add("day2", -1, messages=["a walrus"])
    asked, before = {"remote": repository.remote(keep=TWO_DAYS), "now": NOW + 2 * DAY}, repository.files()
    assert home.ok(check=True, **asked)["snapshots_forgotten"] == [first] and repository.files() == before
    assert home.exactly(**asked)["snapshots_forgotten"] == [first]
    assert repository.days() == ["2026-06-02", "2026-06-03"]
    home.assert_hermes_works("day2", "walrus")


@pytest.mark.parametrize("restic_s_choice", [{"a", "b"}, {"a", "c"}, {"b", "c"}])
def test_of_snapshots_from_one_second_the_latest_stays(restic_s_choice):
    own = [SimpleNamespace(id=name, taken=NOW, sequence=number) for number, name in enumerate("abc")]
    assert _earliest_twins(own[::-1], restic_s_choice) == {"a", "b"}


def test_each_store_of_a_shared_repository_forgets_only_its_own(home, tmp_path, repository):
    nights(Home(tmp_path / "other"), repository, [0])
    repository.restic("backup", "-q", str(home.path))
    nights(home, repository, [1, 2, 3])
    clone = Home(tmp_path / "clone")
    shutil.copytree(home.folder, clone.folder, dirs_exist_ok=True)
    nights(clone, repository, [4, 5, 6], {"daily": 1})
    assert [day[-2:] for day in repository.days()] == ["01", "03", "04", "07"]
    assert len(json.loads(repository.restic("snapshots", "--json"))) == 9


def test_snapshots_from_before_a_wipe_stay_until_it_is_settled(home, repository):
    home.fill(6, 1)
    nights(home, repository, [0], backup=False)
    Home(home.folder)
    result = nights(home, repository, [1, 2, 3], backup=False)
    assert repository.days()[0] == "2026-06-01" and "The remote's snapshots" in str(result["warnings"])
    assert home.ok("restore", missing=True, remote=repository.remote())["restored"] == 7
    assert not nights(home, repository, [4], backup=False)["warnings"] and len(repository.days()) == 2


def test_nothing_is_forgotten_after_the_clock_jumped(home, repository):
    nights(home, repository, [-1000, -999])
    assert nights(home, repository, [0])["clock_jumped"] and len(repository.days()) == 3


@pytest.mark.parametrize("lost", ["held", "pruned"])
def test_the_last_copy_of_a_held_session_or_of_a_lost_archive_stays(home, repository, lost):
    home.add_all([("held", 1, {}), ("pruned", 100, {}), ("a", 1, {}), ("b", 1, {})])
    options = {"retention": HOLD, "backup": False}
    nights(home, repository, [0], **options)
    if lost == "held":
        home.sql("DELETE FROM messages WHERE session_id = 'held'")
        home.sql("DELETE FROM sessions WHERE id = 'held'")
    else:
        home.archives()[0].unlink()
    warned = f"stays: it has {lost}" in str(nights(home, repository, [1, 2], **options)["warnings"])
    assert warned == (lost == "pruned")  # the held one has a record in an archive
    assert home.ok("restore", ids=lost, remote=repository.remote())["ids"]["restored"] == [lost]
    nights(home, repository, [3], **options)
    assert len(repository.days()) == 2


def test_an_append_only_repository_keeps_taking_snapshots(home, either):
    with rest_server(either, "--append-only"):
        home.add("first", 1)
        home.ok(remote=either.remote(keep={"daily": 1}))
        home.add("second", 1)
        refused = home.ok(remote=either.remote(keep={"daily": 1}), now=NOW + DAY)
        assert "append-only" in str(refused["warnings"]) and not refused["remote"]["error"]
        assert "snapshots_forgotten" not in refused
        assert not nights(home, either, [2], {"daily": 1})["warnings"] and len(either.days()) == 3
        held = home.ok("erase", match={"ids": ["first"]}, now=NOW + 3 * DAY)["still_held_by"]
        assert held["remote"] == [{"path": either.address, "until": None}]


def slowly(tmp_path, repository, command):
    """A restic that runs the command before it takes the first stream."""
    script = tmp_path / "slow/restic"
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\ncase "$*" in *--stdin*) if mkdir {tmp_path}/once; then {command}; fi;; esac\n'
        f'exec {repository.program} "$@"\n'
    )
    script.chmod(0o755)
    return repository.remote(env={"PATH": f"{script.parent}:{os.environ['PATH']}"})


def test_a_stalled_upload_lets_go_of_the_wal_and_goes_on_from_a_copy(home, tmp_path, repository, monkeypatch):
    monkeypatch.setattr(send, "WAL_GROWTH", 100_000)
    home.fill(100, 1)
    home.add("live", 0, open=True)
    with holding(home) as holder, holder.appending():
        result = home.ok(remote=slowly(tmp_path, repository, "exec sleep 600"), backup_timeout="100s")
    assert not result["remote"]["error"] and len(repository.halves()) == 2
    assert not list((home.folder / "backups").iterdir())


def test_a_held_store_in_delete_mode_is_never_read_at_the_pace_of_the_upload(home, tmp_path, repository):
    home.sql("PRAGMA journal_mode = DELETE")
    home.fill(100, 1)
    write = f"python3 -c \"import sqlite3; sqlite3.connect('{home.path}', timeout=0).execute('PRAGMA user_version=9')\""
    with holding(home):
        result = home.ok(remote=slowly(tmp_path, repository, write))
    assert home.sql("PRAGMA user_version") == [(9,)] and not result["remote"]["error"]
    assert len(repository.halves()) == 2


@pytest.mark.parametrize(
    ("remote", "complaint"),
    [
        ({"password": PASSWORD}, "no repository"),
        ({"repository": "/r"}, "either password or password_file"),
        ({"repository": "r", "password": PASSWORD}, "relative"),
        ({"repository": "/r", "password": PASSWORD, "keep": {"daily": 0}}, "keeps nothing"),
        ({"repository": "/r", "password": PASSWORD, "keep": {"dayly": 1}}, "Did you mean daily"),
        ({"repository": "/r", "password": PASSWORD, "env": {"RESTIC_PASSWORD": PASSWORD}}, "Take it out of env"),
        ({"repository": "/r", "password": [PASSWORD]}, "is secret"),
        (f"/r {PASSWORD}", "not a dictionary"),
    ],
)
def test_a_mistake_in_remote_is_named_without_the_password(home, remote, complaint):
    with pytest.raises(InputError, match=complaint) as raised:
        run("backup", [home], remote=remote)
    assert PASSWORD not in str(raised.value)


def test_remote_as_people_write_it(home, repository):
    saved = home.write("password", f"\ufeff{PASSWORD}\r\n")
    for remote in (
        {"Repository": f" local:{repository.address}/ ", "Password-File": str(saved), "KEEP": {"Daily": " 3 "}},
        json.dumps({"repository": repository.address, "password": PASSWORD + "\n", "password_file": None}),
    ):
        assert home.ok("backup", remote=remote)["remote"]["repository"] == repository.address
    assert "remote" not in home.ok(remote=repository.remote(), overrides=[{"profiles": "default", "remote": {}}])
