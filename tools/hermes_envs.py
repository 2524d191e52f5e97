"""Real Hermes releases, each in a cached virtual environment, for the tests, the demo and the benchmarks."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASES = {11: "0.13.0", 14: "0.16.0", 22: "0.19.0"}  # by schema version
# Outside the home folder, because tests run these interpreters as other accounts.
CACHE = Path(os.environ.get("HERMES_SESSIONS_CACHE", f"/var/tmp/hermes-sessions-cache-{os.getuid()}"))


def python(schema: int = 22) -> Path:
    folder = CACHE / f"hermes-{RELEASES[schema]}"
    if not (folder / "ready").exists():
        _install(folder, RELEASES[schema])
    return folder / "bin/python"


def _install(folder: Path, release: str) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    if CACHE.stat().st_uid != os.getuid():
        raise SystemExit(f"{CACHE} belongs to another account; set HERMES_SESSIONS_CACHE")
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / "ready").exists():
            return
        uv = str(ROOT / ".venv/bin/uv")
        system_first = {**os.environ, "PATH": f"/usr/bin:{os.environ['PATH']}"}
        system_first.pop("VIRTUAL_ENV", None)
        subprocess.run(
            [uv, "venv", "-q", "--clear", "--no-project", "--python", ">=3.11,<3.14", folder], check=True, env=system_first, cwd=CACHE
        )
        packages = [f"hermes-agent=={release}", "aiohttp==3.14.1"]  # the gateway's API server needs aiohttp
        subprocess.run(
            [uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder / "bin/python", *packages], check=True, cwd=CACHE
        )
        (folder / "ready").touch()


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
    arguments = ["--home", str(home), "--sessions", str(sessions), "--seed", str(seed), *(["--now", str(now)] if now else [])]
    scratch = {**environment(CACHE / "unused"), "HERMES_HOME": str(home)}
    subprocess.run([python(schema), ROOT / "tools/make_store.py", *arguments], env=scratch, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    sys.stdout.writelines(f"{python(schema)}\n" for schema in RELEASES)
