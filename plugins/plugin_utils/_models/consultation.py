"""Put a host's proposals past a model. Private to this collection."""

from __future__ import annotations

from ...module_utils._engine.config.proposals import LIKELY
from ...module_utils._engine.model.plain import Json
from .endpoint import Endpoint, Unusable
from .llm import Model


class Consultation:
    def __init__(self, endpoint: Endpoint, command: str) -> None:
        self.model, self._command = Model(endpoint), command
        self.left_alone: list[Json] = []
        self._home: dict[tuple[str, str], tuple[str, str]] = {}  # a group goes by its first conversation
        self._grown: set[tuple[str, str]] = set()

    def of(self, entries: list[Json]) -> list[Json]:
        """Sure groups are asked about first. One that the model fails on goes; a likely pair stays switched off."""
        sure = [self._improved(each) for each in entries if each.get("tier") != LIKELY]
        kept = [each for each in sure if "note" not in each]
        self._home = {name: _names(entry)[0] for entry in kept for name in _names(entry)}
        likely = sorted((each for each in entries if each.get("tier") == LIKELY), key=lambda each: -each["score"])
        return [*kept, *map(self._confirmed, likely)]

    def _confirmed(self, entry: Json) -> Json:
        """A group grows by one pair in a run, so that a chain of single yeses cannot join two tasks."""
        groups = {self._home.get(name, name) for name in _names(entry)}
        if groups & self._grown:
            return {**entry, "note": "not asked in this run, since the model has just joined one of them to another"}
        improved = self._improved(entry)
        if "note" in improved:
            return improved
        self._grown |= groups
        return {**improved, "enabled": True}

    def _improved(self, entry: Json) -> Json:
        try:
            return self.model.improve(self._command, entry)
        except Unusable as why:
            ids = [each["id"] for each in entry["sessions"]]
            self.left_alone.append({"store": entry["store"], "ids": ids, "reason": str(why)})
            return {**entry, "note": str(why)}


def _names(entry: Json) -> list[tuple[str, str]]:
    return [(entry["store"], each["id"]) for each in entry["sessions"]]
