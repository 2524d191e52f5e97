"""A few seeded histories of the state machine, and the shortest form of what it has found. `make fuzz` plays many."""

import pkgutil

import pytest

from tests.fuzz import months, unfixed
from tests.support.homes import Home
from tests.support.interrupting import at_step, die, in_child, watched


def test_nothing_is_lost_and_nothing_erased_comes_back():
    months.play(histories=6, steps=12, seeded=1, shrink=False)


@pytest.mark.parametrize("step", ["archive", "prune"])
def test_a_wipe_is_noticed_after_a_run_that_was_killed_before_it_deleted(home, step):
    names = home.fill(4, 200)
    home.ok("backup")
    assert in_child(lambda: watched(home, at_step(step, die))) and home.ids() == set(names)
    home.sql("INSERT INTO messages(session_id, role, content, timestamp) VALUES (?, 'user', 'later', 178e7)", names[0])
    home.ok("backup")
    home.path.unlink()
    Home(home.folder)
    assert home.ok().get("missing_sessions") == 4
    assert home.ok("restore", missing=True)["messages"] == 9


def test_a_wipe_noticed_while_the_backups_are_unmounted_still_keeps_them(home, tmp_path):
    mount = tmp_path / "mount"
    policy = {"backup_dir": str(mount), "backup_count": 1}
    names = home.fill(4, 1)
    home.ok("backup", **policy)
    (before,) = mount.rglob("hermes-sessions-*.db")
    home.path.unlink()
    Home(home.folder)
    away = mount.rename(tmp_path / "away")
    assert home.ok(**policy)["missing_sessions"] == 4
    away.rename(mount)
    for name in ("first", "second"):
        home.add(name, 1)
        previewed = home.ok("backup", check=True, **policy)["backups_removed"]
        removed = home.ok("backup", **policy)["backups_removed"]
        assert removed == previewed
        assert before.exists() and len(removed) == (name == "second")
    home.ok("restore", missing=True)
    assert home.ids() == {*names, "first", "second"}


@pytest.mark.parametrize("fault", unfixed.FAULTS)
def test_each_fix_that_the_long_run_takes_out_is_where_it_says(fault):
    assert callable(pkgutil.resolve_name(unfixed.ENGINE + unfixed.FAULTS[fault][0]))
