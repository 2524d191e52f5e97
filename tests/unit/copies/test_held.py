"""What a hold has covered stays restorable until the hold is released."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.happenings import (
    aged,
    back_up_daily,
    call_the_host,
    delete_in_hermes,
    hold,
    said,
    say,
    told,
)
from tests.support.homes import DAY, NOW, noise, run
from tests.support.tasks import restarted

BULKY = ["go", {"role": "tool", "content": "narwhal " + noise("x", 9000)}]


def test_the_slimmed_cells_of_a_held_session_outlast_its_deletion_in_hermes(home):
    home.fill(5, 1, size=100)
    home.add("held", 40, messages=BULKY)
    home.ok(retention={"match": {"source": "cli"}, "slim_after": 30}, archive_keep=10, backup=False)
    assert noise("x", 9000) not in said(home)
    home.sql("UPDATE sessions SET title = 'Case 7' WHERE id = 'held'")
    home.ok(retention=[hold(title="case*")], backup=False)
    home.ok("backup")
    delete_in_hermes(home, "held")
    assert home.ok(now=NOW + 20 * DAY)["expired"] == 0
    for _step in ("the session", "its cells"):
        home.ok("restore", ids="held", now=NOW + 21 * DAY)
    assert noise("x", 9000) in said(home, "held")


def test_the_originals_of_a_held_merge_outlast_its_deletion_in_hermes(home):
    originals = restarted(home)
    (merged,) = home.ok("compact", archive_keep=10, backup=False)["ids"]["created"]
    home.fill(5, 1, size=100)
    home.ok(retention=[hold(ids=[merged])])
    delete_in_hermes(home, merged)
    assert home.ok(now=NOW + 20 * DAY)["expired"] == 0
    home.ok("restore", ids=originals, now=NOW + 21 * DAY)
    assert set(originals) <= home.ids()


def test_the_dumps_and_traces_of_a_held_session_outlast_its_deletion_in_hermes(home):
    home.fill(5, 1, size=100)
    home.add("held", 40, title="Case 7")
    names = ("sessions/request_dump_held_20260101_120000.json", "moa-traces/held.jsonl")
    paths = [aged(home.write(name, "evidence"), 60) for name in names]
    home.ok(retention=[hold(title="case*")])
    delete_in_hermes(home, "held")
    home.ok("tidy", older_than="30d")
    home.run("restore", ids="held")
    assert [path.exists() and path.read_text() for path in paths] == ["evidence"] * 2


def test_the_old_messages_of_a_held_chat_stay_when_hermes_goes_on_under_its_id(home):
    home.fill(5, 1, size=100)
    home.add("held", 5, messages=["the narwhal contract", "noted"])
    home.ok(retention=[hold(ids=["held"])])
    home.ok("backup")
    delete_in_hermes(home, "held")
    home.add("held", 0, messages=["hello again", "hello"])
    back_up_daily(home, [1, 2, 3], backup_count=1)
    found = home.ok("info", words="narwhal", now=NOW + 4 * DAY)
    assert "held" in [each["id"] for key in found if key.startswith("in_") for each in found[key]]


def test_a_session_held_by_its_title_stays_held_when_a_restore_takes_the_title_back(home):
    home.add("held", 80, title="Notes", messages=["the narwhal contract", "noted"])
    home.fill(5, 1, size=100)
    backup = home.ok("backup")["backup"]
    home.sql("UPDATE sessions SET title = 'Case 7' WHERE id = 'held'")
    assert home.ok(retention=[hold(title="case*")])["holds"][0]["in_store"] == 1
    home.ok("restore", database=backup)
    result = home.ok(now=NOW + 60 * DAY, archive=False)
    assert "held" in home.ids() and result["spared"]["held"] == 1


def test_holds_and_erasures_outlast_an_import_of_older_notes(home, tmp_path):
    shared = {"backup_dir": str(tmp_path / "backups")}
    home.add("held", 80)
    home.add("ann", 1, user_id="1001", messages=["zebrafish secret", "noted"])
    home.fill(5, 1, size=100)
    home.ok("backup", **shared)
    older = shutil.copytree(home.folder, tmp_path / "older")
    home.ok(retention=[hold(ids=["held"])], **shared)
    home.ok("erase", match={"user": "1001"}, **shared)
    back_up_daily(home, [1], **shared)
    shutil.copytree(older / "maintenance", home.folder / "maintenance", dirs_exist_ok=True)
    for path in list(home.folder.glob("maintenance/*")):
        if path.is_file() and not (older / "maintenance" / path.name).exists():
            path.unlink()
    home.ok("restore", missing=True, now=NOW + 2 * DAY, **shared)
    assert "ann" not in home.ids()
    assert home.ok(now=NOW + 30 * DAY, **shared)["spared"].get("held") == 1 and "held" in home.ids()


def test_a_hold_that_matches_nothing_in_one_profile_is_not_notified_every_night(home, tmp_path, no_real_crontab):
    home.add("held", 1, title="Case 7")
    home.profile("work").add("other", 1)
    notes = tmp_path / "notes"
    notes.touch()
    policy = {
        "retention": [hold(title="case*")],
        "notify_command": f"cat >> {notes}",
        "disk_warning": "never",
        "disk_urgent": "never",
    }
    assert not run("maintain", [home], schedule="cron", python=sys.executable, **policy).get("failed")
    heard = []
    for night in (1, 2, 3):
        runner = [sys.executable, "-I", home.folder / "maintenance/runner.pyz", "--now", str(NOW + night * DAY)]
        subprocess.run([*runner, "--quiet"], check=True, capture_output=True)
        heard.append([line for line in notes.read_text().splitlines() if "matches nothing" in line])
    assert heard[-1] == heard[0]


@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_hold_covers_slimmed_text_that_only_a_backup_still_has(home, is_rotated, is_deleted):
    home.fill(5, 1, size=100)
    home.add("held", 40, messages=[*BULKY, {"role": "tool", "content": "walrus  " + noise("y", 9000)}])
    whole, keep = said(home, "held"), {"backup_keep": "never", "backup_count": 9}
    home.ok(retention={"match": {"ids": ["held"]}, "slim_after": 30}, archive_keep=10, **keep)
    assert home.ok(now=NOW + 11 * DAY, **keep)["ids"]["expired"] == ["held"]
    home.ok(retention=[hold(ids=["held"])], now=NOW + 12 * DAY, **keep)
    if is_deleted:
        delete_in_hermes(home, "held")
    if is_rotated:
        back_up_daily(home, [13, 14, 15], backup_count=1)
    home.exactly("restore", ids="held", now=NOW + 16 * DAY)
    assert said(home, "held") == whole
    home.assert_hermes_works("held", "narwhal")


def test_a_restore_by_id_adds_the_held_turns_that_the_store_lost_by_going_back_to_an_older_file(home):
    home.fill(5, 1, size=100)
    home.add("held", 5)
    older = home.path.read_bytes()
    say(home, "held", "the narwhal contract")
    home.ok(retention=[hold(ids=["held"])], backup=False)
    home.path.write_bytes(older)
    assert home.exactly("restore", ids="held")["completed"] == ["held"]
    assert "narwhal" in said(home, "held")
    home.assert_hermes_works("held", "narwhal")


def copied_by_hermes(home, kind):
    if kind == "snapshot":
        return home.write("state-snapshots/20260101-120000/state.db", home.path.read_bytes())
    path = home.write("backups/pre-update-2026-01-01-120000.zip", b"")
    with zipfile.ZipFile(path, "w") as packed:
        packed.write(home.path, "state.db")
    return path


@pytest.mark.parametrize("kind", ["snapshot", "zip"])
def test_a_new_hold_saves_what_only_a_copy_of_hermess_has_before_hermes_removes_that(home, kind):
    home.fill(5, 1, size=100)
    home.add("held", 5, title="Case 7", messages=["the narwhal contract", "noted"])
    theirs = copied_by_hermes(home, kind)
    delete_in_hermes(home, "held")
    preview = home.ok(retention=[hold(title="case*")], check=True)
    result = home.exactly(retention=[hold(title="case*")])
    assert preview["holds"] == result["holds"] and result["holds"][0]["in_archives"] == 1
    assert "matches nothing" not in told(preview) + told(result)
    theirs.unlink()
    home.exactly("restore", ids="held")
    home.assert_hermes_works("held", "narwhal")


@pytest.mark.parametrize("kind", ["snapshot", "zip"])
def test_a_copy_of_hermess_is_searched_for_a_hold_until_it_has_been_read_once(home, kind):
    home.fill(5, 1, size=100)
    home.add("held", 5, messages=["the narwhal contract", "noted"])
    theirs = copied_by_hermes(home, kind)
    whole = theirs.read_bytes()
    delete_in_hermes(home, "held")
    theirs.write_bytes(whole[:1000])
    for retention in ([hold(ids=["held"])], []):
        assert "cannot be read" in told(home.ok(retention=retention))
    theirs.write_bytes(whole)
    assert home.ok()["holds"][0]["in_archives"] == 1
    theirs.write_bytes(whole[:1000])
    assert "cannot be read" not in told(home.ok())


def test_a_hold_saves_a_turn_that_only_a_later_snapshot_of_hermess_has(home):
    home.fill(5, 1, size=100)
    home.ok(retention=[hold(title="case*")])
    home.add("held", 1, title="Case 7", messages=["the narwhal contract", "noted"])
    theirs = copied_by_hermes(home, "snapshot")
    delete_in_hermes(home, "held")
    assert home.exactly()["holds"][0]["in_archives"] == 1
    theirs.unlink()
    home.exactly("restore", ids="held")
    home.assert_hermes_works("held", "narwhal")


def test_a_hold_that_is_placed_after_an_erase_takes_nothing_erased_from_a_copy_of_hermess(home):
    home.fill(5, 1, size=100)
    home.add("ann", 5, user_id="1001", messages=["zebrafish secret", "noted"])
    copied_by_hermes(home, "snapshot")
    home.ok("erase", match={"user": "1001"})
    assert home.ok(retention=[hold(user="1001")])["holds"][0]["in_archives"] == 0


def test_a_hold_on_a_chat_whose_last_turn_was_taken_back_is_settled_by_one_run(home):
    home.fill(5, 1, size=100)
    home.add("held", 5)
    say(home, "held", "the narwhal contract")
    copied_by_hermes(home, "snapshot")
    home.sql("DELETE FROM messages WHERE content LIKE '%narwhal%'")
    home.exactly(retention=[hold(ids=["held"])])
    assert home.ok("info", words="narwhal")["in_archives"]


def test_nothing_held_is_archived_under_an_empty_mount_point_and_its_backup_stays(home, tmp_path, monkeypatch):
    mount = tmp_path / "nas"
    options = {"archive_dir": str(mount), "backup_count": 1, "backup_every": "1h"}
    home.fill(5, 1, size=100)
    home.add("old", 100)
    home.add("held", 5, messages=["the narwhal contract", "noted"])
    backup = home.ok(**options)["backup"]
    delete_in_hermes(home, "held")
    call_the_host(monkeypatch, "renamed")
    away = mount.rename(tmp_path / "away")
    mount.mkdir()
    result = home.exactly(retention=[hold(ids=["held"])], now=NOW + DAY, **options)
    assert f"{backup} stays until" in told(result) and not any(mount.iterdir())
    away.rename(mount)
    assert home.exactly(now=NOW + DAY, **options)["backups_removed"] == [backup]
    home.exactly("restore", ids="held")
    home.assert_hermes_works("held", "narwhal")
