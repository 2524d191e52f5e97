"""A Debian root folder for the tests to boot, and a restic that is newer than conda-forge's. Both are cached."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

from .hermes_envs import CACHE

SUITE = "bookworm"  # its Python runs the cached releases of Hermes and Ansible, and its systemd is older than 253
PACKAGES = (
    "systemd,systemd-sysv,dbus,dbus-user-session,libpam-systemd,python3,cron,sudo,procps,"
    "podman,podman-docker,crun,netavark,restic,busybox-static"
)
ROOT = CACHE / f"{SUITE}-{zlib.crc32(PACKAGES.encode()):08x}"
NEWEST_RESTIC = CACHE / "restic-sid/usr/bin/restic"


def make_root() -> None:
    if ROOT.exists():
        return
    draft = ROOT.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    # In a mount namespace, so that an interrupted debootstrap leaves nothing mounted.
    command = ["unshare", "--mount", "debootstrap", "--variant=minbase", f"--include={PACKAGES}", SUITE, str(draft)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    for package in draft.glob("var/cache/apt/archives/*.deb"):
        package.unlink()
    draft.rename(ROOT)


def unpack_restic() -> None:
    """From Debian's unstable suite, with lists of its own so that this machine's stay as they are."""
    if NEWEST_RESTIC.exists():
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text((ROOT / "etc/apt/sources.list").read_text().replace(SUITE, "sid"))
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": folder / "lists",
            "Dir::Cache": folder,
            "Acquire::Languages": "none",
            "APT::Sandbox::User": "root",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for action in (["update"], ["download", "restic"]):
            subprocess.run([*apt, *action], check=True, cwd=folder)
        subprocess.run(["dpkg", "-x", *folder.glob("restic_*.deb"), NEWEST_RESTIC.parents[2]], check=True)


if __name__ == "__main__":
    make_root()
    unpack_restic()
