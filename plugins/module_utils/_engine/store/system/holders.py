"""The other processes that have a store open."""

from __future__ import annotations

import math
import os
import re
import stat
import time
from contextlib import suppress

from ...model.storage import Holder, Holders
from . import mounts

PROC = "/proc"
_SUFFIXES = ("", "-wal", "-shm")
_HERMES_LIKE = re.compile(r"(?:^|/)hermes(?:-agent|-acp|_cli[\w.]*)?$")
_PYTHON = re.compile(r"(?:^|/)python[\w.]*$")
# These can run as the owner and be closed to it, as init can, and they never open a store.
_LOGIN_HELPERS = ("sshd", "sshd-session", "ssh-agent", "gpg-agent", "(sd-pam)", "systemd", "sudo", "su")
_CAP_DAC_OVERRIDE = 1 << 1
cleared: set[int] = set()  # processes that root has seen to have no store of this account open


def find(path: str) -> Holders:
    """Files are matched by device and inode, since a container sees other paths. Nothing is opened."""
    real = os.path.realpath(path)
    try:
        pids = [int(name) for name in os.listdir(PROC) if name.isdigit()]
    except OSError:
        pids = []
    found = _from_proc(real, pids) if pids else _from_lsof(real)
    return found._replace(known=False, in_a_container=True) if mounts.may_be_in_other_containers(real) else found


def unrelated_to(uid: int) -> list[int]:
    """For root: the processes of Hermes that have no store of that account open. Its worker cannot look into them."""
    found = []
    for pid in (int(name) for name in (os.listdir(PROC) if os.path.isdir(PROC) else ()) if name.isdigit()):
        with suppress(OSError):
            if _is_hermes(_read(pid, "cmdline").split("\0")):
                links = (f"{PROC}/{pid}/fd/{name}" for name in os.listdir(f"{PROC}/{pid}/fd"))
                stores = (each for each in links if os.path.basename(os.readlink(each)).startswith("state.db"))
                found += [pid] if all(os.stat(each).st_uid != uid for each in stores) else []
    return found


def _is_hermes(words: list[str]) -> bool:
    """Only an interpreter's arguments name a program: `sudo -u hermes` and `ssh hermes` are no Hermes."""
    return any(_HERMES_LIKE.search(word) for word in words[: 3 if _PYTHON.search(words[0]) else 1])


def earliest_start(holders: Holders) -> float:
    """When the oldest of them started, in Unix seconds: infinity if there is none, and zero if that cannot be told."""
    try:
        with open(f"{PROC}/uptime") as uptime:
            boot = time.time() - float(uptime.read().split()[0])
        ticks = [int(_read(each.pid, "stat").rpartition(")")[2].split()[19]) for each in holders.processes]
    except (OSError, ValueError, IndexError):
        return 0.0 if holders.held else math.inf
    return min((boot + each / os.sysconf("SC_CLK_TCK") for each in ticks), default=math.inf) if holders.known else 0.0


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _from_proc(path: str, pids: list[int]) -> Holders:
    wanted = {_identity(path + suffix) for suffix in _SUFFIXES} - {None}
    locking = _lock_owners(path)
    found, suspects = [], []
    for pid in sorted(set(pids) - {os.getpid()} | locking):
        try:
            holds, deleted = _inspect(pid, path, wanted)
        except PermissionError:
            holds = deleted = False
            if pid not in locking | cleared and _could_be_holder(pid, path):
                suspects.append(_holder(pid))
        except OSError:
            holds = deleted = False
        if holds or pid in locking:
            found.append(_holder(pid, deleted))
    return Holders(tuple(found), not suspects, tuple(suspects))


def _holder(pid: int, deleted_sidecar: bool = False) -> Holder:
    return Holder(pid, _read(pid, "comm").strip() or "unknown", deleted_sidecar)


def _inspect(pid: int, path: str, wanted: set[tuple[int, int] | None]) -> tuple[bool, bool]:
    """Whether the process has the store open, and whether it has a WAL or SHM file that is no longer the store's.

    /proc can call a file deleted that is still at its path, as on OpenZFS, so device and inode decide.
    """
    held, lost = set(), set()  # folders as the process sees them: it may have other profiles' stores open too
    folder, name = f"{PROC}/{pid}/fd", os.path.basename(path)
    for descriptor in os.listdir(folder):
        with suppress(FileNotFoundError, ProcessLookupError):
            link = os.readlink(f"{folder}/{descriptor}")
            place, target = os.path.split(link)
            if not target.startswith(name):  # a stat of every descriptor could hang on a dead network mount
                continue
            if link == f"{path} (deleted)" or _identity(f"{folder}/{descriptor}") in wanted:
                held.add(place)
            elif target in (f"{name}-wal (deleted)", f"{name}-shm (deleted)"):
                lost.add(place)
    return bool(held), bool(held & lost)


def _lock_owners(path: str) -> set[int]:
    """/proc/locks shows holders of other accounts, whose descriptors we may not list."""
    device, inode = _identity(path) or (0, 0)
    device = device and mounts.device_of(path)
    place = f"{os.major(device):02x}:{os.minor(device):02x}:{inode}"
    with suppress(OSError), open(f"{PROC}/locks") as locks:
        return {int(fields[-4]) for fields in map(str.split, locks) if fields[-3] == place} - {os.getpid()}
    return set()


def _read(pid: int, name: str) -> str:
    with suppress(OSError), open(f"{PROC}/{pid}/{name}", errors="replace") as source:
        return source.read()
    return ""


def _could_be_holder(pid: int, path: str) -> bool:
    """For a process that we may not inspect: it is the owner's, or a Hermes of an account that may write the store."""
    words, status = _read(pid, "cmdline").split("\0"), _read(pid, "status")
    uid = re.search(r"^Uid:\s+\d+\s+(\d+)", status, re.MULTILINE)
    if not (words[0] and uid):  # it has ended, or is the kernel's
        return False
    is_hermes = _is_hermes(words)
    is_owners = int(uid.group(1)) == os.geteuid()
    try:
        store = os.stat(path)
    except OSError:
        return is_hermes and is_owners  # it may still write to a store that was deleted
    if not is_hermes:
        return is_owners and pid != 1 and _read(pid, "comm").strip() not in _LOGIN_HELPERS
    rights = re.search(r"^CapEff:\s+(\w+)", status, re.MULTILINE)
    overrides = not rights or bool(int(rights.group(1), 16) & _CAP_DAC_OVERRIDE)
    shared = bool(store.st_mode & (stat.S_IWGRP | stat.S_IWOTH))  # an ACL that lets anybody write shows here too
    return is_owners or int(uid.group(1)) == store.st_uid or overrides or shared


def _from_lsof(path: str) -> Holders:
    import subprocess

    names = [path + suffix for suffix in _SUFFIXES if os.path.exists(path + suffix)]
    if not names:
        return Holders()
    try:
        answer = subprocess.run(
            ["lsof", "-w", "-F", "pc", "--", *names],
            env={**os.environ, "PATH": f"{os.environ.get('PATH', '')}:/usr/sbin"},
            capture_output=True,
            text=True,
            timeout=20,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return Holders(known=False)
    found = re.findall(r"^p(\d+)\nc(.*)$", answer.stdout, re.MULTILINE)
    processes = tuple(Holder(int(pid), command) for pid, command in found if int(pid) != os.getpid())
    return Holders(processes, known=answer.returncode in (0, 1) and not answer.stderr.strip())
