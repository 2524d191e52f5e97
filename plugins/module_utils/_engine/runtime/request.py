"""What a worker is asked to do in one home."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..config.commands import options_for, read_settings
from ..config.options import Settings
from ..model.errors import EngineError
from ..model.plain import Json


@dataclass
class Circumstances:
    """What the caller knows of a run besides its options, and what the stores of a home find out for each other."""

    several: bool = False  # the task is for more than one store
    busy: bool = False  # a store has been changed already, so max_duration can turn the next away
    services_will_stop: bool = False  # in a preview: the real run stops Hermes first
    wants_diff: bool = False  # someone asked to read what changes in the agent's files
    unrelated: list[int] = field(default_factory=list)  # see holders.unrelated_to
    wants_text: bool = False  # someone at a terminal asked for titles and snippets
    wants_index: bool = False  # of the archives, built if there is none
    is_in_a_hurry: bool = False  # what a recent run measured will do, and no fates are shown
    started_by: str = ""  # who or what, for the history
    program: list[str] = field(default_factory=list)  # the words that start the command, if not Ansible did
    sets_schedule: bool = False  # the host changes crontabs and units itself, where a module only lists the changes
    policy_time: float | None = None  # when the policy was installed, if the runner started this run
    approved: Json | None = None  # a plan's `now`, and its `profiles` for this home
    schedule: Json = field(default_factory=dict)  # to be installed. Other commands only preview that
    origins: dict[str, list[Any]] = field(default_factory=dict)  # what a rebuild can take each profile from
    routes: dict[tuple[str, bool], Any] = field(default_factory=dict)  # see GuardReader
    repositories: dict[str, bool | EngineError] = field(default_factory=dict)  # whether each exists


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
    circumstances: Circumstances

    def settings_for(self, profile: str | None) -> Settings:
        """The settings of one profile, or with None those of the whole home."""
        return read_settings(self.command, options_for(self.command, self.options, self.overrides, profile))

    @classmethod
    def of(cls, message: Json) -> Request:
        return cls(**{**message, "circumstances": Circumstances(**message["circumstances"])})
