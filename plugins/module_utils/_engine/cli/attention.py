"""Make sure that an unattended run is noticed when it needs to be: the log and notify_command."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress

from ..model.errors import EngineError
from ..model.plain import Json
from ..model.units import MIB, iso
from ..runtime.upkeep import notification
from ..store.system import files

_LOG_BYTES = MIB // 2  # for each of two files
_LATE = ("backup_late", "remote_late", "verify_late")
_TOLD, FORMAT = "told.json", 1


def concerns(result: Json) -> list[str]:
    errors = result.get("msg", "").splitlines()
    found = [f"Warning: {each}" for each in result["warnings"] if each.replace(" is skipped: ", ": ") not in errors]
    found += [f"Error: {each}" for each in errors]
    for store in result["stores"]:
        facts = store.get("facts", store)
        if isinstance(facts.get("wal"), dict) and facts["wal"].get("urgency") == "high":
            found.append(f"Warning: {store['path']}: {facts['wal']['reason']}")
        if facts.get("overdue") and store["status"] == "ok":
            found.append(f"Overdue: {store['path']}: {facts['overdue']}")
        found += [f"Overdue: {store['path']}: {facts[key]}" for key in _LATE if facts.get(key)]
        if facts.get("verify_error") and "verified" not in store:
            found.append(f"Urgent: {store['path']}: a copy does not restore: {facts['verify_error']}.")
        if alert := facts.get("disk_alert"):
            found.append(f"{alert['level'].capitalize()}: {store['path']}: {alert['reason']}.")
        if facts.get("no_backup") and not (facts.get("backup_late") or store.get("backup_bytes")):
            found.append(f"Urgent: {store['path']}: {facts['no_backup']}")
        if facts.get("notify_error"):
            found.append(f"Warning: {facts['notify_error']}")
    return list(dict.fromkeys(found))


def not_yet_told(folder: str, found: list[str], remember: bool) -> list[str]:
    """Those that no earlier check has said. Figures do not make one new, but it is said again if it went away."""
    path, told = os.path.join(folder, _TOLD), []
    with suppress(EngineError, OSError):
        told = files.read_document(path, FORMAT).get("concerns", [])
    kinds = {each: re.sub(r"(?<![\w/.-])\d[\w.:%-]*", "N", each) for each in found}
    if remember and set(told) != set(kinds.values()):
        with suppress(EngineError, OSError):  # on a full disk it is said again
            files.write_document(path, FORMAT, {"concerns": sorted(set(kinds.values()))})
    return [each for each in found if kinds[each] not in told]


def after_run(folder: str, text: str, notify_command: object) -> None:
    _log(folder, text)
    home = os.path.dirname(folder)
    if notify_command and (
        error := notification.send(home, str(notify_command), f"{notification.heading(home)}\n{text}")
    ):
        _log(folder, error)


def _log(folder: str, text: str) -> None:
    path = os.path.join(folder, "runner.log")
    with suppress(OSError):  # a full disk must not hide the message itself
        if files.size_of(path) > _LOG_BYTES:
            os.replace(path, path + ".1")
        with open(path, "ab", opener=files.regular) as log:
            log.write(f"{iso(time.time())}\n{text[:_LOG_BYTES]}\n".encode(errors="replace"))
