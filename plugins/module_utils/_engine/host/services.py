"""Stop and start the operator's services around a run."""

from __future__ import annotations

import os
import pwd
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import Any

from ..config.services import Service
from ..model.errors import EngineError, InputError

OWN_CGROUP = "/proc/self/cgroup"
_SECONDS = 300


def _command(service: Service, verb: str) -> list[str]:
    if service.stop:
        return ["/bin/sh", "-c", service.stop if verb == "stop" else service.start]
    return ["systemctl", *(["--user"] if service.user else []), *verb.split(), "--", service.name]


def _run(service: Service, verb: str) -> tuple[int, str]:
    import tempfile

    options: dict[str, Any] = {}
    if service.user:
        try:
            account = pwd.getpwnam(service.user)
        except KeyError:
            raise EngineError(f"services: there is no account {service.user}") from None
        options["env"] = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": account.pw_dir,
            "XDG_RUNTIME_DIR": f"/run/user/{account.pw_uid}",
        }
        if account.pw_uid != os.geteuid():
            options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=[])
    # A file, not a pipe: a daemon that the command starts would keep a pipe open.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            status = subprocess.call(
                _command(service, verb),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                start_new_session=True,
                timeout=_SECONDS,
                **options,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return -1, str(error)
        output.seek(0)
        return status, output.read(300).strip()


def _require(service: Service, verb: str) -> None:
    status, said = _run(service, verb)
    if status:
        raise EngineError(
            f"could not {verb} the service {label(service)} (status {status}: {said or 'no message'})",
            "Check services, and the service itself",
        )


def label(service: Service) -> str:
    return service.name or service.start


def refuse_own_unit(services: tuple[Service, ...]) -> None:
    """Refuse to stop a unit that this process runs in: systemd would kill it together with its watchdog."""
    for unit in _own_units():
        _status, said = _run(unit, "show --property=Names,KillMode")
        if re.search(r"^KillMode=(process|none)$", said, re.MULTILINE):  # cron and sshd leave what they started alive
            continue
        aliases = re.search(r"^Names=(.*)", said, re.MULTILINE)
        names = [unit.name, *(aliases[1].split() if aliases else ())]
        for service in services:
            if service.stop:
                words = re.findall(r"[\w@.:-][\w@.:*?-]*", service.stop)
            else:
                words = [service.name] if service.user == unit.user else []
            if any(fnmatchcase(name, word) or name == f"{word}.service" for name in names for word in words):
                raise InputError(
                    f"this run was started inside {unit.name}, so stopping that would kill the run and leave it down",
                    "Start the run from a login shell, from cron or with systemd-run, or set service_action: none",
                )


def _own_units() -> Iterator[Service]:
    """The units that this process runs in. Those below user@UID.service are that account's."""
    try:
        with open(OWN_CGROUP, errors="replace") as source:
            paths = re.findall(r"^\d+:(?:name=systemd)?:(.*)", source.read(), re.MULTILINE)
    except OSError:
        return
    for path in dict.fromkeys(paths):
        user = ""
        for name in (part for part in path.split("/") if part.endswith((".service", ".scope"))):
            yield Service(name.removeprefix("_"), user)  # systemd adds that to a name that the kernel might use
            if manager := re.fullmatch(r"user@(\d+)\.service", name):
                try:
                    user = pwd.getpwuid(int(manager[1])).pw_name
                except KeyError:
                    break


def running(services: tuple[Service, ...]) -> list[Service]:
    """A unit that the operator has stopped stays stopped. Own commands cannot be asked, and count as running."""
    found = []
    for service in services:
        status, said = (0, "") if service.stop else _run(service, "is-active")
        if status == 3 and "LoadState=not-found" in _run(service, "show --property=LoadState")[1]:
            status, said = 4, "there is no such unit"  # as systemd says by itself from release 253
        if status not in (0, 3):
            raise EngineError(f"systemd cannot say whether {service.name} runs ({said})", "Check its name in services")
        if status == 0:
            found.append(service)
    return found


def _start_all(services: list[Service]) -> None:
    failures = []
    for service in reversed(services):
        try:
            _require(service, "start")
        except EngineError as error:
            failures.append(error)
    if failures:
        raise failures[0]


@contextmanager
def stopped(services: list[Service]) -> Iterator[None]:
    """A watchdog outside our session starts the services if this process dies before it can."""
    reader, writer = os.pipe()
    watchdog = os.fork()
    if not watchdog:
        _watch(reader, writer, services)
    os.close(reader)
    try:
        for service in services:
            _require(service, "stop")
        yield
    finally:
        try:
            _start_all(services)
        finally:
            os.write(writer, b"done")
            os.close(writer)
            os.waitpid(watchdog, 0)


def _watch(reader: int, writer: int, services: list[Service]) -> None:
    try:
        os.setsid()
        # systemd sends these to all processes of a unit or a login that it ends. SIG_IGN would pass to the services.
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        os.close(writer)
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)
        if not os.read(reader, 4):
            with suppress(EngineError):
                _start_all(services)
    finally:
        os._exit(0)
