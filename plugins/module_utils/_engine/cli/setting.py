"""Where the command works: the home, its installed policy, and the Python to run under."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from ..config import secrets, values
from ..config.commands import RUNNER_OPTIONS, read_settings
from ..host import discovery, interpreter
from ..model.errors import EngineError, InputError
from ..model.plain import Json
from ..store.notes.runner_files import CREDENTIALS, FORMAT, POLICY
from ..store.system import files, trust

_RESTARTED = "HERMES_SESSIONS_RESTARTED"
_PACKAGE = str(__package__).rpartition(".")[0]
_ROOT = os.path.abspath(__file__).rsplit(os.sep, _PACKAGE.count(".") + 3)[0]  # what the engine is imported from
RUNNER = _ROOT if os.path.isfile(_ROOT) else None
"""The path of runner.pyz, if that is what was started."""


class Policy(NamedTuple):
    path: str | None
    options: Json
    circumstances: Json  # what else the engine needs to behave as it does under Ansible

    def under(self, typed: Json) -> Policy:
        """What was typed goes before the policy, its overrides included."""
        options = {**self.options, **typed}
        if "overrides" in self.options and "overrides" not in typed:
            options["overrides"] = [
                {name: value for name, value in each.items() if name == "profiles" or name not in typed}
                for each in values.many(dict)(self.options["overrides"])
            ]
        is_renewed = self.path and "retention" in typed  # and so can release a hold of any age
        return Policy(
            self.path, options, {**self.circumstances, **({"policy_time": time.time()} if is_renewed else {})}
        )


NO_POLICY = Policy(None, {}, {})


def named_home(typed: str | None) -> str:
    """It may be one profile's folder, as it may for Hermes."""
    usual = os.path.dirname(os.path.dirname(RUNNER)) if RUNNER else os.environ.get("HERMES_HOME", "").strip()
    return os.path.abspath(os.path.expanduser(typed or usual or "~/.hermes"))


def require_ownership(home: str) -> None:
    """The command works in its own process, so it must be the owner's."""
    uid = trust.owner_of(files.existing_ancestor(home))[0]
    if not RUNNER and uid and uid != os.geteuid():
        owner = discovery.account_of(uid) or f"'#{uid}'"
        raise EngineError(f"{home} is another account's", f"Run this as its owner, with sudo -u {owner}")


def installed_policy(folder: str) -> Policy:
    path = os.path.join(folder, POLICY)
    if not os.path.exists(path):
        if RUNNER:
            raise InputError(
                f"{path} does not exist", "Install it with `hermes-sessions schedule`, or with maintain.yml"
            )
        return NO_POLICY
    with values.reading(path):
        policy = values.mapping(files.read_document(path, FORMAT), ("options", "subfolder"))
        options = values.mapping(policy.get("options"), ("overrides", *RUNNER_OPTIONS))
        options = secrets.put_back(options, files.read_document(os.path.join(folder, CREDENTIALS), FORMAT))
        read_settings("maintain", options)
    subfolder = os.path.basename(str(policy.get("subfolder") or ""))
    return Policy(path, options, {"policy_time": os.path.getmtime(path), "subfolder": subfolder})


def settle(home: str, policy: Policy) -> list[str]:
    """Continue under Hermes's own Python. Returns warnings."""
    weak = os.geteuid() == 0 and (path := RUNNER or policy.path) and trust.weak_spot(path)
    if weak:
        raise EngineError(
            f"another account can change {weak}, so root must not run this", "Run it as the home's owner, with sudo -u"
        )
    named = policy.options.get("python") and os.path.expanduser(values.path(policy.options["python"]))
    gone = named and not os.path.exists(named)
    python = interpreter.choose(home, None if gone else named)
    if not os.environ.pop(_RESTARTED, None) and python != sys.executable:
        start = f"import sys; sys.path.append({_ROOT!r}); from {_PACKAGE}.cli.main import main; sys.exit(main())"
        words = [python, "-I", *([RUNNER] if RUNNER else ["-S", "-c", start]), *sys.argv[1:]]
        os.execve(python, words, {**os.environ, _RESTARTED: "1"})
    os.umask(0o077)
    with suppress(OSError):
        os.nice(10 if RUNNER else 0)
    remedy = "Correct python, or leave it out to follow Hermes's own, and set the schedule again"
    return [f"python: {named} is gone, so this run used {sys.executable}. {remedy}."] if gone else []
