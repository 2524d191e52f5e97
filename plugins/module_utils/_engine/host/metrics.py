"""Prometheus textfile metrics, one file for each home."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..config import values
from ..model.errors import EngineError
from ..model.plain import Json
from ..store.system import files, trust
from ..store.system.failures import explain
from . import launch
from .discovery import Home

_URGENCIES = ("none", "low", "medium", "high")
_METRICS: dict[str, tuple[str, Callable[[Json, Json], Any]]] = {
    "run_ok": ("Whether the last run succeeded.", lambda store, _facts: store["status"] == "ok"),
    "last_run_timestamp_seconds": ("When the last run ended.", lambda _store, _facts: int(time.time())),
    "last_success_timestamp_seconds": (
        "When a run last succeeded.",
        lambda _store, facts: values.moment(facts["last_success"]),
    ),
    "next_run_timestamp_seconds": (
        "When the installed schedule fires next.",
        lambda _store, facts: values.moment(facts["schedule"]["next"]),
    ),
    "last_backup_timestamp_seconds": (
        "When the newest backup was taken.",
        lambda _store, facts: values.moment(facts["last_backup"]),
    ),
    "backup_late": (
        "Whether the backup that backup_every asks for is late.",
        lambda _store, facts: bool(facts["backup_late"]),
    ),
    "last_remote_timestamp_seconds": (
        "When the newest snapshot in the remote was taken.",
        lambda _store, facts: values.moment(facts["last_remote"]),
    ),
    "remote_ok": ("Whether the last run could use the remote.", lambda store, _facts: not store["remote"]["error"]),
    "remote_late": ("Whether the snapshot in the remote is late.", lambda _store, facts: bool(facts["remote_late"])),
    "last_verified_timestamp_seconds": (
        "When the newest backup and snapshot were last proved to restore.",
        lambda _store, facts: values.moment(facts["last_verified"]),
    ),
    "verify_ok": ("Whether the last such proof passed.", lambda _store, facts: not facts["verify_error"]),
    "verify_late": ("Whether that proof is overdue.", lambda _store, facts: bool(facts["verify_late"])),
    "size_bytes": ("Database plus WAL on disk.", lambda store, _facts: store["bytes_after"]),
    "disk_free_bytes": ("Free space on the store's disk.", lambda _store, facts: facts["disk_free_bytes"]),
    "disk_used_percent": ("How full that disk is.", lambda _store, facts: facts["disk_used_percent"]),
    "no_backup": ("Whether the store has no backup.", lambda _store, facts: bool(facts["no_backup"])),
    "notify_ok": ("Whether notify_command worked when last run.", lambda _store, facts: not facts["notify_error"]),
    "wal_bytes": ("Size of the WAL.", lambda _store, facts: facts["wal"]["bytes"]),
    "wal_urgency": (
        "0 none, 1 low, 2 medium, 3 high.",
        lambda _store, facts: _URGENCIES.index(facts["wal"]["urgency"]),
    ),
    "sessions": ("Sessions in the store.", lambda store, _facts: store["sessions"]),
    "messages": ("Messages in the store.", lambda store, _facts: store["messages"]),
    "last_run_pruned": ("Sessions that the last run deleted.", lambda store, _facts: store["pruned"]),
    "last_run_freed_bytes": ("Space that the last run gave back.", lambda store, _facts: store["freed_bytes"]),
}
_OF_A_RUN = ("run_ok", "last_run_timestamp_seconds", "remote_ok", "last_run_pruned", "last_run_freed_bytes")


def text(stores: list[Json], of_the_last_run: Sequence[str] | None = None) -> str:
    """Between runs, the lines `of_the_last_run` give the figures that only a run has."""
    lines = []
    for name, (meaning, pick) in _METRICS.items():
        lines += [f"# HELP hermes_sessions_{name} {meaning}", f"# TYPE hermes_sessions_{name} gauge"]
        if of_the_last_run is not None and name in _OF_A_RUN:
            lines += (each for each in of_the_last_run if each.startswith(f"hermes_sessions_{name}{{"))
            continue
        for store in stores:
            try:
                value = float(pick(store, store.get("facts") or {}))
            except (LookupError, TypeError, ValueError, EngineError):  # a failed store lacks most figures
                continue
            lines.append(
                f'hermes_sessions_{name}{{home="{_label(store["home"])}",profile="{_label(store["profile"])}"}} '
                f"{value:.15g}"
            )
    return "\n".join(lines) + "\n"


def _label(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _path(folder: str, home: Home) -> str:
    return os.path.join(folder, f"hermes_sessions_{home.key}.prom")


def refresh(folder: str, home: Home, facts: list[Json]) -> str | None:
    """From the facts of a daily check."""
    folder = os.path.expanduser(values.path(folder))
    earlier = (files.content(_path(folder, home)) or b"").decode(errors="replace").splitlines()
    return write(folder, home, [{**each, "bytes_after": each.get("bytes"), "facts": each} for each in facts], earlier)


def write(folder: str, home: Home, stores: list[Json], earlier: Sequence[str] | None = None) -> str | None:
    """Returns a warning if it cannot. Root makes the file for the owner, whose runner then keeps it up to date."""
    if not stores or any(store.get("locked") for store in stores):
        return None
    path, content = _path(folder, home), text(stores, earlier).encode(errors="replace")
    try:
        keeper = os.stat(folder).st_uid
        if os.geteuid() == 0 and (keeper != home.uid or not keeper) and not trust.weak_spot(folder, keeper):
            _hand_over(path, content, keeper, home)
        else:
            launch.as_owner(home, partial(_write, path, content))
    except (OSError, EngineError) as error:
        return f"Metrics were not written to {folder}: {explain(error)}"
    return None


def _hand_over(path: str, content: bytes, keeper: int, home: Home) -> None:
    """For root. The folder is held open, so its `keeper`, such as prometheus, cannot lead the file elsewhere."""
    name, draft = os.path.basename(path), f".{os.urandom(6).hex()}.partial"
    folder = os.open(os.path.dirname(path), os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.fstat(folder).st_uid != keeper:
            raise EngineError("it was replaced meanwhile")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as output:
            output.write(content)
            os.fchmod(output.fileno(), 0o644)
            os.fchown(output.fileno(), home.uid, home.gid)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        os.close(folder)


def _write(path: str, content: bytes) -> None:
    if not os.access(os.path.dirname(path), os.W_OK):  # the runner, on the file that root made for it
        with open(path, "wb", opener=files.regular) as output:
            output.write(content)
        return
    with files.writing(path, durable=False, note=True) as output:
        os.fchmod(output.fileno(), 0o644)
        output.write(content)
