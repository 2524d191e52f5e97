"""The files of Hermes's that we replace, put back or only read."""

import itertools
import os
import shutil
import stat

import pytest

from tests.support import needs
from tests.support.holders import holding
from tests.support.homes import Home
from tests.support.interrupting import at_write, die, die_after, in_child

GROUP = 4242


def zero_the_header(home):
    with home.path.open("r+b") as file:
        file.write(bytes(100))


def access(path):
    return oct(stat.S_IMODE(path.stat().st_mode)), path.stat().st_gid


@pytest.mark.parametrize("folders", [0o2750, 0o750])
def test_what_we_replace_or_put_back_keeps_its_mode_and_group(home, folders):
    needs.root()
    home.add("old", 100)
    home.add("new", 1)
    transcript = home.write("sessions/old.jsonl", "a transcript")
    for path, mode in ((home.folder, folders), (transcript.parent, folders), (home.path, 0o640), (transcript, 0o660)):
        os.chown(path, -1, GROUP)
        path.chmod(mode)
    home.ok()
    transcript.parent.rmdir()
    zero_the_header(home)
    home.ok("repair", salvage=True)
    assert access(home.path) == ("0o640", GROUP)
    home.ok("restore", ids="old")
    assert (access(transcript), access(transcript.parent)) == (("0o660", GROUP), (oct(folders), GROUP))
    for lose in (zero_the_header, lambda home: home.path.unlink()):
        lose(home)
        home.ok("restore", database="last")
        assert access(home.path) == ("0o640", GROUP)
    assert {access(path)[0] for path in (*home.backups(), *home.archives())} == {"0o600"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["repair", "restore"])
def test_a_store_is_there_whenever_its_replacement_is_killed(tmp_path, command):
    home = Home(tmp_path / "home")
    home.add("live", 0, open=True, messages=["walrus"])
    home.sql("CREATE TABLE filler AS SELECT zeroblob(40000)")
    home.sql("DROP TABLE filler")
    home.ok("backup")
    with holding(home) as holder:  # it is killed, so this message is in the WAL alone
        holder.do("append('narwhal')")
    with home.path.open("r+b") as file:  # the list of free pages
        file.seek(32)
        file.seek((int.from_bytes(file.read(4), "big") - 1) * 4096 + 4)
        file.write(b"\xff" * 8)
    options = {"database": "last"} if command == "restore" else {}
    pristine = shutil.copytree(home.folder, tmp_path / "pristine")
    for number in itertools.count(1):
        if not in_child(
            lambda number=number: at_write(number, die, lambda: home.run(command, **options), {"rename", "fsync"})
        ):
            break
        assert home.path.stat().st_size
        home.ok(command, **options)
        assert home.path.stat().st_nlink == 1
        if command == "restore":
            home.ok("restore", ids="live", src=str(home.archives()[0]))
        assert home.sql("SELECT content FROM messages ORDER BY id") == [("walrus",), ("narwhal",)], number
        home.assert_sound()
        shutil.rmtree(home.folder)
        shutil.copytree(pristine, home.folder)
    assert number > 6


@pytest.mark.slow
def test_no_named_pipe_in_a_home_makes_a_run_hang(tmp_path):
    home = Home(tmp_path / "home")
    home.add("old", 100)
    home.add("due", 50)
    home.route("nobody")
    holds = [{"name": "case", "match": {"ids": "nothing"}, "hold": True}]
    home.ok(retention=holds)
    home.run("erase", match={"ids": "nobody"})
    names = {str(path.relative_to(home.folder)) for path in home.folder.rglob("*") if path.is_file()}
    names |= {"config.yaml", ".env", "cron/jobs.json", "runtime/active_sessions.json", "sessions/due.jsonl"}
    names |= {f"state.db{end}" for end in ("-wal", "-shm", "-journal", ".fts_rebuild.lock", ".auto-maintenance.lock")}
    names |= {f"maintenance/{name}.json" for name in ("progress", "policy", "schedule", "undelivered")}
    names |= {"backups/pre-update-2026-01-01.zip", "state-snapshots/20260101-000000/state.db"}
    pristine = shutil.copytree(home.folder, tmp_path / "pristine")

    def work():
        die_after(30)
        home.run(prune_after=30, facts=True, gather_subset=["all"], tidy_after=0)
        home.run("restore", ids="old,due,other")
        home.run("export")

    for name in sorted(names):
        (home.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (home.folder / name).unlink(missing_ok=True)
        os.mkfifo(home.folder / name)
        assert not in_child(work), name
        if name == "maintenance/state.json":
            result = home.run()
            assert result["status"] == "failed" and f"Not a regular file: {home.folder / name}" in result["reason"]
        shutil.rmtree(home.folder)
        shutil.copytree(pristine, home.folder)
