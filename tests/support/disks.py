"""A real, small disk."""

import errno
import os
import subprocess
from contextlib import contextmanager

from . import needs


@contextmanager
def small_disk(path, megabytes):
    needs.mount_namespace()
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "none", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


@contextmanager
def formatted(path, kind, megabytes):
    """A real file system in a loop file."""
    needs.mount_namespace()
    needs.need(os.path.exists("/dev/loop-control"), "loop devices")
    path.mkdir()
    image = path.with_suffix(".img")
    with open(image, "wb") as file:
        file.truncate(megabytes * 2**20)
    subprocess.run([needs.program(f"mkfs.{kind}"), "-q", image], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["mount", "-o", "loop", image, path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
        image.unlink()


def free(path):
    status = os.statvfs(path)
    return status.f_bavail * status.f_frsize


def fill(path, leave=0):
    """Take up all but `leave` bytes, with a file named ballast."""
    with open(path / "ballast", "ab", buffering=0) as ballast:
        try:
            ballast.write(bytes(max(0, free(path) - leave)))
        except OSError as error:
            assert error.errno == errno.ENOSPC
