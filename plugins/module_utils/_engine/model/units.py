"""Times, sizes and lists: the constants, and how they are written for people."""

from __future__ import annotations

import os
import time

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MIB = 1 << 20

# Unix seconds from 2001 to 2103. Anything else in a time column is noise or another unit.
EARLIEST = 1e9
LATEST = 4.2e9


def plausible(value: object) -> float | None:
    """The value if it can be a time in Unix seconds, else None."""
    return value if isinstance(value, (int, float)) and EARLIEST <= value <= LATEST else None


def iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def stamp(moment: float) -> str:
    """A time for use in a file name."""
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(moment))


def new_run_id() -> str:
    return f"{stamp(time.time())}-{os.urandom(3).hex()}"


def size_text(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        scaled = size / factor
        if abs(scaled) >= 1:
            return (f"{scaled:.0f}" if abs(scaled) >= 10 else f"{scaled:.1f}".removesuffix(".0")) + unit
    return f"{size:.0f}B"


def signed_size(size: float) -> str:
    return ("+" if size > 0 else "") + size_text(size)


def net_text(change: float) -> str:
    """A change in disk use, in words."""
    return f"{size_text(abs(change))} {'less' if change > 0 else 'more'} room" if change else "no change"


def duration_text(seconds: float | None) -> str:
    if seconds is None:
        return "never"
    for unit, factor in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        if seconds >= factor and (seconds % factor == 0 or seconds >= 2 * factor):
            return f"{round(seconds / factor, 1):g}{unit}"
    return f"{round(seconds, 2):g}s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def some(names: list[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(text: str) -> str:
    """With nothing that a terminal would obey. Bytes that are not UTF-8 are mended elsewhere."""
    if text.isprintable():
        return text
    return "".join(
        each
        if each.isprintable() or each == "\n" or "\ud800" <= each <= "\udfff" or each.isspace() and each > "\x9f"
        else "?"
        for each in text
    )
