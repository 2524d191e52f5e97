"""The profile's maintenance folder: the lock, what runs remember, their history and their progress."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ..errors import EngineError, Locked
from ..model import Json, Marks, Store
from . import files

FORMAT = 1


def path(store: Store, *names: str) -> str:
    return store.file("maintenance", *names)


@contextmanager
def lock(store: Store) -> Iterator[None]:
    """Keep out other runs, and the automatic clean-up of Hermes releases that have one. The kernel frees it if we die."""
    wanted = {os.path.join(files.private_folder(path(store)), "lock"): "another maintenance run"}
    if os.path.exists(store.path + ".auto-maintenance.lock"):
        wanted[store.path + ".auto-maintenance.lock"] = "Hermes's own clean-up"
    with ExitStack() as stack:
        for name, rival in wanted.items():
            handle = stack.enter_context(open(os.open(name, os.O_CREAT | os.O_RDWR, 0o600), "rb"))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Locked(f"{rival} is working on it", "Run again when that is done") from None
        yield


class Ledger:
    """What runs remember about a store, in state.json. Read it under the lock if it will be updated."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._content = files.read_document(path(store, "state.json"), FORMAT)

    def get(self, key: str, default: Any = None) -> Any:
        return self._content.get(key, default)

    def update(self, **changes: Any) -> None:
        if any(self._content.get(key) != value for key, value in changes.items()):
            self._content.update(changes)
            files.write_document(path(self._store, "state.json"), FORMAT, self._content)

    def add(self, key: str, *items: str) -> None:
        self.update(**{key: sorted({*self.get(key, ()), *items})})

    def discard(self, key: str, *items: str) -> None:
        if self.get(key):
            self.update(**{key: sorted(set(self.get(key)) - set(items))})

    @property
    def marks(self) -> Marks:
        return Marks(self.get("restored", {}), frozenset(self.get("hidden", ())))


def append_history(store: Store, entry: Json) -> None:
    with open(os.open(path(store, "history.jsonl"), os.O_CREAT | os.O_RDWR | os.O_APPEND, 0o600), "rb+") as history:
        size = history.seek(0, os.SEEK_END)
        torn = size and os.pread(history.fileno(), 1, size - 1) != b"\n"
        history.write(b"\n" * bool(torn) + json.dumps({"format": FORMAT, **entry}).encode() + b"\n")


def write_progress(store: Store, progress: Json) -> None:
    with suppress(OSError):  # a full disk must not stop the run that is freeing it
        files.write_document(path(store, "progress.json"), FORMAT, {**progress, "pid": os.getpid(), "updated": time.time()}, durable=False)


def clear_progress(store: Store) -> None:
    files.remove(path(store, "progress.json"))


def read_progress(store: Store) -> Json | None:
    """The step that a run is at, or was at when it died."""
    try:
        progress = files.read_document(path(store, "progress.json"), FORMAT)
        os.kill(progress["pid"], 0)
    except (ProcessLookupError, PermissionError):
        return {**progress, "running": False}
    except (EngineError, KeyError):
        return None
    return {**progress, "running": True}
