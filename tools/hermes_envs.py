"""Real Hermes and Ansible releases, each in a cached virtual environment."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

from . import make_store_33

ROOT = Path(__file__).resolve().parent.parent
RELEASES = {11: "0.13.0", 14: "0.16.0", 22: "0.19.0"}  # by schema version
ANSIBLE_RELEASES = {
    "2.16.20": ">=3.10,<3.13",
    "2.22.0": ">=3.13",
}  # the oldest and newest that we claim, with their Pythons
# Outside the home folder, because tests run these interpreters as other accounts.
CACHE = Path(os.environ.get("HERMES_SESSIONS_CACHE", f"/var/tmp/hermes-sessions-cache-{os.getuid()}"))


def python(schema: int = 22) -> Path:
    packages = [f"hermes-agent=={RELEASES[schema]}", "aiohttp==3.14.1"]  # the gateway's API server needs aiohttp
    return _environment(f"hermes-{RELEASES[schema]}", ">=3.11,<3.14", packages) / "bin/python"


def ansible(release: str) -> Path | None:
    """That release's ansible-playbook, or None if this machine has no Python for it."""
    name, wanted = f"ansible-{release}", ANSIBLE_RELEASES[release]
    if not (CACHE / name / "ready").exists() and _uv("python", "find", "--no-project", wanted, check=False).returncode:
        return None
    return _environment(name, wanted, [f"ansible-core=={release}"]) / "bin/ansible-playbook"


def _uv(*arguments: str | Path, check: bool = True) -> subprocess.CompletedProcess[bytes]:
    """The system's Python comes first, because other accounts can run it."""
    environment = {**os.environ, "PATH": f"/usr/bin:{os.environ['PATH']}"}
    environment.pop("VIRTUAL_ENV", None)
    return subprocess.run(
        [ROOT / ".venv/bin/uv", *arguments],
        check=check,
        env=environment,
        cwd="/",
        stdout=subprocess.PIPE,
        stderr=None if check else subprocess.PIPE,
    )


def _environment(name: str, wanted: str, packages: list[str]) -> Path:
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.getuid():
        raise SystemExit(f"{CACHE} belongs to another account; set HERMES_SESSIONS_CACHE")
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            _uv("venv", "-q", "--clear", "--no-project", "--python", wanted, folder)
            _uv("pip", "install", "-q", "--compile-bytecode", "--python", folder / "bin/python", *packages)
            (folder / "ready").touch()
    return folder


def environment(home: Path) -> dict[str, str]:
    """For running Hermes on a scratch home, with nothing of the caller's own."""
    scratch = home.parent / "account"
    scratch.mkdir(parents=True, exist_ok=True)
    return {
        "PATH": "/usr/bin:/bin",
        "LC_ALL": "C.UTF-8",
        "HOME": str(scratch),
        "HERMES_HOME": str(home),
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
    }


def make_store(home: Path, sessions: int, schema: int = 22, seed: int = 1, now: float | None = None) -> None:
    if schema == make_store_33.SCHEMA:  # no Hermes of that age is on PyPI
        make_store_33.write(home, sessions, seed, now or time.time())
        return
    arguments = [
        "--home",
        str(home),
        "--sessions",
        str(sessions),
        "--seed",
        str(seed),
        *(["--now", str(now)] if now else []),
    ]
    scratch = {**environment(CACHE / "unused"), "HERMES_HOME": str(home)}
    subprocess.run(
        [python(schema), ROOT / "tools/make_store.py", *arguments], env=scratch, check=True, stdout=subprocess.DEVNULL
    )


if __name__ == "__main__":
    sys.stdout.writelines(f"{path}\n" for path in (*map(python, RELEASES), *map(ansible, ANSIBLE_RELEASES)))
