"""Copies with a name, and proving that copies restore."""

import re
import shutil

import pytest

from plugins.module_utils._engine.model.errors import InputError
from tests.support.disks import small_disk
from tests.support.homes import DAY, NOW


def labels(home, **options):
    return [each["kind"] for each in home.ok("verify", check=True, **options)["copies"] if each["label"]]


def test_a_labelled_copy_outlasts_rotation_until_it_is_released(home, repository):
    options = {"remote": repository.remote(keep={"daily": 1}), "backup_count": 1}
    home.add("before", 1)
    first = home.exactly("backup", label=" Before-0.20 ", **options)["backup"]
    for day in (1, 2, 40):
        home.add(f"day{day}", 1)
        home.ok("backup", now=NOW + day * DAY, **options)
    assert len(home.backups()) == 2 and labels(home, remote=options["remote"]) == ["snapshot", "backup"]
    assert (
        "already has the label" in home.ok("backup", label="before-0.20", now=NOW + 40 * DAY, **options)["warnings"][0]
    )
    result = home.exactly("restore", database="before-0.20", now=NOW + 41 * DAY)
    assert home.ids() == {"before"} and result["database"] == first
    assert result["database_copy"] == {"time": "2026-06-01T00:00:00Z", "schema": 22, "label": "before-0.20"}
    assert (
        first in home.exactly("backup", release_label="before-0.20", now=NOW + 42 * DAY, **options)["backups_removed"]
    )
    assert labels(home, remote=options["remote"]) == [] and len(repository.days()) == 1


def test_a_label_names_a_snapshot_where_the_backup_is_gone(home, repository):
    home.add("before", 1)
    home.write("SOUL.md", "old")
    remote = {"remote": repository.remote()}
    home.ok("backup", label="one", **remote)
    home.add("after", 1)
    home.write("SOUL.md", "new")
    home.ok("backup", now=NOW + DAY, **remote)
    shutil.rmtree(home.folder / "backups")
    assert "#" in home.ok("restore", database="one", **remote)["database"] and home.ids() == {"before"}
    home.exactly("restore", files=["SOUL.md"], label="one", **remote)
    assert (home.folder / "SOUL.md").read_text() == "old"
    assert "has the label two" in home.run("restore", database="two", **remote)["reason"]


@pytest.mark.parametrize("label", ["last", "a b", "../x", "x.db"])
def test_a_label_that_could_be_taken_for_something_else_is_refused(home, label):
    with pytest.raises(InputError, match="cannot be a label"):
        home.run("backup", label=label)


def test_a_proof_is_remembered_and_so_is_a_failed_one(home, repository):
    home.fill(5, 100)
    home.add("chat", 1)
    remote = {"remote": repository.remote()}
    home.ok(**remote)
    assert len(home.exactly("verify", **remote)["verified"]["passed"]) == 2
    assert home.ok("facts")["last_verified"] == "2026-06-01T00:00:00Z"
    max((repository.folder / "data").rglob("*"), key=lambda each: each.is_file() and each.stat().st_size).unlink()
    assert repository.address in home.run("verify", now=NOW + DAY, **remote)["reason"]
    facts = home.ok("facts")
    assert facts["verify_error"] and facts["last_verified"] == "2026-06-01T00:00:00Z"


def test_with_a_remote_maintenance_proves_monthly_and_a_late_proof_shows(home, repository):
    home.add("chat", 1)
    proved = [("verified" in home.ok(remote=repository.remote(), now=NOW + day * DAY)) for day in (0, 10, 28, 29)]
    assert proved == [False, False, True, False]
    assert [bool(home.ok("facts", now=NOW + day * DAY)["verify_late"]) for day in (80, 90)] == [False, True]
    home.ok(remote=repository.remote(), verify_every="never", now=NOW + 90 * DAY)
    assert not home.ok("facts", now=NOW + 200 * DAY)["verify_late"]


def test_without_a_remote_only_verify_every_asks_for_a_proof(home):
    home.add("old", 100)
    assert "verified" not in home.ok() and home.ok(verify_every="7d")["verified"]["passed"] == [str(*home.backups())]


def test_a_lack_of_room_is_neither_a_proof_nor_a_fault_of_the_copy(home, tmp_path):
    home.add("chat", 1)
    home.ok("backup")
    with small_disk(tmp_path / "small", 4) as small:
        assert re.search(r"Free \d", home.run("verify", temp_dir=str(small))["reason"])
        (warning,) = (each for each in home.ok(verify_every="7d", temp_dir=str(small))["warnings"] if "proved" in each)
    assert re.search(r"were not proved .* Free \d", warning)
    facts = home.ok("facts")
    assert not facts["verify_error"] and not facts["last_verified"]
    assert home.ok(verify_every="7d")["verified"]["passed"]
