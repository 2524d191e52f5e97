"""A home's line in its owner's crontab."""

from __future__ import annotations

import glob
import os
import shlex
import shutil
import subprocess
from contextlib import suppress

from ...config.cron import Cron, Jobs
from ...model.errors import Refusal
from ...model.plain import Json
from ...store.system import files
from ..discovery import Home, account_of
from . import starting

_OTHERWISE = "or use schedule: systemd or hermes, or keep if something else runs the playbook"
_NEVER = Cron(("*",) * 5)  # for a line that is to go


def require(home: Home) -> None:
    if not shutil.which("crontab"):
        raise Refusal("this host has no crontab command", f"Install cron, {_OTHERWISE}")
    if not account_of(home.uid) and os.geteuid():
        raise Refusal(f"uid {home.uid} has no account, and so no crontab", f"Use --become, {_OTHERWISE}")
    if set(home.path) & set("\\\n\r"):
        raise Refusal("a crontab cannot hold a path with a backslash or a line break", "Use schedule: hermes")


def doubt() -> str | None:
    """A line that no daemon reads is the failure that goes unnoticed."""
    names = set()
    for path in glob.glob("/proc/[0-9]*/comm"):
        with suppress(OSError), files.reading(path) as source:
            names.add(source.read().strip())
    sees_all = os.path.exists("/proc/1/comm")
    return (
        "no cron daemon is running, so the schedule will not fire. Start cron."
        if sees_all and not names & {b"cron", b"crond", b"fcron"}
        else None
    )


def changes(home: Home, jobs: Jobs) -> list[Json]:
    """Arguments for ansible.builtin.cron."""
    if not shutil.which("crontab"):
        return []
    owner, found = account_of(home.uid), []
    # An owner with no account gets a line in root's crontab, which drops root before it runs anything of the owner's.
    for user in dict.fromkeys([*["root"] * (os.geteuid() == 0), owner or "root"]):
        installed = _installed(user)
        for job, wanted in jobs.items():
            name = f"hermes_ops.sessions {home.key} {job}".rstrip()
            time, line = (
                (wanted[0].portable(), _job(home, wanted[1], owner))
                if wanted and user == (owner or "root")
                else (_NEVER, "")
            )
            if installed.get(f"#Ansible: {name}") != (f"{time} {line}" if line else None):
                schedule = dict(zip(("minute", "hour", "day", "month", "weekday"), time.fields))
                found.append(
                    {"name": name, "user": user, "state": "present" if line else "absent", "job": line, **schedule}
                )
    return found


def _job(home: Home, command: list[str], owner: str | None) -> str:
    return shlex.join(command if owner else [*starting.as_bare_uid(home), *command]).replace("%", "\\%")


def prove(home: Home, command: list[str]) -> None:
    owner = account_of(home.uid)
    starting.prove(home, ["/bin/sh", "-c", _job(home, command, owner).replace("\\%", "%")], as_owner=bool(owner))


def _installed(user: str) -> dict[str, str]:
    """Each line, by the one before it."""
    own = user == account_of(os.geteuid())
    listed = subprocess.run(
        ["crontab", *([] if own else ["-u", user]), "-l"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    lines = os.fsdecode(listed.stdout).split("\n")
    return dict(zip(lines, lines[1:]))
