"""The runner: the engine as a command, with the policy that is installed beside it."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ..commands.schedule.install import CREDENTIALS, FORMAT, POLICY
from ..config import secrets, values
from ..config.commands import COMMANDS, RUNNER_OPTIONS, read_settings
from ..host import discovery, driver, interpreter, launch, metrics, results
from ..model.errors import EngineError, InputError
from ..model.plain import Json
from ..runtime import notification
from ..store.system import files, trust
from ..store.system.failures import explain
from . import attention, display

OK, FAILED, LOCKED, BAD_POLICY = 0, 1, 3, 4  # 2 is argparse's, for bad arguments
_EPILOG = (
    "Exit status: 0 done, 1 failed, skipped or not found, 2 bad arguments, 3 another run has the lock, 4 bad policy."
)
_RESTARTED = "HERMES_SESSIONS_RESTARTED"


def _parser() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    flags.add_argument("--dry-run", action="store_true", help="show what would happen, and change nothing")
    flags.add_argument("--json", action="store_true", help="print the whole result as JSON")
    flags.add_argument("--quiet", action="store_true", help="print only when something needs attention")
    flags.add_argument("--profile", action="append", metavar="GLOB", help="work on these profiles only")
    flags.add_argument("--now", metavar="TIME", help="measure ages from this time")
    parser = argparse.ArgumentParser(
        prog="runner.pyz",
        description="Maintain the session stores of this Hermes home.",
        epilog=_EPILOG,
        parents=[flags],
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    add = partial(commands.add_parser, parents=[flags])
    add("run", help="maintain every profile by the installed policy (the default)")
    add("status", help="show sizes, the last run and what is overdue")
    add("check", help="look at the disk, the WAL and overdue work, and say each new trouble once")
    add("selftest", help="check that a scheduled run could start")
    add("verify", help="prove that the newest backup and snapshot restore")
    add("find", help="find conversations by words, in stores and their copies").add_argument(
        "words", nargs="+", metavar="WORD"
    )
    restore = add("restore", help="bring conversations back")
    restore.add_argument("ids", nargs="*", metavar="ID")
    restore.add_argument("--missing", action="store_true", help="all that a copy holds and that the store has lost")
    restore.add_argument("--at", metavar="TIME", help="from the remote's snapshot of this time")
    add("undo", help="reverse a whole run").add_argument(
        "run", nargs="?", default="last", metavar="RUN", help="its id; by default the last"
    )
    add("backup", help="make a backup of every store that has changed")
    add("repair", help="mend a damaged store").add_argument(
        "--salvage", action="store_true", help="also where rows may be lost"
    )
    return parser


def _read_policy(path: str) -> tuple[Json, Json]:
    """The options, and what else the engine needs to behave as it does under Ansible."""
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist", "Run maintain.yml with a schedule to install it")
    with values.reading(path):
        policy = values.mapping(files.read_document(path, FORMAT), ("options", "subfolder"))
        options = values.mapping(policy.get("options"), ("overrides", *RUNNER_OPTIONS))
        options = secrets.put_back(
            options, files.read_document(os.path.join(os.path.dirname(path), CREDENTIALS), FORMAT)
        )
        read_settings("maintain", options)
    return options, {
        "policy_time": os.path.getmtime(path),
        "subfolder": os.path.basename(str(policy.get("subfolder") or "")),
    }


def _request(given: Mapping[str, Any]) -> tuple[str, Json]:
    requests: dict[str, tuple[str, Json]] = {
        "run": ("maintain", {"facts": True}),
        "status": ("facts", {}),
        "check": ("facts", {}),
        "selftest": ("facts", {}),
        "verify": ("verify", {}),
        "find": ("info", {"words": given.get("words"), "titles": True}),
        "restore": ("restore", {"missing": True} if given.get("missing") else {"ids": given.get("ids")}),
        "backup": ("backup", {}),
        "repair": ("repair", {"salvage": given.get("salvage", False)}),
        "undo": ("restore", {"run": given.get("run")}),
    }
    command, options = requests[given["command"] or "run"]
    return command, {
        **options,
        **{
            option: given[flag]
            for flag, option in (("profile", "profiles"), ("now", "now"), ("at", "at"))
            if flag in given
        },
    }


def _settle(runner: str, home: str, options: Json) -> list[str]:
    """Continue under Hermes's own Python, at low priority. Returns warnings."""
    weak = trust.weak_spot(runner) if os.geteuid() == 0 else None
    if weak:
        raise EngineError(
            f"another account can change {weak}, so root must not run this", "Run it as the home's owner, with sudo -u"
        )
    named = options.get("python") and os.path.expanduser(values.path(options["python"]))
    gone = named and not os.path.exists(named)
    python = interpreter.choose(home, None if gone else named)
    if python != sys.executable and not os.environ.pop(_RESTARTED, None):
        os.execve(python, [python, "-I", runner, *sys.argv[1:]], {**os.environ, _RESTARTED: "1"})
    os.umask(0o077)
    with suppress(OSError):
        os.nice(10)
    remedy = "Correct python, or leave it out to follow Hermes's own, and run maintain.yml again"
    return [f"python: {named} is gone, so this run used {sys.executable}. {remedy}."] if gone else []


def main() -> int:
    parser = _parser()
    given = vars(parser.parse_args())
    if given["command"] == "restore" and bool(given.get("ids")) == bool(given.get("missing")):
        parser.error("restore takes either ids or --missing")
    runner = os.path.abspath(sys.argv[0])
    folder = os.path.dirname(runner)
    home, check = os.path.dirname(folder), given.get("dry_run", False)
    command, chosen = _request(given)
    scheduled = command == "maintain" and not check
    policy: Json = {}
    failure = BAD_POLICY
    try:
        policy, extra = _read_policy(os.path.join(folder, POLICY))
        failure = FAILED
        warnings = _settle(runner, home, policy)
        if given["command"] == "selftest":
            return OK
        if given["command"] == "check" and not check:
            notification.catch_up(home, policy.get("notify_command"), replaces_policy=False)
        options = {name: value for name, value in policy.items() if name in COMMANDS[command].options}
        with display.progress_bar(enabled=sys.stderr.isatty() and not given.get("quiet")) as watcher:
            result = driver.run(
                command, {**options, **chosen, "homes": [home]}, check, extra, partial(launch.run_here, watcher=watcher)
            )
    except Exception as error:  # noqa: BLE001 - cron would mail a traceback
        message = f"Error: {explain(error)}"
        sys.stderr.write(message + "\n")
        if scheduled and not (os.geteuid() == 0 and trust.weak_spot(folder)):
            attention.after_run(folder, message, policy.get("notify_command"))
        return failure
    result["warnings"] += warnings
    text, concerns = display.render(command, result, check), attention.concerns(result)
    if check and command in ("maintain", "restore", "repair", "backup"):
        text = "".join(each["prepared"] for each in results.diff(result["stores"])) + text
    if given["command"] == "check":
        if policy.get("metrics_dir") and not check:
            concerns += filter(
                None, [metrics.refresh(policy["metrics_dir"], discovery.find([home]).homes[0], result["stores"])]
            )
        concerns = attention.not_yet_told(folder, concerns, remember=not check)
        if concerns and not check:
            attention.after_run(folder, "\n".join(concerns), policy.get("notify_command"))
    if scheduled:
        attention.after_run(folder, "\n".join([text, *concerns]), policy.get("notify_command") if concerns else None)
    if given.get("json"):
        display.write(json.dumps(result, indent=1))
    elif concerns or not given.get("quiet"):
        display.write("\n".join([*[notification.heading(home)] * bool(concerns and scheduled), text, *concerns]))
    return _status(result, given["command"])


def _status(result: Json, command: str | None) -> int:
    troubled = [store for store in result["stores"] if store["status"] != "ok"]
    if troubled and all(store.get("locked") for store in troubled):
        return LOCKED
    no_such_run = command == "undo" and not any(store.get("reversed_run") for store in result["stores"])
    not_here = no_such_run or result.get("absent_profiles") or not result["stores"]
    unsent = command == "backup" and any(store.get("remote", {}).get("error") for store in result["stores"])
    return FAILED if unsent or troubled or not_here or result.get("failed") else OK
