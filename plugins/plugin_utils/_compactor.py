"""The controller's side of hermes_compact, hermes_retitle and hermes_dream. Private to this collection.

With `llm` or `proposals`, the host first only proposes; the proposals then go past the model or a person; a second call
applies them. With `embeddings`, a call before those fetches the digests. All carry conversation text, so all run under
no_log, and no key leaves the controller.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..module_utils._engine.config import values
from ..module_utils._engine.config.proposals import read_proposals
from ..module_utils._engine.model.errors import EngineError
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.store.system.failures import explain
from ._engine_action import EngineAction
from ._models import neighbours
from ._models.consultation import Consultation
from ._models.endpoint import Endpoint, read_embeddings, read_llm
from ._proposals import ProposalsFile


class CompactorAction(EngineAction):
    _supports_async = False

    def work(self, **_internal: Any) -> Json:
        own = ["llm", "proposals", *(["embeddings"] if self.command == "compact" else [])]
        try:
            return self._run(*(self.options.pop(name, None) for name in own))
        except (EngineError, OSError) as error:
            return {"failed": True, "msg": str(explain(error)), "stores": []}

    def _run(self, llm: Any, path: Any, meaning: Any = None) -> Json:
        endpoint = None if llm is None else read_llm(llm)
        embeddings = None if meaning is None else read_embeddings(meaning)
        with values.reading("proposals"):
            file = (
                None
                if path is None
                else ProposalsFile(values.text(path), self.variables["inventory_hostname"], self.command)
            )
        # In a preview of compact.yml the merges have not happened, so their sessions are still there to be retitled.
        merged = (
            set(self.variables.get("_hermes_merged", ()))
            if self.command == "retitle" and self._task.check_mode
            else set()
        )
        if not endpoint and not embeddings and not file and not merged:
            return self._call()
        about: Json = {"proposals": file.path} if file else {}
        if file and (not self._task.check_mode or file.is_edited()):
            return self._apply(file.entries(), about)
        proposed, told = self._propose(embeddings, about)
        if not proposed.get("stores"):
            return proposed
        entries = [entry for store in proposed["stores"] for entry in store.pop("entries", ())]
        entries = [entry for entry in entries if merged.isdisjoint(each["id"] for each in entry["sessions"])]
        if endpoint:
            entries = self._consult(endpoint, entries, about)
        entries = [{key: value for key, value in entry.items() if key != "digest"} for entry in entries]
        if file:
            file.write(entries)
        result = self._apply(entries, about, **told)
        if result.get("likely") and not file:
            self._warn(
                f"{result['likely']} likely pairs are not merged. Preview with proposals, and switch them on there."
            )
        earlier = {store["path"]: store for store in proposed["stores"]}
        for store in result.get("stores", ()):
            first = earlier.get(store["path"], {})
            store["spared"] = {**first.get("spared", {}), **store.get("spared", {})}
            for warning in (each for each in first.get("warnings", ()) if embeddings and each not in store["warnings"]):
                store["warnings"].append(warning)
                self._warn(warning)
        return result

    def _propose(self, embeddings: Endpoint | None, about: Json) -> tuple[Json, Json]:
        """The host's answer, and what it was told of meaning."""
        if not embeddings or self.options.get("match"):
            return self._call(propose=True), {}
        neighbours.require_packages(embeddings)
        listed = self._call(propose=True, digests=True)
        if not listed.get("stores"):
            return listed, {}
        texts = {store["path"]: store.pop("entries") for store in listed["stores"] if "entries" in store}
        found, about["embedded"] = neighbours.find(embeddings, self.variables["inventory_hostname"], texts)
        told = {"neighbours": found._asdict()}
        return self._call(propose=True, **told), told

    def _consult(self, endpoint: Endpoint, entries: list[Json], about: Json) -> list[Json]:
        consultation = Consultation(endpoint, self.command)
        entries = consultation.of(entries)
        about.update(left_alone=consultation.left_alone, model_calls=consultation.model.chat.calls)
        for reason, count in Counter(each["reason"] for each in consultation.left_alone).items():
            self._warn(f"{count} proposals are left alone: {reason}.")
        return entries

    def _warn(self, text: str) -> None:
        self._display.warning(f"{self.variables['inventory_hostname']}: {text}")

    def _apply(self, entries: list[Json], about: Json, **told: Json) -> Json:
        on = [entry for entry, read in zip(entries, read_proposals(entries)) if read.enabled]
        if "embedded" in about or len(on) < len(entries):
            about["likely"] = len(entries) - len(on)
        return {**self._call(entries=on, **told), **about}

    def _call(self, **private: Any) -> Json:
        holders = (self._task, self._play_context, self._connection._play_context)
        before = [each.no_log for each in holders]
        for each in holders if private else ():
            each.no_log = True
        try:
            result = self.call(self.command, self.options, **private)
        finally:
            for each, value in zip(holders, before):
                each.no_log = value
        return {
            key: value
            for key, value in result.items()
            if not private or key not in ("invocation", "module_stdout", "_ansible_no_log")
        }
