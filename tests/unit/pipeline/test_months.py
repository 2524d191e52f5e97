"""A few seeded histories of the state machine. `make fuzz` plays many."""

from tests.fuzz import months


def test_nothing_is_lost_and_nothing_erased_comes_back():
    months.play(histories=8, steps=12, seeded=1, shrink=False)
