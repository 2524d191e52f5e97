# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._engine.host.results import absent_profiles
from ..module_utils._engine.model.plain import Json
from ..plugin_utils import _summary
from ..plugin_utils._report import building, folder, formats
from ..plugin_utils._report.model import Report
from ..plugin_utils._report.untrusted import items

_OPTIONS = {
    "dest": {"type": "path"},
    "read_only": {"type": "bool", "default": False},
    "fail_on_urgent": {"type": "bool", "default": False},
    "undo_playbook": {"type": "str"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validation, options = self.validate_argument_spec(_OPTIONS)
        variables = task_vars or {}
        hosts = {host: _result_of(variables["hostvars"][host]) for host in variables["ansible_play_hosts_all"]}
        mode = "report" if options["read_only"] else "preview" if self._task.check_mode else "run"
        lines = [] if mode == "report" else _summary.lines(hosts, mode == "preview")
        inventories = [source for source in variables["ansible_inventory_sources"] if variables["groups"]["all"]]
        undo = options["undo_playbook"] and _summary.undo_command(hosts, options["undo_playbook"], inventories)
        if undo:
            lines.append(f"To undo: {undo}")

        dest = os.path.abspath(options["dest"]) if options["dest"] else None
        report = building.build(hosts, mode, dest and folder.previous(dest))
        result.update(
            artifacts=formats.artifacts(report), failures=_failures(report, options["fail_on_urgent"]), files={}
        )
        if dest:
            lines += ["", *formats.table(report)]
            try:
                result["files"] = folder.write(report, dest)
                lines.append(f"Report: {result['files']['html']}")
            except OSError as error:
                result.update(
                    failed=True,
                    msg=f"The report cannot be written to {dest}: {error.strerror}. Set hermes_maintenance_report_dir.",
                )
        if nowhere := _profiles_nowhere(hosts):
            remedy = "Correct hermes_maintenance_profiles; report.yml lists the profiles that there are"
            result.update(failed=True, msg=f"No host has a store of the profile {', '.join(nowhere)}. {remedy}.")
        Display().display("\n".join(lines))
        return {**result, "changed": False, "lines": lines, "undo": undo or None}


def _result_of(host: Any) -> Json:
    result = host.get("hermes_maintenance_result", {})
    problem = host.get("_hermes_problem")
    if result.get("unreachable"):
        problem = {"status": "unreachable", "reason": result.get("msg")}
    elif host.get("_hermes_halted"):
        problem = {"status": "not run", "reason": "the rolling run stopped after a failure in an earlier batch"}
    elif result.get("failed") and not problem:
        problem = {"status": "failed", "reason": result.get("msg")}
    return {
        **result,
        "problem": problem,
        "homes": host.get("hermes_maintenance_homes"),
        "profiles": host.get("hermes_maintenance_profiles"),
    }


def _profiles_nowhere(hosts: dict[str, Json]) -> list[str]:
    """The profiles that a restore named and no host of the play has."""
    named = {glob for host in hosts.values() for glob in items(host.get("absent_profiles")) if isinstance(glob, str)}
    stores = [store for host in hosts.values() for store in items(host.get("stores")) if isinstance(store, Mapping)]
    return absent_profiles(sorted(named), [dict(store) for store in stores])


def _failures(report: Report, fail_on_urgent: bool) -> dict[str, str]:
    found = {}
    for name, host in report.by_host().items():
        if host["status"] in ("failed", "unreachable"):
            found[name] = f"{host['status']}: {host['reason']}"
        elif fail_on_urgent and host["urgent"]:
            found[name] = f"urgent: {' '.join(host['urgent'])}"
    return found
