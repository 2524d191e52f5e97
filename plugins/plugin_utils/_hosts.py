"""How each host of a play has fared, from its variables. Private to this collection."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._engine.host.results import absent_profiles
from ..module_utils._engine.model.plain import Json
from ._report.model import HostStatus, Report
from ._report.untrusted import items, mapping, texts
from ._variables import PREFIX

_TOLD = ("homes", "profiles", "gone_folders", "schedule", "plan")  # the variables that advice depends on
_HALTED = "the rolling run stopped after trouble in an earlier batch"


def result_of(host: Any) -> Json:
    """The module's result, with the host's `problem` and some of its variables."""
    result = host.get("hermes_maintenance_result", {})
    problem = host.get("_hermes_problem")
    if result.get("unreachable"):
        problem = {"status": "unreachable", "reason": result.get("msg")}
    elif host.get("_hermes_halted"):
        problem = {"status": "not run", "reason": _HALTED}
    elif (result.get("failed") or result.get("has_failed")) and not problem:
        problem = {"status": "failed", "reason": result.get("msg")}
    told = {name: host.get(PREFIX + name) for name in _TOLD}
    is_set = {f"has_{name}": bool(host.get(PREFIX + name)) for name in ("services", "plan_digest", "match", "words")}
    return {**result, "problem": problem, **told, **is_set}


def stores_of(result: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [each for each in map(mapping, items(result.get("stores"))) if each]


def failures(report: Report, fail_on_urgent: bool, rolling: bool) -> dict[str, str]:
    """In a `rolling` run these are also the hosts that stop it."""
    found = {}
    for host, summed in zip(report.hosts, report.by_host().values()):
        halting = [f"{each['path']}: {each['reason']}" for each in host.stores if each["halts"]]
        if host.status in (HostStatus.FAILED, HostStatus.UNREACHABLE):
            found[host.name] = f"{host.status}: {host.reason}"
        elif fail_on_urgent and summed["urgent"]:
            found[host.name] = f"urgent: {' '.join(summed['urgent'])}"
        elif rolling and halting:
            found[host.name] = f"stopped the rolling run: {' '.join(halting)}"
    return found


def nowhere(hosts: Mapping[str, Json]) -> list[str]:
    """Complaints of what a restore named and no host of the play has."""
    globs = {glob for host in hosts.values() for glob in texts(host.get("absent_profiles"))}
    profiles = absent_profiles(sorted(globs), [dict(store) for host in hosts.values() for store in stores_of(host)])
    lacking = [set(texts(host.get("absent_ids"))) for host in hosts.values() if "run" in host]
    ids = sorted(set.intersection(*lacking or [set()]))
    remedy = "Correct hermes_maintenance_profiles; report.yml lists the profiles that there are"
    return [
        *[f"No host has a store of the profile {', '.join(profiles)}. {remedy}."] * bool(profiles),
        *[f"No host that answered has {', '.join(ids)}, in a store or a copy. Look with find.yml."] * bool(ids),
    ]
