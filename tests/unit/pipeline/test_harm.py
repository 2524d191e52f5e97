"""No run can harm Hermes. A seeded sample of the trials that `python -m tests.fuzz.harm` plays in full."""

import random

import pytest

from plugins.module_utils._engine.config.commands import COMMANDS
from tests.fuzz.harm.stage import Harm, staged
from tests.fuzz.harm.table import ROWS
from tests.fuzz.harm.trials import play_trial, trials_of
from tests.support import needs

SEED = 1
# One trial of each group that a row has.
GROUPS = [("room", "forecast", "busy"), ("kill",), ("write", "watch")]
FOR_SLICES = [("watch",), ("abandon",)]


@pytest.fixture(scope="module")
def stage():
    with staged() as made:
        yield made


def test_every_command_that_writes_is_in_the_table():
    assert {row.command for row in ROWS} == {name for name, command in COMMANDS.items() if command.writes}
    assert len({row.name for row in ROWS}) == len(ROWS)


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_hermes_comes_to_no_harm(stage, row):
    if row.name.endswith("remote"):
        needs.program("restic")
    names, dice, harms = trials_of(stage, row), random.Random(f"{SEED} {row.name}"), []
    for group in GROUPS + FOR_SLICES * row.sliced:
        among = [name for name in names if name.partition(":")[0] in group]
        for name in dice.sample(among, min(1, len(among))):
            try:
                play_trial(stage, row, name)
            except Harm as harm:
                harms.append(f"{harm}\n    python -m tests.fuzz.harm {row.name}/{name}")
    assert not harms, "\n".join(harms)
