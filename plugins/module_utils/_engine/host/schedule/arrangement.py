"""Give each home exactly one schedule.

The worker installs the runner. `arrange` lists the changes to crontabs and units, and `apply` makes them.
"""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from ...commands.schedule import starter
from ...config import secrets
from ...config.commands import RUNNER_OPTIONS
from ...config.cron import Cron
from ...config.options import OPTIONS, Settings
from ...model.errors import EngineError, Refusal
from ...model.plain import Json
from ...model.units import MINUTE
from ...store.notes.runner_files import RUNNER
from ...store.system.failures import explain
from ..discovery import Home
from . import crontab, systemd

NOT_INSTALLED = "no schedule is installed"


def wanted(home: Home, settings: Settings, options: Mapping[str, Any], overrides: list[Json], subfolder: str) -> Json:
    """What the worker is to install."""
    check_time, kept = _check_time(home, settings), _policy(home, options, overrides)
    return {
        "kind": settings.schedule,
        "time": str(_time(home, settings)),
        "check_time": check_time and str(check_time),
        "deliver": settings.deliver,
        "secrets": secrets.only(kept),
        "policy": {"options": secrets.without(kept), "subfolder": subfolder},
    }


def arrange(home: Home, settings: Settings, install: Callable[[], Json], is_real: bool) -> Json:
    """`install` runs the worker's part. A schedule that cannot work here is a `problem`, and changes nothing."""
    kind, time = settings.schedule, _time(home, settings)
    report: Json = {
        "home": home.path,
        "kind": kind,
        "time": None if kind == "none" else str(time),
        "changed": False,
        "policy_changes": [],
    }
    report.update(problem=None, failed=False, cron=[], units=[])
    try:
        _require_possible(home, settings)
        installed = install()
        if installed["status"] != "ok":
            raise EngineError(str(installed.get("reason")).removesuffix("."))
        command = ["/bin/sh", os.path.join(home.path, "maintenance", starter.NAME), RUNNER, "--quiet"]
        jobs = {"": (time, command), "check": (_check_time(home, settings), [*command, "check"])}
        for key, scheduler, name in (("cron", crontab, "cron"), ("units", systemd, "systemd")):
            lines = {job: (when, words) if when and kind == name else None for job, (when, words) in jobs.items()}
            report[key] = scheduler.changes(home, lines)
        report["changed"] = bool(installed.get("changed") is True or report["cron"] or report["units"])
        if report["changed"] and is_real and kind in ("cron", "systemd"):
            (crontab if kind == "cron" else systemd).prove(home, [*command, "selftest"])
        report["policy_changes"] = [str(each) for each in installed.get("policy_changes") or ()]
        report["problem"] = crontab.doubt() if kind == "cron" else systemd.doubt() if kind == "systemd" else None
    except EngineError as error:
        report.update(problem=f"{NOT_INSTALLED}: {error}", failed=not isinstance(error, Refusal), cron=[], units=[])
    return report


def apply(report: Json) -> None:
    try:
        crontab.apply(report["cron"])
        for unit in report["units"]:
            systemd.apply(unit)
    except (EngineError, OSError) as error:
        report.update(problem=f"the schedule was not set: {explain(error)}", failed=True)


def withheld(report: Json, profiles: list[str]) -> Json:
    problem = (
        f"the schedule and its policy stay as they were, since the run did not go through in {', '.join(profiles)}. "
        "Put that right and run again, or leave that profile out with profiles."
    )
    return {
        **report,
        "changed": False,
        "cron": [],
        "units": [],
        "policy_changes": [],
        "problem": problem,
        "withheld": True,
    }


def _require_possible(home: Home, settings: Settings) -> None:
    if settings.worker_command and settings.schedule in ("cron", "systemd"):
        raise Refusal(
            "a host's scheduler would start the runner as root inside the container",
            "Use schedule: hermes, or keep with AWX",
        )
    if settings.schedule == "cron":
        crontab.require(home)
    elif settings.schedule == "systemd":
        systemd.require()


def _time(home: Home, settings: Settings) -> Cron:
    window = int((settings.schedule_spread or 0) // MINUTE)
    return settings.schedule_time.shifted(
        zlib.crc32(os.fsencode(os.uname().nodename + home.path)) % window if window else 0
    )


def _check_time(home: Home, settings: Settings) -> Cron | None:
    """Daily, when somebody may be there to read the message."""
    if not (settings.notify_command or settings.metrics_dir):
        return None
    return Cron((str(zlib.crc32(os.fsencode(os.uname().nodename + home.path)) % 60), "9", "*", "*", "*"))


def _policy(home: Home, options: Mapping[str, Any], overrides: list[Json]) -> Json:
    """Only what differs from the defaults, so that a person can read it."""
    kept = {
        name: options[name]
        for name in RUNNER_OPTIONS
        if options.get(name, OPTIONS[name].default) != OPTIONS[name].default
    }
    if home.only_profiles:
        kept["profiles"] = list(home.only_profiles)
    narrowed = [
        {name: entry[name] for name in ("profiles", *RUNNER_OPTIONS) if name in entry}
        for entry in overrides
        if entry["profiles"]
    ]
    return {**kept, **({"overrides": narrowed} if narrowed else {})}
