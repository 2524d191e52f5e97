"""Which file system a path is on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

TABLE = "/proc/self/mountinfo"
COPY_ON_WRITE = (
    "btrfs",
    "zfs",
    "bcachefs",
    "apfs",
)  # these keep what a snapshot or another part of the file still uses
_FIRST_PID_NAMESPACE = "pid:[4026531836]"
_CONTAINER_SIGNS = ("/.dockerenv", "/run/.containerenv")
_devices: dict[int, int] = {}


class Mount(NamedTuple):
    point: str  # with a slash at the end
    kind: str
    device: int | None = None  # of the whole file system
    root: str = "/"  # the folder of it that is mounted


def point(field: str) -> str:
    """From the way that mount tables write it."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), field).rstrip("/") + "/"


def listed() -> Iterator[Mount]:
    if not os.path.exists(TABLE):
        yield from _from_the_command()
        return
    with open(TABLE, errors="surrogateescape") as table:
        for line in table:
            mount, _dash, source = (each.split() for each in line.partition(" - "))
            yield Mount(point(mount[4]), source[0], os.makedev(*map(int, mount[2].split(":"))), mount[3])


def _from_the_command() -> Iterator[Mount]:
    """Without /proc, as on macOS, whose lines read `SOURCE on POINT (KIND, OPTIONS)`."""
    import subprocess

    with suppress(OSError, subprocess.TimeoutExpired):
        path = {"PATH": f"{os.environ.get('PATH', '')}:/sbin:/bin"}
        said = subprocess.run(["mount"], env=path, capture_output=True, timeout=20, check=False).stdout
        for place, kind in re.findall(r"(?m)^.* on (/.*?) (?:\(|type )([\w.]+)", os.fsdecode(said)):
            yield Mount(point(place), kind)


def of(path: str) -> Mount | None:
    real = os.path.realpath(path) + "/"
    above = [each for each in listed() if real.startswith(each.point)]
    return max(reversed(above), key=lambda each: len(each.point), default=None)


def device_of(path: str) -> int:
    """The same for all that share their free space. Btrfs gives each subvolume a device of its own."""
    own = os.stat(path).st_dev
    if own not in _devices:
        mount = of(path) if os.major(own) == 0 else None
        _devices[own] = mount.device if mount and mount.device and mount.kind == "btrfs" else own
    return _devices[own]


def may_be_in_other_containers(path: str) -> bool:
    """Whether we are in a container, and the path is on a volume that others may have too."""
    try:
        if os.readlink("/proc/self/ns/pid") == _FIRST_PID_NAMESPACE:
            return False
    except OSError:
        return False
    mount = of(path)
    is_container = "container" in os.environ or any(map(os.path.exists, _CONTAINER_SIGNS))
    return mount is not None and mount.point != "/" and (mount.root != "/" or (is_container and mount.kind != "tmpfs"))
