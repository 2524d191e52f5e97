"""A home's timer and service: system units under root, else the connecting account's user units."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress

from ...config.cron import Cron, Jobs
from ...model.errors import EngineError, Refusal
from ...model.plain import Json
from ...store.system import files
from ..discovery import Home, account_of
from . import starting


def require() -> None:
    if not os.path.isdir("/run/systemd/system"):
        raise Refusal(
            "systemd does not run this host",
            "Use schedule: cron or hermes, or keep if something else runs the playbook",
        )


def doubt() -> str | None:
    name = account_of(os.geteuid())
    if os.geteuid() and not os.path.exists(f"/var/lib/systemd/linger/{name}"):
        return (
            f"a user timer fires only while {name} is logged in. Run `loginctl enable-linger {name}`, or use --become."
        )
    return None


def changes(home: Home, jobs: Jobs) -> list[Json]:
    """What has to be written and enabled, or stopped and removed. Empty when all is as it should be."""
    return [
        each
        for job, wanted in jobs.items()
        for each in _changes(home, f"hermes-sessions-{home.key}-{job}".rstrip("-"), wanted)
    ]


def _changes(home: Home, name: str, job: tuple[Cron, list[str]] | None) -> list[Json]:
    folder = os.path.expanduser("~/.config/systemd/user") if os.geteuid() else "/etc/systemd/system"
    wanted = unit_files(home, *job) if job else {"service": None, "timer": None}
    link = f"{folder}/timers.target.wants/{name}.timer"
    if (
        all(files.content(f"{folder}/{name}.{kind}") == (text and text.encode()) for kind, text in wanted.items())
        and os.path.lexists(link) == bool(job)
        and not (job and _is_stopped(f"{name}.timer"))
    ):
        return []
    units = [{"path": f"{folder}/{name}.{kind}", "content": text} for kind, text in wanted.items()]
    unit = {
        "timer": f"{name}.timer",
        "scope": "user" if os.geteuid() else "system",
        "folder": folder,
        "running": os.path.isdir("/run/systemd/system"),
    }
    return [
        {
            **unit,
            "state": "present" if job else "absent",
            "files": units if job else [*units, {"path": link, "content": None}],
        }
    ]


def apply(unit: Json) -> None:
    systemctl = ["systemctl", f"--{unit['scope']}"]
    if unit["state"] == "absent" and unit["running"] and not _is_stopped(unit["timer"]):
        with suppress(EngineError):  # systemd may never have loaded it
            starting.ask([*systemctl, "stop", unit["timer"]])
    for each in unit["files"]:
        if each["content"] is None:
            files.remove(each["path"])
            continue
        with files.writing(each["path"], note=True) as output:
            os.fchmod(output.fileno(), 0o644)
            output.write(each["content"].encode())
    if unit["running"]:
        starting.ask([*systemctl, "daemon-reload"])
    for verb in ("enable", "restart") if unit["state"] == "present" else ():
        starting.ask([*systemctl, verb, unit["timer"]])


def _is_stopped(timer: str) -> bool:
    if not os.path.isdir("/run/systemd/system"):
        return False
    asked = ["systemctl", *["--user"] * bool(os.geteuid()), "is-active", "--quiet", timer]
    return subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 3


def _started(home: Home, command: list[str]) -> tuple[list[str], list[str]]:
    """The settings that say whose the service is, and its command.

    systemd refuses some characters in the program's own path, but none in an argument.
    """
    if os.geteuid() or account_of(home.uid):
        return [] if os.geteuid() else [f"User={home.uid}"], ["/usr/bin/env", *command]
    return [], ["/usr/bin/env", *starting.as_bare_uid(home), *command]


def prove(home: Home, command: list[str]) -> None:
    settings, words = _started(home, command)
    run = ["systemd-run", *["--user"] * bool(os.geteuid()), "--wait", "--pipe", "--quiet", "--collect"]
    starting.prove(
        home,
        [*run, *(f"--property={each}" for each in settings), *(each.replace("$", "$$") for each in words)],
        as_owner=False,
    )


def unit_files(home: Home, time: Cron, command: list[str]) -> dict[str, str | None]:
    """With KillMode=process, what notify_command leaves in the background can still deliver its message."""
    settings, words = _started(home, command)
    identity, start = "".join(f"{each}\n" for each in settings), " ".join(map(_quoted, words))
    heading = f"# Managed by hermes_ops.sessions\n[Unit]\nDescription=Hermes session maintenance ({home.key})\n\n"
    calendars = "".join(f"OnCalendar={each}\n" for each in time.calendars())
    return {
        "service": (
            f"{heading}[Service]\nType=oneshot\n{identity}ExecStart={start}\n"
            "KillMode=process\nIOSchedulingClass=best-effort\nIOSchedulingPriority=7\n"
        ),
        "timer": f"{heading}[Timer]\n{calendars}Persistent=true\n\n[Install]\nWantedBy=timers.target\n",
    }


def _quoted(word: str) -> str:
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\x{byte:02x}" for byte in os.fsencode(word)
    )
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'
