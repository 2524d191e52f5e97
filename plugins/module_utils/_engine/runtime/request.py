"""What a worker is asked to do in one home."""

from __future__ import annotations

from typing import NamedTuple

from ..model.plain import Json


class Request(NamedTuple):
    command: str
    options: Json
    overrides: list[Json]
    check: bool  # only pipeline/executor.py and commands/dispatch.py look at this
    home: str
    only_profiles: list[str]  # when homes named profile folders; empty for the whole home
    subfolder: str  # this home's own folder inside a shared backup_dir or archive_dir
    run: str
    now: float
    started: float  # by the clock, for max_duration
    host: str  # its name as the operator knows it, also where the worker is in a container
    extra: Json  # input that the caller prepared for this command
