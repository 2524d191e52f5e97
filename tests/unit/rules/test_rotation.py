"""Which backups go."""

import pytest

from plugins.module_utils._engine.model.storage import Backup
from plugins.module_utils._engine.rules.space.rotation import surplus
from tests.unit.rules.made_up import DAY, NOW, settings

BACKUPS = [
    Backup(name, 1000, NOW - age * DAY, NOW - age * DAY) for name, age in {"c": 20, "a": 2, "d": 30, "b": 10}.items()
]
NO_LIMITS = {"backup_count": 99, "backup_keep": "never"}


@pytest.mark.parametrize(
    ("limits", "reserve", "going"),
    [
        ({}, 0, ""),
        ({"backup_count": 3}, 0, "d"),
        ({"backup_count": 3}, 1, "cd"),
        ({"backup_count": 1}, 1, "bcd"),
        ({"backup_keep": "20d"}, 0, "cd"),
        ({"backup_keep": "1d"}, 0, "bcd"),
        ({"backup_max_size": "3kB"}, 0, "d"),
        ({"backup_max_size": "3kB"}, 1, "cd"),
        ({"backup_max_size": "1B"}, 0, "bcd"),
    ],
)
def test_limits_take_the_oldest_and_never_the_newest(limits, reserve, going):
    assert "".join(each.path for each in surplus(BACKUPS, settings(**{**NO_LIMITS, **limits}), NOW, reserve)) == going


def test_the_newest_is_the_last_written_whatever_its_run_took_for_now():
    first, last = Backup("first", 1, NOW, written=1), Backup("last", 1, NOW - 99 * DAY, written=2)
    assert surplus([first, last], settings(backup_count=1), NOW) == [first]
