# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible import context
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import _hosts, _invocation, _plans, _summary
from ..plugin_utils._fleet import audit, erasure, hits, leftovers
from ..plugin_utils._report import building, folder, formats, prose
from ..plugin_utils._report.model import HostStatus, Report
from ..plugin_utils._variables import PREFIX

_OPTIONS: dict[str, dict[str, Any]] = {
    "dest": {"type": "path"},
    "read_only": {"type": "bool", "default": False},
    "fail_on_urgent": {"type": "bool", "default": False},
    "undo_playbook": {"type": "str"},
    "about": {"type": "str", "default": "stores", "choices": ["stores", "find", "erase", "audit"]},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._result: dict[str, Any] = {**super().run(tmp, task_vars), "files": {}, "undo": None}
        _validation, options = self.validate_argument_spec(_OPTIONS)
        variables = task_vars or {}
        self._hostvars = {host: variables["hostvars"][host] for host in variables["ansible_play_hosts_all"]}
        self._hosts = {host: _hosts.result_of(each) for host, each in self._hostvars.items()}
        self._inventories = [source for source in variables["ansible_inventory_sources"] if variables["groups"]["all"]]
        self._is_last = "_hermes_more_follows" not in variables
        self._dest = os.path.abspath(options["dest"]) if options["dest"] else None
        self._invocation = _invocation.read(
            context.CLIARGS,
            self._inventories,
            _own_playbooks(),
            "report.yml" if options["read_only"] else "maintain.yml",
        )
        mode = "report" if options["read_only"] else "preview" if self._task.check_mode else "run"
        job = variables.get("_hermes_job")  # in our own playbooks
        about = job if job in _OPTIONS["about"]["choices"] else options["about"]
        previous = self._dest and about == "stores" and folder.previous(self._dest)
        report = building.build(self._hosts, mode, previous, self._invocation)
        rolling = any(host.status is HostStatus.NOT_RUN for host in report.hosts)
        self._result["failures"] = _hosts.failures(report, options["fail_on_urgent"], rolling)
        if about == "stores":
            lines = self._on_stores(report, options["undo_playbook"])
        elif about == "erase":
            lines = self._on_an_erasure(variables)
        else:
            lines = self._on_a_search() if about == "find" else self._on_an_audit()
        lines = [*_summary.messages(self._hosts, lines), *lines] if about != "stores" else lines
        if job:
            lines += self._put_off_failure(job, lines)
        Display().display("\n".join(lines))
        return {**self._result, "changed": False, "lines": lines}

    def _put_off_failure(self, job: str, said: list[str]) -> list[str]:
        """The playbook's last task fails the hosts. So the artifacts are published even if no file can be written."""
        if job not in ("restore", "repair", "rebuild", "uninstall"):
            self._result["ansible_stats"] = {"data": self._result["artifacts"], "aggregate": False, "per_host": False}
        failures = self._result["failures"]
        lines = [f"Error: {host}: {why}" for host, why in failures.items() if not self._hosts[host]["problem"]]
        lines = _summary.not_said(lines, said)
        if self._result.pop("failed", False):
            failures.update(dict.fromkeys(self._hosts, self._result["msg"]))
            lines.append(f"Error: {self._result.pop('msg')}")
        return lines

    def _on_stores(self, report: Report, undo_playbook: str | None) -> list[str]:
        self._result["artifacts"] = formats.artifacts(report)
        if report.mode == "report":
            lines = prose.table(report) if self._dest else []
        else:
            lines = _summary.lines(self._hosts, report.mode == "preview")
            lines += _summary.findings(report, lines) if self._dest else []
        # Each store that was stopped has a finding, which says the same with a better command.
        covered = [store["reason"] for host in report.hosts for store in host.stores] if self._dest else []
        lines += _summary.messages(self._hosts, [*lines, *covered])
        if self._dest:
            with self._writing("report", self._dest, "report_dir"):
                self._result["files"] = folder.write(report, self._dest)
                lines.append(f"Report: {self._result['files']['html']}")
        if complaints := _hosts.nowhere(self._hosts):
            self._result.update(failed=True, msg=" ".join(complaints))
        if undo_playbook and (undo := _summary.undo_command(self._hosts, undo_playbook, self._inventories)):
            self._result["undo"] = undo
            lines.append(f"To undo: {undo}")
        if report.mode == "preview" and self._is_last:
            lines += self._on_the_plan("maintain.yml") or _summary.after_a_preview(self._hostvars)
        return lines

    def _on_an_audit(self) -> list[str]:
        rows = audit.rows(self._hosts)
        self._result["artifacts"], lines = {}, audit.lines(rows)
        if self._dest:
            with self._writing("table", self._dest, "report_dir"):
                self._result["files"] = {"csv": audit.write(rows, self._dest)}
                lines.append(f"With every id: {self._result['files']['csv']}")
        return lines

    def _on_the_plan(self, playbook: str) -> list[str]:
        lines, digests = [], {}
        paths = {host: _plans.path_of(result["plan"]) for host, result in self._hosts.items() if result["plan"]}
        for path in sorted(set(paths.values())):
            plan = _plans.of_preview({host: self._hosts[host] for host in paths if paths[host] == path})
            digests.update(_plans.digests(plan))
            with self._writing("plan", path, "plan"):
                _plans.write(plan, path)
                lines.append(f"Plan: {path}")
        if paths:
            self._result["artifacts"][PREFIX + "plan_digest"] = digests
        if digests:
            left_out = [f"!{host}" for host in paths if host not in digests]
            limit = ",".join([self._invocation.limit or "all", *left_out]) if left_out else self._invocation.limit
            named = {"plan": min(paths.values())} if len(set(paths.values())) == 1 else {}
            lines.append(f"To apply it: {self._invocation.command(playbook, limit, named)}")
        return lines

    def _on_a_search(self) -> list[str]:
        found = hits.of_fleet(self._hosts, self._invocation)
        self._result["artifacts"] = {"hermes_found": found}
        return hits.lines(self._hosts, found)

    def _on_an_erasure(self, variables: dict[str, Any]) -> list[str]:
        searches = {host: each.get("search_afterwards") for host, each in self._hosts.items()}
        match, preview = next(iter(self._hostvars.values())).get(PREFIX + "match"), self._task.check_mode
        record = erasure.record(self._hosts, searches, match, preview)
        if preview:
            self._result["artifacts"] = {}
            lines = ["Preview: nothing was erased. An erase cannot be undone.", *erasure.lines(record, preview)]
            return [*lines, *self._on_the_plan("erase.yml"), erasure.outcome(record, preview)]
        leftovers.remove(record, self._hostvars)
        lines = erasure.lines(record, preview)
        self._result["artifacts"] = {"hermes_erasure": record}
        self._result["failures"] = {**erasure.unproven(record), **self._result["failures"]}
        if self._dest:
            with self._writing("record", self._dest, "report_dir"):
                path = erasure.write(record, self._dest, record["run"] or variables.get("_hermes_run", "unreached"))
                self._result["files"] = {"json": path}
                lines.append(f"Record: {path}")
        return [*lines, erasure.outcome(record, preview)]

    @contextmanager
    def _writing(self, what: str, path: str, variable: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"The {what} cannot be written to {path}: {error.strerror}. Set {PREFIX}{variable}."
            self._result.update(failed=True, msg=message)


def _own_playbooks() -> str:
    return os.path.normpath(os.path.join(os.path.realpath(__file__), "../../../playbooks"))
