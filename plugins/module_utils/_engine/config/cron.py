"""Cron expressions: reading them, shifting them, and saying them the way systemd does."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Optional

from ..model.errors import InputError
from . import values

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _DAYS),
)
_WORDS = {
    "hourly": "0 * * * *",
    "daily": "0 4 * * *",
    "nightly": "0 4 * * *",
    "weekly": "0 4 * * 0",
    "monthly": "0 4 1 * *",
}
_SPECIALS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_SEARCH_DAYS = 8 * 366  # long enough to meet a 29 February


class Cron(NamedTuple):
    fields: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.fields)

    def numbers(self, position: int) -> list[int]:
        name, low, high, _names = _FIELDS[position]
        found: set[int] = set()
        for part in self.fields[position].split(","):
            parsed = re.fullmatch(r"(?:\*|(\d{1,2})-(\d{1,2}))(?:/([1-9]\d?))?|(\d{1,2})", part, re.ASCII)
            if not parsed:
                raise InputError(f"{part!r} is not a cron {name}", "Write five fields, such as 0 4 * * *")
            first, last = int(parsed[1] or parsed[4] or low), int(parsed[2] or parsed[4] or high)
            if not low <= first <= last <= high:
                raise InputError(f"the {name} {part} is outside {low}-{high}")
            found.update(range(first, last + 1, int(parsed[3] or 1)))
        return sorted({number % 7 for number in found} if name == "weekday" else found)

    @property
    def either_day(self) -> bool:
        """With both a day and a weekday, cron fires on either."""
        return not self.fields[2].startswith("*") and not self.fields[4].startswith("*")

    def next_after(self, moment: float) -> float | None:
        """In the host's time zone, as cron does."""
        minutes, hours, days, months, weekdays = map(self.numbers, range(5))
        start = datetime.datetime.fromtimestamp(moment)
        for day in (start + datetime.timedelta(days=offset) for offset in range(_SEARCH_DAYS)):
            fits = day.day in days, day.isoweekday() % 7 in weekdays
            if day.month in months and (any(fits) if self.either_day else all(fits)):
                times = (
                    day.replace(hour=hour, minute=minute, second=0, microsecond=0)
                    for hour in hours
                    for minute in minutes
                )
                first = next((each for each in times if each > start), None)
                if first:
                    return first.timestamp()
        return None

    def shifted(self, minutes: int) -> Cron:
        """Later by some minutes, wrapping within the day, or within the hour if it runs in several."""
        minute, hour, *rest = self.fields
        if not minutes or not minute.isdigit():
            return self
        total = int(minute) + minutes
        return Cron((str(total % 60), str((int(hour) + total // 60) % 24) if hour.isdigit() else hour, *rest))

    def portable(self) -> Cron:
        """BusyBox's cron knows Sunday only as 0."""
        if "7" not in self.fields[4] or self.fields[4].startswith("*"):
            return self
        return Cron((*self.fields[:4], ",".join(map(str, self.numbers(4)))))

    def calendars(self) -> list[str]:
        """Values for systemd's OnCalendar."""
        minute, hour, day, month = (
            "*" if self.fields[at] == "*" else ",".join(f"{each:02d}" for each in self.numbers(at)) for at in range(4)
        )
        weekday = "" if self.fields[4] == "*" else ",".join(_DAYS[each].title() for each in self.numbers(4)) + " "
        dates = [f"*-{month}-{day}", f"{weekday}*-{month}-*"] if self.either_day else [f"{weekday}*-{month}-{day}"]
        return [f"{date} {hour}:{minute}:00" for date in dates]


Jobs = Mapping[str, Optional[tuple[Cron, list[str]]]]
"""The time and command of a home's run ("") and of its daily `check`. None for one that is to go."""


def read_cron(value: Any) -> Cron:
    spelled = values.word(value)
    fields = (_WORDS.get(spelled) or _SPECIALS.get(spelled) or spelled).split()
    if len(fields) != len(_FIELDS):
        raise InputError(
            f"{spelled!r} is not a cron time", "Write five fields, such as 0 4 * * *, or daily, weekly or monthly"
        )
    for position, (_name, low, _high, names) in enumerate(_FIELDS):
        for number, name in enumerate(names, low):
            fields[position] = fields[position].replace(f"-{name}", f"-{number or 7}").replace(name, str(number))
    cron = Cron(tuple(fields))
    if cron.next_after(1e9) is None:
        raise InputError(f"{spelled!r} names a date that never comes")
    return cron
