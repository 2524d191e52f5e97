"""The controller's side of hermes_compact, hermes_retitle and hermes_dream. Private to this collection.

With `llm` or `proposals`, the host first only proposes; the proposals then go past the model or a person; a second call
applies them. Both calls carry conversation text, so both run under no_log, and the key never leaves the controller.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._engine.config import values
from ..module_utils._engine.config.commands import COMMANDS
from ..module_utils._engine.model.errors import EngineError
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.store.system.failures import explain
from ._llm import Endpoint, Model, Unusable, read_endpoint
from ._proposals import ProposalsFile


class CompactorAction(ActionBase):  # type: ignore[misc]
    command: str

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        super().run(tmp, task_vars)
        self._variables = task_vars or {}
        self._options = {
            name: value
            for name, value in self._task.args.items()
            if name not in ("llm", "proposals", "propose", "entries")
        }
        try:
            return self._run(self._task.args.get("llm"), self._task.args.get("proposals"))
        except (EngineError, OSError) as error:
            return {"failed": True, "msg": str(explain(error)), "stores": []}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _run(self, llm: Any, path: Any) -> Json:
        endpoint = None if llm is None else read_endpoint(values.unquoted(llm))
        with values.reading("proposals"):
            file = (
                None
                if path is None
                else ProposalsFile(values.text(path), self._variables["inventory_hostname"], self.command)
            )
        # In a preview of compact.yml the merges have not happened, so their sessions are still there to be retitled.
        merged = (
            set(self._variables.get("_hermes_merged", ()))
            if self.command == "retitle" and self._task.check_mode
            else set()
        )
        if not endpoint and not file and not merged:
            return self._call()
        about: Json = {"proposals": file.path} if file else {}
        if file and (not self._task.check_mode or file.is_edited()):
            return {**self._call(entries=file.entries()), **about}
        proposed = self._call(propose=True)
        if not proposed.get("stores"):
            return proposed
        entries = [entry for store in proposed["stores"] for entry in store.pop("entries", ())]
        entries = [entry for entry in entries if merged.isdisjoint(each["id"] for each in entry["sessions"])]
        if endpoint:
            entries = self._consult(endpoint, entries, about)
        entries = [{key: value for key, value in entry.items() if key != "digest"} for entry in entries]
        if file:
            file.write(entries)
        result = self._call(entries=entries)
        spared = {store["path"]: store.get("spared", {}) for store in proposed["stores"]}
        for store in result.get("stores", ()):
            store["spared"] = {**spared.get(store["path"], {}), **store.get("spared", {})}
        return {**result, **about}

    def _consult(self, endpoint: Endpoint, entries: list[Json], about: Json) -> list[Json]:
        model, kept = Model(endpoint), []
        left: dict[str, list[str]] = defaultdict(list)
        about["left_alone"] = []
        for entry in entries:
            try:
                kept.append(model.improve(self.command, entry))
            except Unusable as why:
                ids = [each["id"] for each in entry["sessions"]]
                about["left_alone"].append({"store": entry["store"], "ids": ids, "reason": str(why)})
                left[str(why)].append(ids[0])
        about["model_calls"] = model.calls
        for reason, ids in left.items():
            self._display.warning(
                f"{self._variables['inventory_hostname']}: {len(ids)} proposals are left alone: {reason}."
            )
        return kept

    def _call(self, **private: Any) -> Json:
        holders = (self._task, self._play_context, self._connection._play_context)
        before = [each.no_log for each in holders]
        for each in holders if private else ():
            each.no_log = True
        try:
            result: Json = self._execute_module(
                module_name=f"hermes_ops.sessions.{COMMANDS[self.command].module}",
                module_args={**self._options, **private},
                task_vars=self._variables,
            )
        finally:
            for each, value in zip(holders, before):
                each.no_log = value
        return {
            key: value
            for key, value in result.items()
            if not private or key not in ("invocation", "module_stdout", "_ansible_no_log")
        }
