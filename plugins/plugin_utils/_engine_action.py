"""The controller's side of every module: hand the engine and the options to hermes_engine on the host.

Private to this collection. It imports nothing of the engine, which Ansible would compile at every start.
"""

from __future__ import annotations

import base64
import json
import zlib
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

Json = dict[str, Any]
_ENGINE = Path(__file__).parent.parent / "module_utils/_engine"


def _packed() -> str:
    source = {
        f"hermes_sessions/{path.relative_to(_ENGINE)}": path.read_bytes().decode()
        for path in sorted(_ENGINE.rglob("*.py"))
    }
    return base64.b64encode(zlib.compress(json.dumps(source).encode(), 1)).decode()


_PACKED = _packed()  # once, before Ansible forks for each host


def _plain(value: Any) -> Any:
    """For what YAML reads as a date or a set, and for text from a vault."""
    return value.isoformat() if hasattr(value, "isoformat") else sorted(value) if isinstance(value, set) else str(value)


class EngineAction(ActionBase):  # type: ignore[misc]
    command: str
    _supports_async = True

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        self.variables, self.options = task_vars or {}, dict(self._task.args)
        self.is_async = bool(self._task.async_val and not self._connection.has_native_async)
        # With that set, as it is under AWX, Python would read a pipelined module one byte at a time.
        given = self._task.environment or []
        self._task.environment = [*(given if isinstance(given, list) else [given]), {"PYTHONUNBUFFERED": ""}]
        try:
            if "_hermes_maintenance_job" not in self.variables:
                return self.work()
            from ._role import RoleJob

            return RoleJob(self).run()
        finally:
            if not self.is_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def work(self, **internal: Any) -> Json:
        return self.call(self.command, self.options, **internal)

    def variable(self, name: str) -> Any:
        return self._templar.template(self.variables.get(name))

    def call(self, command: str, options: Json, **internal: Any) -> Json:
        """`internal` are the options that only our own plugins set."""
        request = {
            "command": command,
            "options": options,
            "internal": internal,
            "circumstances": {
                "wants_diff": bool(self._task.diff),
                "sets_schedule": "_hermes_maintenance_job" in self.variables,
            },
            "has_summary": "_hermes_job" in self.variables,
        }
        result: Json = self._execute_module(
            module_name="hermes_ops.sessions.hermes_engine",
            module_args={"engine": _PACKED, "request": json.dumps(request, default=_plain)},
            task_vars=self.variables,
            wrap_async=self.is_async,
        )
        return result
