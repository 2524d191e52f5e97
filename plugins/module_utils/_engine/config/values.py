"""Single values as people type them. Each reader returns the value or says what is wrong with it."""

from __future__ import annotations

import datetime
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ..model.errors import InputError
from ..model.limits import parse_json
from ..model.units import DAY, HOUR, MINUTE, plausible

_NUMBER = r"(\d{1,15}(?:\.\d{0,15})?|\.\d{1,15})"
_TIME_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("min mins minute minutes", MINUTE),
        ("h hr hrs hour hours", HOUR),
        ("d day days", DAY),
        ("w wk wks week weeks", 7 * DAY),
        ("mo month months", 30 * DAY),
        ("y yr yrs year years", 365 * DAY),
    )
    for name in names.split()
}
_LONGEST_DURATION = 1000 * 365 * DAY
_MOMENT = (
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:t| +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)?"
    r" *(?:z|utc|gmt|([+-])(\d\d)(?::?(\d\d))?)?"
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Put the name of what is being read in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error.cause}", error.remedy) from None


def suggest(word: str, known: Iterable[str]) -> str:
    import difflib

    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {close[0]}? If not, remove it" if close else f"Use one of: {', '.join(names)}"


def unquoted(value: Any) -> Any:
    """A list or dictionary from a survey or from `-e name=value` arrives as text."""
    with suppress(ValueError):
        return parse_json(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else value
    return value


def key_name(written: Any) -> str:
    return re.sub(r"[-\s]", "_", str(written).strip().lower())


def mapping(value: Any, known: Iterable[str]) -> dict[str, Any]:
    """A dictionary whose keys are all known, whatever their letter case."""
    if not isinstance(value, Mapping):
        raise InputError(f"{value!r} is not a dictionary")
    clean: dict[str, Any] = {}
    for written, item in value.items():
        key = key_name(written)
        if key not in known:
            raise InputError(f"unknown key {written!r}", suggest(key, known))
        if key in clean:
            raise InputError(f"the key {key!r} is given twice")
        clean[key] = item
    return clean


def text(value: Any) -> str:
    if isinstance(value, bool):
        raise InputError(f"{str(value).lower()} is a boolean, not text", "Put the word in quotes")
    if not isinstance(value, (str, int, float)):
        raise InputError("the value is missing" if value is None else f"{value!r} is not a single value")
    clean = str(value).strip().lstrip("\ufeff").strip()
    if not clean:
        raise InputError("the value is empty")
    if "\0" in clean:
        raise InputError("the value holds a NUL character")
    return clean


def word(value: Any) -> str:
    return text(value).lower()


def session_id(value: Any) -> str:
    """YAML reads an id of digits alone, such as 20260101_093000_123456, as a number and drops its underscores."""
    return re.sub(r"^(20\d{6})(\d{6})(\d{6}|\d{8})$", r"\1_\2_\3", text(value))


def path(value: Any) -> str:
    """An absolute path, or one that starts with ~. A relative one would depend on where Ansible happens to start."""
    written = text(value)
    if not written.startswith(("/", "~")):
        raise InputError(f"{written!r} is a relative path", "Start it with / or ~")
    return os.path.normpath(written)


def boolean(value: Any) -> bool:
    spelled = str(value).strip().lower()
    if spelled in ("true", "yes", "on", "y", "t", "1"):
        return True
    if spelled in ("false", "no", "off", "n", "f", "0"):
        return False
    raise InputError(f"{value!r} is neither true nor false")


def number(value: Any) -> float:
    spelled = f"{value:f}" if isinstance(value, float) else str(value).strip()
    if not re.fullmatch(_NUMBER, spelled):
        raise InputError(f"{value!r} is not a number of zero or more", "Write digits only, with a point for decimals")
    return value if isinstance(value, float) else float(spelled)


def percentage(value: Any) -> float | None:
    """90%, 90 and 0.9 are the same."""
    spelled = word(value)
    if spelled == "never":
        return None
    digits = re.sub(r"\s*(%|per ?cent)$", "", spelled)
    amount = number(digits)
    if digits == spelled and amount == 1:
        raise InputError(f"{value} could be one percent or all", "Write 1% or 100%")
    amount *= 100 if digits == spelled and amount < 1 else 1
    if not 0 < amount <= 100:
        raise InputError(f"{value} is not above 0% and at most 100%", "Write never to turn it off")
    return round(amount, 6)


def count(value: Any) -> int:
    amount = number(value)
    if amount != int(amount):
        raise InputError(f"{value!r} is not a whole number")
    return int(amount)


def positive_count(value: Any) -> int:
    amount = count(value)
    if not amount:
        raise InputError("it must be at least 1")
    return amount


def _quantity(value: Any, example: str) -> str | None:
    """The lower-case spelling of a duration or size; None for never."""
    if isinstance(value, bool):
        raise InputError(
            f"{str(value).lower()} is a boolean", f"Write a value such as {example}, or never to turn it off"
        )
    spelled = word(value)
    if spelled.startswith("-"):
        raise InputError(f"{spelled} is negative", "Write never to turn it off")
    return None if spelled == "never" else spelled


def _duration(value: Any, bare_unit: int) -> float | None:
    spelled = _quantity(value, "7d")
    if spelled is None:
        return None
    if re.fullmatch(_NUMBER, spelled):
        seconds = float(spelled) * bare_unit
    elif re.fullmatch(rf"(?:{_NUMBER}\s*[a-z]+\s*)+", spelled):
        seconds = sum(
            float(amount) * _time_unit(amount, unit) for amount, unit in re.findall(rf"{_NUMBER}\s*([a-z]+)", spelled)
        )
    else:
        raise InputError(f"{spelled!r} is not a duration", "Write it like 5s, 30min, 36h, 7d or 2w, or never")
    if seconds > _LONGEST_DURATION:
        raise InputError(f"{spelled} is more than 1000 years", "Write never to turn it off")
    return seconds


def _time_unit(amount: str, unit: str) -> int:
    if unit == "m":
        raise InputError(f"{amount}m could be minutes or months", f"Write {amount}min or {amount}mo")
    if unit not in _TIME_UNITS:
        raise InputError(f"{unit!r} is not a unit of time", "Use s, min, h, d, w, mo or y")
    return _TIME_UNITS[unit]


def age(value: Any) -> float | None:
    """Seconds; a bare number is days, as in Hermes."""
    return _duration(value, DAY)


def lifetime(value: Any) -> float | None:
    """An age for which something is kept. Zero often means "no limit" elsewhere, and here would remove it at once."""
    seconds = age(value)
    if seconds == 0:
        raise InputError(
            "zero would remove it at once", "Write never to keep it for ever, or archive: false to make none"
        )
    return seconds


def timeout(value: Any) -> float | None:
    """Seconds; a bare number is seconds."""
    seconds = _duration(value, 1)
    if seconds == 0:
        raise InputError("zero leaves no time for anything", "Write never for no limit")
    return seconds


def size(value: Any) -> int | None:
    """Bytes. kB, MB and GB count in thousands; KiB, MiB and GiB in 1024s."""
    spelled = _quantity(value, "500MB")
    if spelled is None:
        return None
    found = re.fullmatch(rf"{_NUMBER}\s*(?:([kmgt])(i?)b?|b|bytes?)?", spelled)
    if not found:
        raise InputError(f"{spelled!r} is not a size", "Write it like 500MB, 1.5GB or 2GiB, or never")
    amount, prefix, binary = found.groups()
    return int(float(amount) * (1024 if binary else 1000) ** ("kmgt".index(prefix) + 1 if prefix else 0))


def size_limit(value: Any) -> int | None:
    """A size that decides what is deleted. A small bare number is more likely a forgotten unit than bytes."""
    limit = size(value)
    if limit is not None and (not limit or (limit < 1e6 and text(value)[-1].isdigit())):
        raise InputError(
            f"{text(value)} would leave room for next to nothing",
            "Add a unit, as in 500MB, or write never for no limit",
        )
    return limit


def moment(value: Any) -> float:
    """Unix seconds from an ISO date or time (UTC unless it says otherwise), or from Unix seconds."""
    spelled = word(value.isoformat() if isinstance(value, datetime.date) else value)
    found = re.fullmatch(_MOMENT, spelled)
    if found:
        year, month, day, hour, minute, second, sign, zone_hours, zone_minutes = found.groups("0")
        offset = (int(zone_hours) * HOUR + int(zone_minutes) * MINUTE) * (-1 if sign == "-" else 1)
        try:
            day_start = datetime.datetime(int(year), int(month), int(day), tzinfo=datetime.timezone.utc)
            whole = day_start.replace(hour=int(hour), minute=int(minute), second=int(float(second)))
        except ValueError as error:
            raise InputError(f"{spelled} is not a date: {error}") from None
        seconds = whole.timestamp() + float(second) % 1 - offset
    elif re.fullmatch(_NUMBER, spelled):
        seconds = float(spelled)
    else:
        raise InputError(
            f"{spelled!r} is not a date with the year first", "Write it like 2026-03-01 or 2026-03-01T04:00:00Z"
        )
    if plausible(seconds) is None:
        raise InputError(f"{spelled} is not between 2001 and 2103", "Write an ISO date, or Unix time in seconds")
    return seconds


def choice(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        spelled = word(value)
        if spelled not in choices:
            raise InputError(f"unknown value {value!r}", f"Use one of: {', '.join(choices)}")
        return spelled

    return read


def many(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """A list of values, or one value in place of a list."""
    return lambda value: tuple(read(item) for item in (value if isinstance(value, (list, tuple)) else [value]))


def names(read: Callable[[Any], str]) -> Callable[[Any], tuple[str, ...]]:
    """Like many, for names that never hold a comma or a line break, so that those can separate them."""

    def split(value: Any) -> tuple[str, ...]:
        return tuple(read(part) for item in many(text)(value) for part in re.split(r"[,\r\n]", item) if part.strip())

    return split


def end_of(value: Any) -> float:
    """Like `moment`, but a date alone means all of that day."""
    found = moment(value)
    return (
        found + 86400 - 0.001
        if found % 86400 == 0 and ":" not in str(value) and not str(value).strip().isdigit()
        else found
    )
