"""Run a command on every home of a host and put the results together."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..config.commands import COMMANDS, options_for, read_settings
from ..config.needs import Need
from ..config.options import Settings
from ..model.enums import Status, Trouble, VacuumMethod
from ..model.errors import EngineError, InputError
from ..model.plain import Json
from ..model.reasons import Reason
from ..model.storage import Store, host_in_folders
from ..model.units import MINUTE, iso, new_run_id
from ..runtime.outcome import Outcome
from ..store.system import files, trust
from ..store.system.failures import explain
from . import discovery, launch, results
from .discovery import Home

_CLOCK_SKEW = 5 * MINUTE
_SHARED_FOLDERS = ("backup_dir", "archive_dir", "temp_dir", "dest")

Worker = Callable[[Home, Settings, Json], list[Json]]


def account_in_charge() -> str:
    return os.environ.get("SUDO_USER") or discovery.account_of(os.geteuid()) or f"uid {os.geteuid()}"


def schedule(options: Mapping[str, Any], check: bool, worker: Worker) -> Json:
    """Set the schedule of one home, with these options of maintenance as its policy. No store is opened."""
    settings = read_settings("maintain", options)
    found = discovery.find(settings.homes)
    common = {"command": "maintain", "run": new_run_id(), "now": time.time(), "started": time.time()}
    schedules = [
        _Visit(home, settings, options, common, {"sets_schedule": True}, worker).schedule(check, [])
        for home in found.homes
    ]
    warnings = [*found.warnings, *(message for _path, message in found.errors)]
    return results.with_schedules({"changed": False, "stores": [], "warnings": warnings}, schedules)


def run(
    command: str, options: Mapping[str, Any], check: bool, extra: Json | None = None, worker: Worker = launch.run_worker
) -> Json:
    """Raises InputError for bad options, before any store is opened. Everything else is in the result."""
    settings = read_settings(command, options)
    started = time.time()
    now = started if settings.now is None else settings.now
    if now > started + _CLOCK_SKEW and COMMANDS[command].writes and not check:
        raise InputError(
            f"now: {iso(now)} is in the future on this host",
            "A forecast is allowed only in check mode; otherwise check the clocks",
        )
    plan, extra = (
        _plan(command, settings, options),
        {"started_by": f"Ansible, as {account_in_charge()}", **(extra or {})},
    )
    options = {name: value for name, value in options.items() if name != "approved"}
    found = (discovery.find_new if Need.NO_STORE in COMMANDS[command].needs else discovery.find)(settings.homes)
    common: Json = {"command": command, "run": settings.run_id or new_run_id(), "now": now, "started": started}
    visits = [
        _Visit(home, settings, options, common, {**extra, **_part(plan, home), "several": len(found.homes) > 1}, worker)
        for home in found.homes
    ]

    def visit_all(check: bool) -> list[Json]:
        stores = [
            _failure(common, check, path, EngineError(message.removesuffix("."))) for path, message in found.errors
        ]
        for visit in visits:
            stores += visit.stores(check, busy=any(store.get("changed") for store in stores))
        return stores

    stores, services = _with_services(settings, check, visit_all)
    schedules = [visit.schedule(check, stores) for visit in visits if visit.settings.schedule != "keep"]
    found.warnings.extend(filter(None, (visit.write_metrics(stores) for visit in visits if not check)))
    unattended = "policy_time" in extra and not (check or extra.get("wants_text"))
    about = {**common, "become": os.geteuid() == 0 and "SUDO_USER" in os.environ}
    result = results.combine(command, settings, stores, found, about, unattended)
    if COMMANDS[command].needs & (Need.UPKEEP | Need.LEAVING):
        result = results.with_schedules(result, schedules)
    if settings.planning:
        from ..config import approval

        result["planned_policy"] = approval.policy_of(command, options)
    return results.with_services(result, services) if services else result


def _plan(command: str, settings: Settings, options: Mapping[str, Any]) -> Json | None:
    if not settings.approved:
        return None
    from ..config import approval

    return approval.require(settings.approved, command, options)


def _part(plan: Json | None, home: Home) -> Json:
    return {"approved": {"now": plan["now"], "profiles": plan["homes"].get(home.path, {})}} if plan else {}


class _Visit:
    """The work in one home."""

    def __init__(
        self, home: Home, settings: Settings, options: Mapping[str, Any], common: Json, extra: Json, worker: Worker
    ) -> None:
        self.home, self.worker, self.overrides = home, worker, overrides_for(home, settings)
        self.options = options_for(common["command"], options, self.overrides, None)
        self.settings = read_settings(common["command"], self.options)
        self._previewed: Json = {}
        self.request: Json = {
            **common,
            "options": {name: value for name, value in options.items() if name != "overrides"},
            "overrides": self.overrides,
            "home": home.path,
            "only_profiles": list(home.only_profiles),
            "subfolder": extra.get("subfolder") or subfolder_of(home),
            "host": os.uname().nodename,
            "circumstances": {name: value for name, value in extra.items() if name != "subfolder"},
        }

    def stores(self, check: bool, busy: bool) -> list[Json]:
        """Run the command on the home's stores. The worker also previews the schedule, to save starting another."""
        extra = {"busy": busy, "schedule": self._wanted_schedule}
        extra["services_will_stop"] = check and self.settings.service_action == "stop"
        request = {**self.request, "check": check, "circumstances": {**self.request["circumstances"], **extra}}
        try:
            if not check and COMMANDS[request["command"]].writes:
                for shared in {
                    entry.get(name) for entry in (self.options, *self.overrides) for name in _SHARED_FOLDERS
                } - {None}:
                    _lend_folder(str(shared).strip(), request["subfolder"], self.home)
            stores = self.worker(self.home, self.settings, request)
            self._previewed = stores.pop() if stores and stores[-1].get("is_schedule") else {}
            if [each.pop("old_runner", False) for each in stores].count(True) and not check:
                self._renew_runner(stores)
            return stores
        except (EngineError, OSError) as error:
            return [_failure(request, check, self.home.path, explain(error))]

    def _renew_runner(self, stores: list[Json]) -> None:
        """An older runner refuses a home that this release has written. Its schedule and policy stay."""
        if (answer := self._install({"kind": "keep"}, check=False))["status"] != Status.OK:
            stores[0]["warnings"].append(f"its older runner was not replaced: {answer.get('reason')}")
        self._renew_facts(stores)

    def _install(self, schedule: Json, check: bool) -> Json:
        request = {**self.request, "command": "install", "check": check, "circumstances": {"schedule": schedule}}
        answers = self.worker(self.home, self.settings, request)
        return answers[0] if answers else {"status": "failed", "reason": "the worker gave no answer"}

    @cached_property
    def _wanted_schedule(self) -> Json:
        if self.settings.schedule == "keep":
            return {}
        from .schedule import arrangement

        return arrangement.wanted(self.home, self.settings, self.options, self.overrides, self.request["subfolder"])

    def schedule(self, check: bool, stores: list[Json]) -> Json:
        """After the stores: a policy that one of them has just refused must not go on running unattended."""
        from .schedule import arrangement

        own = [each for each in stores if each["home"] == self.home.path]
        refusing = [each for each in own if each["status"] == Status.FAILED or each.get("halts") is True]
        withheld = bool(refusing) and self.settings.schedule != "none"
        check = check or withheld

        def install() -> Json:
            is_known = self._previewed and (check or self._previewed.get("changed") is False)
            return self._previewed if is_known else self._install(self._wanted_schedule, check)

        report = arrangement.arrange(self.home, self.settings, install, not check)
        if withheld and report["changed"]:
            return arrangement.withheld(report, [each["profile"] for each in refusing])
        if report["changed"] and not check:
            if self.request["circumstances"].get("sets_schedule"):
                arrangement.apply(report)
            self._renew_facts(own)
        return report

    def _renew_facts(self, stores: list[Json]) -> None:
        """Those that depend on the schedule."""
        wanting = {each["path"]: each["facts"] for each in stores if isinstance(each.get("facts"), dict)}
        names = set(COMMANDS["facts"].options) - {"gather_subset"}
        options = {name: value for name, value in self.request["options"].items() if name in names}
        request = {**self.request, "command": "facts", "check": True, "options": options}
        with suppress(EngineError, OSError):
            for fresh in self.worker(self.home, self.settings, request) if wanting else ():
                facts = wanting.get(fresh["path"], {})
                facts.update({key: fresh.get(key) for key in ("schedule", "overdue", "stale_runner") if key in facts})

    def write_metrics(self, stores: list[Json]) -> str | None:
        if not self.settings.metrics_dir:
            return None
        from . import metrics

        return metrics.write(
            os.path.expanduser(self.settings.metrics_dir),
            self.home,
            [each for each in stores if each["home"] == self.home.path],
        )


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
    return f"{host_in_folders(os.uname().nodename)}-{home.key}"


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
    return (
        outcome.result(store, common["run"], check, 0) if COMMANDS[common["command"]].writes else outcome.heading(store)
    )


def _with_services(
    settings: Settings, check: bool, visit_all: Callable[[bool], list[Json]]
) -> tuple[list[Json], Json | None]:
    """Services are touched only for a run that changes something, so a window begins with a preview."""
    action = settings.service_action
    if action == "none":
        return visit_all(check), None
    from . import services

    services.refuse_own_unit(settings.services)
    stores = visit_all(check or action == "stop")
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
    return (
        bool(strategy.get("held") and strategy.get("vacuum") == VacuumMethod.SKIPPED)
        or store.get("trouble") == Trouble.LOST_WRITES
        or bool(store.get("needs_window"))
        or Reason.MAX_LOCK in {*(store.get("spared") or {}), *(store.get("protected") or {}).values()}
    )
