# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import time
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..module_utils._engine.model.units import iso, new_run_id

# pylint: disable-next=unused-import
from ..plugin_utils import _checks, _role  # noqa: F401 - compiled here once, and not again for each host
from ..plugin_utils._variables import PREFIX


class ActionModule(ActionBase):  # type: ignore[misc]
    """Check the variables, and give all hosts one run id. A failure here ends the run for every host.

    The role cannot do this, since it shares its variables with other roles.
    """

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self._variables = variables = task_vars or {}
        names, hostvars = variables["ansible_play_hosts_all"], variables["hostvars"]
        earlier = [hostvars[name] for name in names[: names.index(variables["ansible_play_batch"][0])]]
        if earlier:
            facts = {name: earlier[0][name] for name in ("_hermes_run", "_hermes_now")}
        elif complaints := self._complaints({name: hostvars[name] for name in names}):
            return {"failed": True, "msg": " ".join(complaints)}
        else:
            facts = {"_hermes_run": new_run_id(), "_hermes_now": iso(time.time())}
        return {"ansible_facts": {**facts, "_hermes_problem": {}, "_hermes_halted": self._halts(earlier)}}

    def _complaints(self, hosts: dict[str, Any]) -> list[str]:
        job = self._variables["_hermes_job"]
        if unprefixed := _checks.unprefixed_variables(hosts, hosts, self._task.get_play().vars):
            return unprefixed
        if job not in ("main", "erase") and any(each.get(PREFIX + "plan") for each in hosts.values()):
            return [
                f"Only maintain.yml and erase.yml can be bound by {PREFIX}plan. Leave it out, or add -e {PREFIX}plan="
            ]
        lost = [name for each in hosts.values() if job == "rebuild" and (name := each.get(PREFIX + "from_host"))]
        if len(set(lost)) < len(lost):
            return ["Several hosts would be rebuilt from the same one. Name the new host with --limit."]
        return []

    def _halts(self, earlier: list[Any]) -> bool:
        """Whether a host of the batches before has failed, could not be reached, or has a store that halts."""
        if not earlier:
            return False
        from ..plugin_utils import _hosts
        from ..plugin_utils._report import building

        on_urgent = boolean(self._templar.template(self._variables.get(PREFIX + "fail_on_urgent")) or False)
        results = {str(at): _hosts.result_of(each) for at, each in enumerate(earlier) if not each["_hermes_halted"]}
        return bool(_hosts.failures(building.build(results, "run"), on_urgent, rolling=True))
