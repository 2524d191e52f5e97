"""Values as people type them, and the stated limits."""

import datetime

import pytest
import yaml

from plugins.module_utils._engine.config import values
from plugins.module_utils._engine.config.commands import read_settings
from plugins.module_utils._engine.model.errors import InputError
from plugins.module_utils._engine.store.archive import container
from plugins.module_utils._engine.store.tables import sessions
from tests.support.homes import DAY


def setting(name, value, command="maintain"):
    return getattr(read_settings(command, {name: value}), name)


@pytest.mark.parametrize(
    "written",
    [7, 7.0, "7", " 7d ", "7 days", "1W", "168h", "1 Week", "6d 24h", "10080min", "\ufeff7d\r\n", "7\u00a0days"],
)
def test_spellings_of_a_week(written):
    assert setting("prune_after", written) == 7 * DAY


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("3m", "minutes or months"),
        (-1, "negative"),
        ("-1", "negative"),
        (True, "boolean"),
        (False, "never"),
        ("", "empty"),
        (None, "missing"),
        ("soon", "not a duration"),
        ("7 fortnights", "not a unit"),
        ("1,5d", "not a duration"),
        ([7], "single value"),
    ],
)
def test_durations_that_are_refused_with_the_cause(written, cause):
    with pytest.raises(InputError, match=f"prune_after: .*{cause}"):
        setting("prune_after", written)


def test_never_turns_a_step_off_and_a_bare_timeout_is_seconds(home):
    home.add("a", 500, open=True)
    assert not home.ok(zombie_after=" Never ", prune_after="NEVER")["changed"]
    assert setting("max_lock", "5") == 5


@pytest.mark.parametrize(
    ("written", "size"),
    [("500MB", 5e8), (" 500 mb ", 5e8), ("0.5G", 5e8), (500_000_000, 5e8), ("2GiB", 2**31), ("never", None)],
)
def test_sizes(written, size):
    assert setting("max_size", written) == size


@pytest.mark.parametrize("written", ["1,5GB", "-5MB", "lots", True, ""])
def test_sizes_that_are_refused(written):
    with pytest.raises(InputError, match="max_size"):
        setting("max_size", written)


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-01",
        "2026/3/1",
        " 2026-03-01 00:00 ",
        "2026-03-01T01:00:00+01:00",
        "2026-03-01t00:00:00.000z",
        1772323200,
        "1772323200.0",
        datetime.date(2026, 3, 1),
        yaml.safe_load("2026-02-28 19:00:00 -5"),
    ],
)
def test_spellings_of_a_date(written):
    assert values.moment(written) == 1772323200


@pytest.mark.parametrize(
    ("written", "cause"),
    [("01/03/2026", "year first"), ("2026-02-30", "not a date"), (1772323200000, "in seconds"), (20260301, "ISO date")],
)
def test_dates_that_are_refused_with_the_cause(written, cause):
    with pytest.raises(InputError, match=cause):
        values.moment(written)


def test_booleans_and_one_value_in_place_of_a_list():
    assert [setting("backup", each) for each in (" Yes ", "TRUE", 1, "off", "No", 0)] == [True] * 3 + [False] * 3
    assert setting("profiles", "Work") == setting("profiles", ["work"]) == ("work",)
    assert setting("homes", "/a\r\n\r\n/b/\n") == setting("homes", '["/a", "/b"]') == ("/a", "/b")
    assert setting("retention", "[]") == () and setting("vacuum", False) == "never"
    for name, written in (
        ("backup", "maybe"),
        ("vacuum", True),
        ("homes", "relative/path"),
        ("homes", ""),
        ("backup_count", 0),
    ):
        with pytest.raises(InputError, match=name):
            setting(name, written)


def test_an_id_that_yaml_read_as_a_number_still_holds_its_session(home):
    home.add("20260101_093000_123456", 200)
    classes = yaml.safe_load("[{name: legal, hold: true, match: {ids: [20260101_093000_123456]}}]")
    assert home.ok(retention=classes)["spared"] == {"held": 1}


def test_a_conversation_with_a_row_past_the_limit_stays_in_the_store(home, monkeypatch):
    monkeypatch.setattr(sessions, "ROW_BYTES", 5000)
    home.add("huge", 100, messages=["x" * 6000])
    home.add("small", 100)
    result = home.exactly()
    assert (result["ids"]["pruned"], result["spared"]) == (
        ["small"],
        {"too_large": 1},
    ) and "limit on record size" in result["warnings"][0]


@pytest.mark.parametrize(
    ("limit", "words"), [("LINE_BYTES", "limit on record size"), ("UNPACKED_BYTES", "limit on unpacked size")]
)
def test_an_archive_past_a_limit_is_refused_by_that_limits_name(home, monkeypatch, limit, words):
    home.add("a", 100, messages=["x" * 3_000_000])
    home.ok()
    monkeypatch.setattr(container, limit, 1_500_000)
    assert words in home.run("restore", ids="a")["reason"] and not home.ids()
