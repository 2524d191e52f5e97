"""A few seeded histories of the state machine, and the shortest form of what it has found. `make fuzz` plays many."""

import pytest

from tests.fuzz import months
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
