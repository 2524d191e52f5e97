"""Run a command on every home of a host and put the results together."""

from __future__ import annotations

import os
import re
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ..config.commands import COMMANDS, options_for, read_settings
from ..config.options import Settings
from ..errors import EngineError, InputError, explain
from ..model import Json, Store
from ..run.outcome import Outcome
from ..store import files, trust
from ..units import MINUTE, iso, stamp
from . import discovery, launch, results
from .discovery import Home

_CLOCK_SKEW = 5 * MINUTE
_SHARED_FOLDERS = ("backup_dir", "archive_dir", "temp_dir", "dest")

Worker = Callable[[Home, Settings, Json], list[Json]]


def new_run_id() -> str:
    return f"{stamp(time.time())}-{os.urandom(3).hex()}"


def run(command: str, options: Mapping[str, Any], check: bool, extra: Json | None = None, worker: Worker = launch.run_worker) -> Json:
    """Raises InputError for bad options, before any store is opened. Everything else is in the result."""
    settings = read_settings(command, options)
    started = time.time()
    now = started if settings.now is None else settings.now
    if now > started + _CLOCK_SKEW and COMMANDS[command].writes and not check:
        raise InputError(f"now: {iso(now)} is in the future", "A forecast is allowed only in check mode")
    found = discovery.find(settings.homes)
    common: Json = {"command": command, "run": settings.run_id or new_run_id(), "now": now, "started": started, "extra": dict(extra or {})}

    def visit_all(check: bool) -> list[Json]:
        stores = [_failure(common, check, path, EngineError(message.removesuffix("."))) for path, message in found.errors]
        for home in found.homes:
            busy = {"busy": any(store.get("changed") for store in stores), "several": len(found.homes) > 1}
            stores += _visit(home, settings, options, {**common, "check": check, "extra": {**common["extra"], **busy}}, worker)
        return stores

    stores, services = _with_services(settings, check, visit_all)
    result = results.combine(command, settings, stores, found, {"run": common["run"], "now": now})
    result["become"] = os.geteuid() == 0 and "SUDO_USER" in os.environ
    return results.with_services(result, services) if services else result


def _visit(home: Home, settings: Settings, options: Mapping[str, Any], common: Json, worker: Worker) -> list[Json]:
    command = common["command"]
    overrides = overrides_for(home, settings)
    subfolder = subfolder_of(home)
    request = {
        **common,
        "options": {name: value for name, value in options.items() if name != "overrides"},
        "overrides": overrides,
        "home": home.path,
        "only_profiles": list(home.only_profiles),
        "subfolder": subfolder,
    }
    try:
        if not common["check"] and COMMANDS[command].writes:
            for shared in {entry.get(name) for entry in (options, *overrides) for name in _SHARED_FOLDERS} - {None}:
                _lend_folder(str(shared).strip(), subfolder, home)
        return worker(home, read_settings(command, options_for(command, options, overrides, None)), request)
    except (EngineError, OSError) as error:
        return [_failure(common, common["check"], home.path, explain(error))]


def overrides_for(home: Home, settings: Settings) -> list[Json]:
    """The overrides that concern a home. One that names a profile's folder is narrowed to that profile."""
    found = []
    for entry in settings.overrides:
        places = []
        for written in entry["homes"]:
            with suppress(InputError, OSError):
                places.append(discovery.locate(written))
        here = [only for path, only in places if os.path.realpath(path) == home.path]
        if here or not entry["homes"]:
            narrowed = [name for only in here for name in only] if all(here) else []
            found.append({**entry, "homes": [], "profiles": narrowed or list(entry["profiles"])})
    return found


def subfolder_of(home: Home) -> str:
    host = re.sub(r"[^\w.-]", "_", os.uname().nodename)
    return f"{host}-{zlib.crc32(os.fsencode(home.path)):08x}"


def _lend_folder(shared: str, subfolder: str, home: Home) -> None:
    """In a shared folder that only root can write, make the home's own subfolder and give it to the owner."""
    if os.geteuid() or not home.uid or not os.path.isabs(shared) or trust.weak_spot(files.existing_ancestor(shared)):
        return
    umask = os.umask(0o066)
    try:
        os.makedirs(shared, exist_ok=True)
    finally:
        os.umask(umask)
    with suppress(FileExistsError):
        os.mkdir(os.path.join(shared, subfolder), 0o700)
        os.lchown(os.path.join(shared, subfolder), home.uid, home.gid)


def _failure(common: Json, check: bool, home: str, error: EngineError) -> Json:
    outcome, store = Outcome(), Store(home, "default")
    outcome.stop(error)
    return outcome.result(store, common["run"], check, 0) if COMMANDS[common["command"]].writes else outcome.heading(store)


def _with_services(settings: Settings, check: bool, visit_all: Callable[[bool], list[Json]]) -> tuple[list[Json], Json | None]:
    """Services are touched only for a run that changes something, so a window begins with a preview."""
    action = settings.service_action
    stores = visit_all(check or action == "stop")
    if action == "none":
        return stores, None
    from . import services

    report: Json = {"action": action, "names": [], "error": None}
    # A store that is skipped beside a running Hermes may well work without it.
    needed = any(store.get("changed") or (action == "stop" and _blocked(store)) for store in stores)
    try:
        active = services.running(settings.services) if needed else []
        report["names"] = [services.label(each) for each in active]
        if not check and (active or action == "stop"):
            stores = [] if action == "stop" else stores
            with services.stopped(active):
                stores = visit_all(False) if action == "stop" else stores
    except EngineError as error:
        report["error"] = str(error)
        stores = [] if action == "stop" and not check and any(store.get("estimate") for store in stores) else stores
    return stores, report


def _blocked(store: Json) -> bool:
    strategy = store.get("strategy") or {}
    return bool(strategy.get("held") and strategy.get("vacuum") == "skipped") or "Restart that process" in str(store.get("reason"))
