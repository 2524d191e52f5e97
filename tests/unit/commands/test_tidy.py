import os
import shutil
import subprocess
import zipfile

import pytest

from tests.support.homes import DAY, NOW, noise, run

HOLD = [{"name": "case", "match": {"ids": ["kept"]}, "hold": True}]
CLUTTER = [
    "state-snapshots/2026{}-120000/config.yaml",
    "backups/pre-update-2026{}.zip",
    "state.db.malformed-backup-2026{}",
    "state.db.malformed-backup-2026{}-wal",
    "state.db.pre-update-emergency-2026{}.bak",
    "state.db.pre-clean-markers-backup-2026{}",
    "sessions/request_dump_here_2026{}_120000.json",
    "moa-traces/{}.jsonl",
    "cron/output/job/2026{}.md",
    "cache/images/img_{}.png",
    "audio_cache/{}.ogg",
    "cache/documents/doc_{}_salary.pdf",
    "cache/delegation/live/{}/task-0.log",
    "logs/agent.log.{}",
]
PRECIOUS = """memories/MEMORY.md skills/a/SKILL.md cron/jobs.json backups/mine.zip backups/hermes-backup-1.zip
state.db.zeroed-1.bak state.db.notadb-1.bak state.db.retired-wal-1/wal pending_messages/1.json sessions/saved/a.json
logs/agent.log sessions/here.jsonl pastes/a checkpoints/a cache/spillover/a cache/pruned/a cache/generated/a.png
cache/documents/native-inputs/doc_1_a backups/pre-migration-1.zip state-snapshots/mine/state.db"""


def aged(path, days):
    os.utime(path, (NOW - days * DAY,) * 2)
    return path


def copy_of(home, name, days):
    path = home.write(name, b"")
    if name.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as packed:
            for store in home.folder.rglob("state.db"):
                packed.write(store, store.relative_to(home.folder))
    else:
        shutil.copyfile(home.path, path)
    return aged(path, days)


@pytest.mark.parametrize(("command", "option"), [("tidy", "older_than"), ("maintain", "tidy_after")])
def test_old_clutter_goes_and_nothing_else(home, command, option):
    home.add("here", 1)
    old = [aged(home.write(each.format("0401"), "x" * 5000), 60) for each in CLUTTER]
    staying = [aged(home.write(each.format("0530"), "x"), 2) for each in CLUTTER]
    staying += [aged(home.write(each, "x"), 60) for each in PRECIOUS.split()]
    assert not home.ok()["changed"]
    preview = home.ok(command, check=True, **{option: "30d"})
    result = home.exactly(command, **{option: "30d"})
    assert [each for each in old + staying if each.exists()] == staying
    assert preview["freed_bytes"] == result["freed_bytes"] == -result["net_bytes"] >= 5000 * len(old)
    assert preview["tidied"] == result["tidied"] and "salary" not in str(result)
    assert " tidied=13 " in result["summary"] and ", net=-" in result["summary"]


def test_links_are_not_followed(home, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.log.1").write_text("x")
    aged(outside / "a.log.1", 60)
    (home.folder / "logs").symlink_to(outside)
    snapshot = aged(home.write("state-snapshots/20260101-000000/a", "x"), 60).parent
    (snapshot / "link").symlink_to(outside)
    os.utime(snapshot / "link", (NOW - 60 * DAY,) * 2, follow_symlinks=False)
    aged(home.write("state-snapshots/20260102-000000/a", "x"), 59)
    assert home.exactly("tidy", older_than="30d")["tidied"] == ["state-snapshots/20260101-000000"]
    assert (outside / "a.log.1").exists() and not snapshot.exists()


@pytest.mark.parametrize(
    "name", ["state-snapshots/2026010{}-000000/state.db", "backups/pre-update-{}.zip", "state.db.malformed-backup-{}"]
)
def test_a_held_session_is_saved_from_its_last_copy(home, name):
    home.add("kept", 5)
    first, second = copy_of(home, name.format(1), 62), copy_of(home, name.format(2), 61)
    home.sql("DELETE FROM messages")
    home.sql("DELETE FROM sessions")
    newest = copy_of(home, name.format(3), 60)
    home.exactly("tidy", older_than="30d", retention=HOLD)
    assert [each.exists() for each in (first, second, newest)] == [False, False, True] and len(home.archives()) == 1
    assert home.ok("restore", ids=["kept"])["restored"] == 1


def test_a_zip_stays_for_a_hold_in_another_profile(home):
    work = home.profile("work")
    work.add("kept", 5)
    old = copy_of(home, "backups/pre-update-1.zip", 61)
    work.sql("DELETE FROM messages")
    work.sql("DELETE FROM sessions")
    copy_of(home, "backups/pre-update-2.zip", 60)
    home.ok("tidy", older_than="30d", overrides=[{"profiles": ["work"], "retention": HOLD}])
    assert old.exists()


def test_copies_stay_until_vanished_sessions_are_back(home):
    home.fill(5, 3)
    home.ok()
    copy = copy_of(home, "state.db.pre-update-emergency-1.bak", 60)
    home.sql("DELETE FROM messages")
    home.sql("DELETE FROM sessions")
    for _night in range(3):
        assert home.ok(tidy_after="30d")["missing_sessions"] == 5 and copy.exists()
    assert home.ok("restore", missing=True, src=str(copy))["restored"] == 5
    assert home.ok(tidy_after="30d")["tidied"] == [copy.name]


def test_nothing_goes_after_a_clock_jump(home):
    home.ok(now=NOW - 500 * DAY)
    log = aged(home.write("logs/agent.log.1", "x"), 60)
    assert home.ok("tidy", older_than="30d")["clock_jumped"] and log.exists()


def test_copies_stay_beside_an_index_that_disagrees_with_its_table(home):
    home.fill(5, 3)
    copy = copy_of(home, "state.db.pre-update-emergency-1.bak", 60)
    with home.connect() as connection:
        connection.execute("CREATE INDEX extra ON messages(role)")
        connection.execute("PRAGMA writable_schema = ON")
        connection.execute(
            "UPDATE sqlite_master SET sql = 'CREATE INDEX extra ON messages(content)' WHERE name = 'extra'"
        )
    connection.close()
    assert home.sql("PRAGMA quick_check") == [("ok",)]
    for check in (True, False):
        assert home.run("tidy", check, older_than="30d")["status"] != "ok" and copy.exists()


def test_the_storage_facts_add_up_to_what_du_says(home):
    for name in [*(each.format("0401") for each in CLUTTER if "-wal" not in each), *PRECIOUS.split()]:
        home.write(name, noise(name, 9000))
    os.link(home.folder / "pastes/a", home.folder / "pastes/b")
    os.truncate(home.write("sparse", b""), 1 << 30)
    (home.folder / "link").symlink_to("/usr")
    storage = run("facts", [home], gather_subset=["storage"])["stores"][0]["storage"]
    du = int(subprocess.check_output(["du", "-sB1", home.folder]).split()[0])
    assert storage["home_bytes"] == sum(storage["by_part"].values()) == du
    assert storage["by_part"]["rotated_logs"] == (home.folder / "logs/agent.log.0401").stat().st_blocks * 512


def test_the_newest_output_of_each_cron_job_stays(home):
    """Hermes gives it to the jobs that name this one in context_from, and picks it by the time of the last write."""
    ages = {"a/1": 90, "a/2": 80, "b/1": 70, "b/2": 95, "b/3": 99, "c/1": 200}
    for name, days in ages.items():
        aged(home.write(f"cron/output/{name}.md", "x"), days)
    assert home.exactly("tidy", older_than="30d")["tidied"] == ["cron/output/a/1.md", "cron/output/b/2.md"]


def test_copies_of_a_corrupt_board_go_but_for_the_newest(home):
    for folder, names in (("", "dcba"), ("kanban/boards/team/", ("20250101", "20250102", "20250103", "20250104"))):
        home.write(f"{folder}kanban.db", "board")
        for age, name in zip((400, 300, 200, 100), names):
            os.utime(home.write(f"{folder}kanban.db.corrupt.{name}.bak", "x"), (NOW - age * DAY,) * 2)
    home.write("workspace/clone/data", bytes(50_000))
    assert next(iter(home.ok("facts", gather_subset="storage")["storage"]["unmanaged"])) == "workspace"
    assert home.exactly("tidy", older_than="30d")["tidied_by_kind"] == {"kanban_copies": 6}
    assert {each.name for each in home.folder.rglob("kanban.db*")} == {
        "kanban.db",
        "kanban.db.corrupt.a.bak",
        "kanban.db.corrupt.20250104.bak",
    }
