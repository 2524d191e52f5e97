"""Which release this engine is."""

from __future__ import annotations

import re

VERSION = "1.2.0"  # as in galaxy.yml
UNRECORDED = "1.0.0"  # the release that did not write down its number


def is_older(release: str) -> bool:
    return _numbers(release) < _numbers(VERSION)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", release)[:3]]
