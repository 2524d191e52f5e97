"""Saying which step a run is at, and what share of it is done."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..model.plain import Json
from ..model.storage import Store

Watcher = Callable[[Json], None]
_SECONDS = 0.5


class Progress:
    def __init__(self, run: str, store: Store) -> None:
        self._about = {"run": run, "store": store.path, "profile": store.profile}
        self.watchers: list[Watcher] = []
        self._step, self._reported = "", 0.0

    def __call__(self, step: str, done: float = 0.0) -> None:
        if step == self._step and time.monotonic() - self._reported < _SECONDS:
            return
        self._step, self._reported = step, time.monotonic()
        for watcher in self.watchers:
            watcher({**self._about, "step": str(step), "done": round(done, 3)})
