# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import _summary


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validation, options = self.validate_argument_spec({"undo_playbook": {"type": "str"}})
        variables = task_vars or {}
        hosts = {host: _result_of(variables["hostvars"][host]) for host in variables["ansible_play_hosts_all"]}
        lines = _summary.lines(hosts, self._task.check_mode)
        inventories = [source for source in variables["ansible_inventory_sources"] if variables["groups"]["all"]]
        undo = options["undo_playbook"] and _summary.undo_command(hosts, options["undo_playbook"], inventories)
        if undo:
            lines.append(f"To undo: {undo}")
        Display().display("\n".join(lines))
        return {**result, "changed": False, "lines": lines, "undo": undo or None}


def _result_of(host: Any) -> dict[str, Any]:
    return {
        **host.get("hermes_maintenance_result", {}),
        "problem": host.get("_hermes_problem"),
        "homes": host.get("hermes_maintenance_homes"),
    }
