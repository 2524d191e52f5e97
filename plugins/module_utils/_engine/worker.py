"""The worker process: one request in, the results of one home out."""

from __future__ import annotations

import gc
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .commands.dispatch import run_home
from .config.commands import COMMANDS
from .config.needs import Need
from .model.enums import Status
from .model.errors import NoRoom
from .model.plain import Json
from .runtime.request import Request
from .store.system import files, holders, trust
from .store.system.failures import explain

if TYPE_CHECKING:
    from .bytecode import Importer

_NOT_TEXT = re.compile(r"[\ud800-\udfff]+")


def serve(message: Json, importer: Importer) -> int:
    request = Request.of(message)
    os.umask(0o077)
    try:
        if os.geteuid() == 0:  # under a worker_command such as `docker exec`, which starts as root
            uid, gid = trust.owner_of(files.existing_ancestor(request.home))
            if uid:
                trust.become(uid, gid)
        reply: Json = {"stores": answer(request)}
        _keep_bytecode(importer, request, reply["stores"])
    except Exception as error:  # noqa: BLE001 - the caller reports it; a traceback would help nobody
        reply = {"error": _as_text(str(explain(error)))}
    sys.stdout.write("\n" + json.dumps(reply) + "\n")
    gc.freeze()  # or Python would go over it all once more as it exits
    return 0


def _keep_bytecode(importer: Importer, request: Request, stores: list[Json]) -> None:
    """After a real maintenance run only, which has made the folder."""
    maintained = any(each["status"] == Status.OK and each.get("estimate") is False for each in stores)
    if maintained and Need.UPKEEP in COMMANDS[request.command].needs and (content := importer.news()):
        with suppress(OSError, NoRoom):
            if os.geteuid() or not trust.weak_spot(os.path.dirname(importer.path)):
                with files.writing(importer.path, durable=False) as cache:
                    cache.write(content)


def answer(request: Request, watcher: Callable[[Json], None] | None = None) -> list[Json]:
    """The results of one home, fit to leave the worker."""
    holders.cleared = set(request.circumstances.unrelated)
    return [_as_text(store) for store in run_home(request, watcher)]


def _as_text(value: Any) -> Any:
    """The engine keeps bytes that are not UTF-8 as lone surrogates, which Ansible refuses.

    Each run of them becomes U+FFFD.
    """
    if isinstance(value, str):
        return value if value.isascii() else _NOT_TEXT.sub("\ufffd", value)
    if isinstance(value, (list, tuple)):
        return [_as_text(each) for each in value]
    if isinstance(value, dict):
        mended: dict[Any, Any] = {}
        for key, each in value.items():
            _add(mended, _as_text(key), _as_text(each))
        return mended
    return value


def _add(tally: dict[Any, Any], key: Any, value: Any) -> None:
    """Keys that come from a store head counts, lists or tables of those. Two that now read alike share their total."""
    earlier = tally.get(key)
    if isinstance(earlier, dict) and isinstance(value, dict):
        for inner, each in value.items():
            _add(earlier, inner, each)
    elif any(isinstance(earlier, kind) and isinstance(value, kind) for kind in (list, (int, float))):
        tally[key] = earlier + value
    elif earlier is None:
        tally[key] = value
