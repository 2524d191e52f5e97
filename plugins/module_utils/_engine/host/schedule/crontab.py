"""A home's line in its owner's crontab."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress

from ...config.cron import Cron, Jobs
from ...model.errors import EngineError, Refusal
from ...model.plain import Json
from ...store.system import files
from ..discovery import Home, account_of
from . import starting

_OTHERWISE = "or use schedule: systemd or hermes, or keep if something else runs the playbook"
_HEADING = "#Ansible: "  # as ansible.builtin.cron marks a line, so that either can change the other's
_FIELDS = ("minute", "hour", "day", "month", "weekday")
_NONE_YET = re.compile(rb"(?i)no crontab|no such file|\A\s*\Z")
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
        lines = _lines(user)
        installed = dict(zip(lines, lines[1:]))
        for job, wanted in jobs.items():
            name = f"hermes_ops.sessions {home.key} {job}".rstrip()
            time, line = (
                (wanted[0].portable(), _job(home, wanted[1], owner))
                if wanted and user == (owner or "root")
                else (_NEVER, "")
            )
            if installed.get(_HEADING + name) != (f"{time} {line}" if line else None):
                schedule = dict(zip(_FIELDS, time.fields))
                found.append(
                    {"name": name, "user": user, "state": "present" if line else "absent", "job": line, **schedule}
                )
    return found


def _job(home: Home, command: list[str], owner: str | None) -> str:
    return shlex.join(command if owner else [*starting.as_bare_uid(home), *command]).replace("%", "\\%")


def prove(home: Home, command: list[str]) -> None:
    owner = account_of(home.uid)
    starting.prove(home, ["/bin/sh", "-c", _job(home, command, owner).replace("\\%", "%")], as_owner=bool(owner))


def apply(listed: list[Json]) -> None:
    """Every other line stays as it is."""
    for user in dict.fromkeys(each["user"] for each in listed):
        lines = _lines(user, surely=True)
        for change in (each for each in listed if each["user"] == user):
            heading = _HEADING + change["name"]
            at = lines.index(heading) if heading in lines else len(lines)
            end = at + 1 + ("runner.pyz" in "".join(lines[at + 1 : at + 2]))  # someone may have deleted our line
            lines[at:end] = [heading, " ".join(change[key] for key in (*_FIELDS, "job"))] if change["job"] else []
        starting.ask([*_command(user), "-"], os.fsencode("".join(f"{each}\n" for each in lines)))


def _command(user: str) -> list[str]:
    return ["crontab"] if user == account_of(os.geteuid()) else ["crontab", "-u", user]


def _lines(user: str, surely: bool = False) -> list[str]:
    """The status is 1 where there is none yet, and after most errors. `surely` tells these apart."""
    listed = subprocess.run(
        [*_command(user), "-l"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        env={**os.environ, "LC_ALL": "C"},
    )
    is_absent = listed.returncode == 1 and (not surely or _NONE_YET.search(listed.stderr))
    if listed.returncode and not is_absent:
        raise EngineError(f"the crontab of {user} cannot be read (status {listed.returncode})", "Try `crontab -l`")
    return os.fsdecode(listed.stdout).removesuffix("\n").split("\n") if listed.stdout else []
