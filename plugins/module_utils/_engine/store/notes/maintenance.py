"""The profile's maintenance folder: the lock, and the history and progress of runs."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ...model.errors import EngineError, Locked
from ...model.plain import Json
from ...model.storage import Store
from ..system import files

FORMAT = 1
HISTORY, SPOOL, RECALL = "history.jsonl", "slices.jsonl.gz", "recall.pyz"


def path(store: Store, *names: str) -> str:
    return store.file("maintenance", *names)


@contextmanager
def lock(store: Store) -> Iterator[None]:
    """Keep out other runs, and the automatic clean-up of Hermes releases that have one.

    The kernel frees it if we die.
    """
    wanted = {os.path.join(files.private_folder(path(store)), "lock"): "another maintenance run"}
    if os.path.exists(store.path + ".auto-maintenance.lock"):
        wanted[store.path + ".auto-maintenance.lock"] = "Hermes's own clean-up"
    with ExitStack() as stack:
        for name, rival in wanted.items():
            handle = stack.enter_context(open(files.regular(name, os.O_CREAT | os.O_RDWR), "rb"))
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Locked(f"{rival} is working on it", "Run again when that is done") from None
        yield


def append(store: Store, name: str, entry: Json) -> None:
    with open(files.regular(path(store, name), os.O_CREAT | os.O_RDWR | os.O_APPEND), "rb+") as log:
        size = log.seek(0, os.SEEK_END)
        torn = size and os.pread(log.fileno(), 1, size - 1) != b"\n"
        log.write(b"\n" * bool(torn) + json.dumps({"format": FORMAT, **entry}).encode() + b"\n")


def lines(log: str) -> Iterator[Json]:
    """The entries of a file of JSON Lines. A line that a kill cut short is left out."""
    with suppress(FileNotFoundError, NotADirectoryError), files.reading(log) as source:
        for line in source:
            with suppress(ValueError, TypeError):
                yield dict(json.loads(line))


def write_progress(store: Store, progress: Json) -> None:
    with suppress(OSError):  # a full disk must not stop the run that is freeing it
        files.write_document(
            path(store, "progress.json"),
            FORMAT,
            {**progress, "pid": os.getpid(), "updated": time.time()},
            durable=False,
        )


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
