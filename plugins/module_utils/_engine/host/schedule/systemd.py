"""A home's timer and service: system units under root, else the connecting account's user units."""

from __future__ import annotations

import os

from ...config.cron import Cron, Jobs
from ...model.errors import Refusal
from ...model.plain import Json
from ...store.system import files
from ..discovery import Home, account_of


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
    """What the role has to write and enable, or disable and remove. Empty when all is as it should be."""
    return [
        each
        for job, wanted in jobs.items()
        for each in _changes(home, f"hermes-sessions-{home.key}-{job}".rstrip("-"), wanted)
    ]


def _changes(home: Home, name: str, job: tuple[Cron, list[str]] | None) -> list[Json]:
    folder = os.path.expanduser("~/.config/systemd/user") if os.geteuid() else "/etc/systemd/system"
    wanted = unit_files(home, *job) if job else {"service": None, "timer": None}
    link = f"{folder}/timers.target.wants/{name}.timer"
    if all(
        files.content(f"{folder}/{name}.{kind}") == (text and text.encode()) for kind, text in wanted.items()
    ) and os.path.lexists(link) == bool(job):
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


def unit_files(home: Home, time: Cron, command: list[str]) -> dict[str, str | None]:
    identity = (
        ""
        if os.geteuid()
        else f"User={home.uid}\n" + ("" if account_of(home.uid) else f"Group={home.gid or home.uid}\n")
    )
    # systemd refuses some characters in the program's own path, but none in an argument.
    start = " ".join(map(_quoted, ["/usr/bin/env", *command]))
    heading = f"# Managed by hermes_ops.sessions\n[Unit]\nDescription=Hermes session maintenance ({home.key})\n\n"
    calendars = "".join(f"OnCalendar={each}\n" for each in time.calendars())
    return {
        "service": (
            f"{heading}[Service]\nType=oneshot\n{identity}ExecStart={start}\n"
            "IOSchedulingClass=best-effort\nIOSchedulingPriority=7\n"
        ),
        "timer": f"{heading}[Timer]\n{calendars}Persistent=true\n\n[Install]\nWantedBy=timers.target\n",
    }


def _quoted(word: str) -> str:
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\x{byte:02x}" for byte in os.fsencode(word)
    )
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'
