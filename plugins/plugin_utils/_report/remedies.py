"""The playbook and variables that put each kind of trouble right.

A host only names its trouble. No command is ever taken from it, since an agent with a shell could write one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ...module_utils._engine.model.enums import Trouble, WayBack
from ...module_utils._engine.model.health import Health
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import size_text
from .formats import room
from .model import Host


class Remedy(NamedTuple):
    playbook: str | None = None  # None for the one that made the report, which looks or tries again
    variables: Json = {}
    says: str = ""  # what the command does, where the cause leaves that open


def on(store: Json, playbook: str | None = None, says: str = "", **variables: Any) -> Remedy:
    """For that store alone. The installed policy stays, since this one is narrowed."""
    narrowed = {"homes": [store["home"]], "profiles": [store["profile"]], "schedule": "keep"}
    return Remedy(playbook, {**narrowed, **variables}, says)


def maintain(store: Json, says: str = "", **variables: Any) -> Remedy:
    return on(store, "maintain.yml", says, **variables)


def in_a_window(host: Host, store: Json) -> Remedy:
    """Where a process is in the way."""
    if host.told["has_services"]:
        return maintain(store, "The command stops the services meanwhile", service_action="stop")
    return maintain(store)


def for_damage(store: Json) -> Remedy:
    if store["health"] == Health.DAMAGED:
        says = "With Hermes stopped, the command builds a new file from all readable rows and copies, and keeps the old"
        return on(store, "repair.yml", says, salvage=True)
    if store["health"] == Health.OK:  # it is the routes of another profile that are damaged
        return on(store, "repair.yml", profiles=["*"])
    return on(store, "repair.yml", "The command mends it, and loses no row")


def for_stop(host: Host, store: Json) -> Remedy:
    """For a store that was skipped or has failed."""
    if store["trouble"] == Trouble.TOO_MANY and store["due"]:
        return maintain(store, "If they should all go, the command allows that once", max_delete=store["due"])
    if store["trouble"] == Trouble.OUT_OF_TIME:
        return maintain(store, max_duration="never")
    return in_a_window(host, store) if store["trouble"] == Trouble.LOST_WRITES else on(store)


def for_absence(host: Host, store: Json) -> Remedy:
    if store["way_back"] == WayBack.RESTORE:
        return on(store, "restore.yml", database="last")
    if store["way_back"] == WayBack.REBUILD:
        return on(store, "rebuild.yml", from_host=host.told["host_name"], from_home=store["home"])
    if store["way_back"]:
        return maintain(store, "The command gives it up", gone_folders=[store["path"].removesuffix("/state.db")])
    return Remedy("report.yml", {"gone_folders": [store["home"]]})


def for_warning(store: Json, warning: str) -> Remedy:
    if warning == store["warned_of"].get(Trouble.MISSING_SESSIONS):
        return on(store, "restore.yml", missing=True)
    if store["health"] == Health.UNKNOWN and "max_duration" in warning:
        return on(store, max_duration="1d")
    return maintain(store, orphans="remove") if warning == store["warned_of"].get(Trouble.ORPHANS) else on(store)


def for_old_runner(host: Host, store: Json) -> Remedy:
    """The same schedule as before, unless the variables name one."""
    kind, _space, time = store["schedule"].partition(" ")
    same = {"schedule": kind, "schedule_time": time, "schedule_spread": "never"}
    return Remedy("maintain.yml", same if host.told["schedule"] in (None, "keep") else {})


def for_room(store: Json, needed: float) -> Remedy:
    """The longest age that gives back enough, with its backup and archive counted."""
    enough = [each for each in store["ages"] if each["sessions"] and (each["net_bytes"] or 0) <= -max(needed, 1)]
    if not enough:
        return on(store, says=f"{_shortfall(store, needed)}. Clear or enlarge the disk, then run this")
    best = max(enough, key=lambda each: each["days"] or 0)
    age = f"{best['days']}d"
    says = f"With prune_after: {age}, {best['sessions']} sessions go and {size_text(-best['net_bytes'])} come back"
    return maintain(store, says, prune_after=age)


def _shortfall(store: Json, needed: float) -> str:
    if not store["ages"]:
        return f"Free the {size_text(needed)} needed"
    said = f"No age gives back the {size_text(needed)} needed"
    pruning = [each for each in store["ages"] if each["sessions"]]
    sized = [each for each in pruning if None not in (each["net_bytes"], each["freed_bytes"])]
    if not sized:
        return f"{said}: {'the disk has no room for the run' if pruning else 'no session would go'}"
    best = min(sized, key=lambda each: each["net_bytes"])
    return (
        f"{said}: the best, {best['days']}d, frees {size_text(best['freed_bytes'])}, "
        f"but after its backup and archive the disk ends with {room(best['net_bytes'])}"
    )


def for_no_store(host: Host) -> Remedy:
    if host.told["profiles"] not in (None, "*", ["*"]):
        says = "It has none of hermes_maintenance_profiles. The command lists those that it has"
        return Remedy("report.yml", {"profiles": ["*"]}, says)
    if host.told["homes"]:
        says = "Hermes has not run in the homes that are set. The command looks in those of all accounts"
        return Remedy("report.yml", {"homes": []}, says)
    return Remedy("report.yml", {}, "Start Hermes once, or name its folder in hermes_maintenance_homes, then run this")
