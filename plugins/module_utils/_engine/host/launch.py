"""Start a worker as a home's owner, and take its answer as data."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

from ..config.options import Settings
from ..model.errors import EngineError
from ..model.plain import Json
from ..store.system import bundle, holders, trust
from ..store.system.failures import explain
from . import interpreter
from .discovery import Home

_CONTAINER_PYTHON = "/opt/hermes/.venv/bin/python"
# The worker's whole command line. Source and request arrive on stdin, so no file has to be readable by the owner or the
# container.
_BOOTSTRAP = f"""
import gc, json, sys
gc.set_threshold(100_000, 50, 1000)  # by default it would go over the source, and a large plan, again and again
if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or newer is needed")
message = json.loads(sys.stdin.buffer.read())
exec(message["source"]["{bundle.PACKAGE}/bytecode.py"])
sys.meta_path.insert(0, Importer(message["source"], message["request"]["home"]))
from {bundle.PACKAGE}.worker import serve
sys.exit(serve(message["request"], sys.meta_path[0]))
"""


def _must_switch(home: Home) -> bool:
    return os.geteuid() == 0 and home.uid != 0


def as_owner(home: Home, work: Callable[[], Any]) -> Any:
    """Run a function that is already loaded as the home's owner, and return its JSON result."""
    if not _must_switch(home):
        return work()
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            try:
                trust.become(home.uid, home.gid)
                reply = {"value": work()}
            except Exception as error:  # noqa: BLE001
                reply = {"error": [explain(error).cause, explain(error).remedy]}
            os.write(writer, json.dumps(reply).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        reply = json.loads(pipe.read() or b'{"error": ["the owner\'s helper process was killed"]}')
    os.waitpid(child, 0)
    if "error" in reply:
        raise EngineError(*reply["error"])
    return reply["value"]


def run_worker(home: Home, settings: Settings, request: Json) -> list[Json]:
    if settings.worker_command:
        command = [*settings.worker_command, settings.python or _CONTAINER_PYTHON]
        request = {**request, "home": settings.worker_home}
    else:
        command = [str(as_owner(home, partial(interpreter.choose, home.path, settings.python)))]
    switching = _must_switch(home) and not settings.worker_command
    if switching:
        request = {
            **request,
            "circumstances": {**request["circumstances"], "unrelated": holders.unrelated_to(home.uid)},
        }
    try:
        finished = subprocess.run(
            [*command, "-I", "-S", "-B", "-c", _BOOTSTRAP],
            input=json.dumps({"source": bundle.source(), "request": request}).encode(),
            capture_output=True,
            cwd="/",
            preexec_fn=partial(trust.become, home.uid, home.gid) if switching else None,
            start_new_session=switching,  # away from root's terminal
            check=False,
        )
    except OSError as error:
        raise EngineError(
            f"the worker could not be started with {command[0]} ({error.strerror})", "Check python and worker_command"
        ) from None
    stores = _stores_in(finished, command)
    if settings.worker_command:
        stores = [_seen_from_outside(store, settings.worker_home, home.path) for store in stores]
    return [{**store, "home": home.path} for store in stores]


def run_here(
    _home: Home, _settings: Settings, request: Json, watcher: Callable[[Json], None] | None = None
) -> list[Json]:
    """Do a worker's job in this process, for a caller that is the owner already."""
    from ..runtime.request import Request
    from ..worker import answer

    stores: list[Json] = json.loads(
        json.dumps(answer(Request.of(json.loads(json.dumps(request))), watcher))
    )  # as through a pipe
    return stores


def _stores_in(finished: subprocess.CompletedProcess[bytes], command: list[str]) -> list[Json]:
    try:
        reply = json.loads(finished.stdout.splitlines()[-1])
        if "error" in reply:
            raise EngineError(str(reply["error"]).removesuffix("."))
        stores: list[Json] = reply["stores"]
        for store in stores:
            store.update(
                {key: str(store[key]) for key in ("profile", "path", "status")},
                warnings=[str(each) for each in store["warnings"]],
            )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        said = finished.stderr.decode(errors="replace").strip().splitlines()[-1:] or ["no message"]
        raise EngineError(
            f"the worker ({' '.join(command)}) ended with status {finished.returncode} and no result: {said[0][:300]}",
            "Check python and worker_command. If it was killed, run again: the next run finishes the job",
        ) from None
    return stores


def _seen_from_outside(store: Json, inside: str, outside: str) -> Json:
    def translate(value: Any) -> Any:
        if isinstance(value, list):
            return [translate(each) for each in value]
        return (
            outside + value.removeprefix(inside) if isinstance(value, str) and value.startswith(inside + "/") else value
        )

    return {key: translate(value) for key, value in store.items()}
