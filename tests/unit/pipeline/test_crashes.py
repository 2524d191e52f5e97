"""After kill -9 or a full disk at any point, the store is sound, nothing is lost, and the next run finishes."""

import itertools
import random
import shutil

import pytest

from tests.support import disks
from tests.support.homes import Home
from tests.support.interrupting import NEEDING_SPACE, at_step, at_write, die, die_after, in_child, watched, writes_of

pytestmark = pytest.mark.slow

SHAPES = [(22, 12, "wal"), (31, 2, "wal"), (22, 2, "delete")]  # rebuild, batches, and a rollback journal


class Scene:
    def __init__(self, folder, schema, going, journal):
        self.home = home = Home(folder / "home", schema)
        self.kept = {*home.fill(6, 1, prefix="new"), home.add("zombie", 3, open=True)}
        self.going = home.fill(going, 100, prefix="zqzqgone")
        home.write(f"sessions/{self.going[0]}.jsonl", "a transcript")
        home.sql(f"PRAGMA journal_mode = {journal}")
        self.rows, self.journal = home.rows(), journal
        self.pristine = shutil.copytree(home.folder, folder / "pristine")

    def check_and_reset(self):
        home = self.home
        preview = home.ok(check=True)
        assert home.ok()["ids"] == preview["ids"]
        home.assert_sound()
        assert home.ids() == self.kept and not home.holds_text("zqzqgone")
        assert home.sql("PRAGMA journal_mode") == [(self.journal,)]
        assert not [name for name in home.files() if "partial" in name or "progress" in name or "zqzqgone" in name]
        assert not home.ok()["changed"]
        for run in {path.name.split(".")[0].removeprefix("hermes-sessions-") for path in home.archives()}:
            home.ok("restore", run=run)
        assert home.rows() == self.rows
        assert (home.folder / f"sessions/{self.going[0]}.jsonl").read_text() == "a transcript"
        self.reset()

    def reset(self):
        shutil.rmtree(self.home.folder)
        shutil.copytree(self.pristine, self.home.folder)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_kill_at_each_step_boundary(tmp_path, shape):
    scene = Scene(tmp_path, *shape)
    for step in [
        "plan",
        "backup",
        "closed",
        "archive",
        "prune",
        "merge",
        "vacuum",
        "count",
        *(["wal"] if shape[2] == "wal" else []),
    ]:
        assert in_child(lambda step=step: watched(scene.home, at_step(step, die))), step
        progress = scene.home.ok("facts")["progress"]
        assert (progress["step"], progress["running"]) == (step, False)
        scene.check_and_reset()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_kill_at_seeded_random_moments(tmp_path, shape):
    scene, dice = Scene(tmp_path, *shape), random.Random(3)
    # Schema 31's store is near the line between a VACUUM and punching, and the SQLite decides on which side.
    punches = shape[0] == 31 and scene.home.ok(check=True)["strategy"]["vacuum"] == "punch"
    writes = writes_of(scene.home.ok)
    assert set(writes) >= {"write", "fsync", "rename", "unlink", "mkdir", "begin", "commit"}
    assert ("vacuum" in writes) != punches
    scene.reset()

    def killed(delay):
        write = dice.randint(1, len(writes))
        landed = in_child(lambda: at_write(write, lambda: die_after(delay) if delay else die(), scene.home.run))
        scene.check_and_reset()
        return landed

    for longest in [0, 0.005] * 7:  # before a write, and somewhere after it
        assert any(killed(dice.random() * longest) for _try in range(5)), (
            "every run ended before its kill"
        )  # a late one can miss


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_a_full_disk_at_each_write(tmp_path, shape):
    with disks.small_disk(tmp_path / "disk", 12) as disk:
        scene, failures = Scene(disk, *shape), 0
        for number in itertools.count(1):
            result, reached = at_write(
                number, lambda: disks.fill(disk), lambda: scene.home.run(temp_dir=str(disk / "temp")), NEEDING_SPACE
            )
            if not reached:
                break
            failures += result["status"] != "ok"
            assert result["status"] == "ok" or "Free " in result["reason"], result["reason"]
            (disk / "ballast").unlink()
            scene.check_and_reset()
    assert failures > 20


def test_an_interruption_at_a_step_that_never_comes_fails_its_test(home):
    with pytest.raises(AssertionError, match="'prune': it never came"):
        watched(home, at_step("prune", die))
