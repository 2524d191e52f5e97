"""What the role does around a module's call, in the same task. Private to this collection."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from ansible import constants

from ..module_utils._engine.config import values
from . import _checks
from ._engine_action import EngineAction, Json
from ._locks import folder_lock
from ._variables import PREFIX

_REACHING = ("homes", "profiles", "overrides", "python", "worker_command", "worker_home")


class RoleJob:
    def __init__(self, action: EngineAction) -> None:
        self._action, self._job = action, action.variable("_hermes_maintenance_job")
        self._is_preview = bool(action._task.check_mode)

    def _variable(self, name: str) -> Any:
        return self._action.variable(PREFIX + name)

    def run(self) -> Json:
        action = self._action
        complaints = _checks.unknown_variables(action.variables) or _checks.ignored_filters(self._job, self._variable)
        if complaints:
            return {"has_failed" if "_hermes_job" in action.variables else "failed": True, "msg": " ".join(complaints)}
        if self._job in ("main", "backup") and action.options.get("remote") and not self._is_preview:
            self._create_repository()
        result = action.work(**self._internal())
        if self._job == "erase" and result.get("stores") and not self._is_preview:
            after = action.call("info", self._part(*_REACHING, "match", "archive_dir", "backup_dir"))
            result["search_afterwards"] = {"stores": after.get("stores", [])}
        return result

    def _part(self, *names: str) -> Json:
        return {name: self._action.options[name] for name in names}

    def _internal(self) -> Json:
        if self._job == "find":
            return {"everywhere": True}
        if self._job == "restore":  # another host may have what this one lacks
            return {"may_lack": "_hermes_job" in self._action.variables}
        plan, digest = self._variable("plan"), self._variable("plan_digest")
        if self._job not in ("main", "erase") or not (plan or digest is not None):
            return {}
        if plan and self._is_preview:
            return {"planning": True}
        from . import _plans

        return {"approved": _plans.for_host(self._action.variables["inventory_hostname"], plan, digest)}

    def _create_repository(self) -> None:
        """The first host to come does, while the others wait. Two at once would leave it with two keys, unreadable."""
        if len(self._action.variables["ansible_play_batch"]) < 2:
            return
        remote = values.unquoted(self._action.options["remote"])
        named = (
            [value for key, value in remote.items() if values.key_name(key) == "repository"]
            if isinstance(remote, dict)
            else []
        )
        key = hashlib.sha256(json.dumps([self._action._task._uuid, named], default=str).encode()).hexdigest()
        folder = os.path.join(constants.DEFAULT_LOCAL_TMP, f"repository-{key}")
        with folder_lock(folder):
            if not os.listdir(folder):  # if it fails, the job meets the same trouble and reports it
                self._action.call("backup", self._part(*_REACHING, "remote"), create_only=True)
                os.mkdir(os.path.join(folder, "tried"))
