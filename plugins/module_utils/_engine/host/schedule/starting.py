"""Start a home's runner as its scheduler would."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import partial

from ...model.errors import EngineError, Refusal
from ...store.system import trust
from ..discovery import Home, account_of

_DROP_ROOT = (
    "import os,sys;u,g=map(int,sys.argv[1:3]);os.setgroups([]);os.setgid(g);os.setuid(u);"
    "os.execvp(sys.argv[3],sys.argv[3:])"
)
_SECONDS = 120


def as_bare_uid(home: Home) -> list[str]:
    """Words that start a command as an owner with no account, which neither cron nor systemd can do."""
    setpriv, group = shutil.which("setpriv"), home.gid or home.uid
    if setpriv and os.path.basename(os.path.realpath(setpriv)) != "busybox":  # that one has no --reuid
        return [setpriv, f"--reuid={home.uid}", f"--regid={group}", "--clear-groups", "--no-new-privs", "env", "HOME=/"]
    for python in ("/usr/bin/python3", os.path.realpath(sys.executable)):
        if os.path.exists(python) and not trust.weak_spot(python):
            return [python, "-I", "-S", "-c", _DROP_ROOT, str(home.uid), str(group), "env", "HOME=/"]
    raise Refusal(f"uid {home.uid} has no account, and nothing here can start a command as it", "Install util-linux")


def prove(home: Home, words: Sequence[str], as_owner: bool) -> None:
    """Raises with the cause if the command fails in a scheduler's bare environment."""
    account = account_of(home.uid)
    folder = os.path.expanduser(f"~{account}") if account else "/"
    environment = {"PATH": "/usr/bin:/bin", "HOME": folder, "LOGNAME": account or "", "SHELL": "/bin/sh"}
    environment.update((name, os.environ[name]) for name in ("XDG_RUNTIME_DIR",) if name in os.environ)
    try:
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            cwd="/",
            timeout=_SECONDS,
            start_new_session=True,
            preexec_fn=partial(trust.become, home.uid, home.gid)
            if as_owner and home.uid and not os.geteuid()
            else None,
            check=False,
        )
        said = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()[-1:]
        cause = (
            f"status {done.returncode}: {''.join(said)[:300].removesuffix('.') or 'no message'}"
            if done.returncode
            else None
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    if cause:
        raise EngineError(f"a trial start of the runner failed ({cause})", "Put that right, or choose another schedule")


def ask(words: Sequence[str], given: bytes = b"") -> None:
    """Run a scheduler's own command. Raises with what it said if it fails."""
    done = subprocess.run(words, input=given, capture_output=True, check=False)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:300].removesuffix(".")
        raise EngineError(f"`{' '.join(words)}` failed ({said})", "Put that right, or choose another schedule")
