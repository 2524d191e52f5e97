"""The command hermes-sessions. As runner.pyz it is what a schedule starts, with the policy that is beside it."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
from collections.abc import Iterator

from ..config.commands import COMMANDS
from ..host import discovery, metrics
from ..model.plain import Json
from ..runtime.upkeep import notification
from ..store.system import trust
from ..store.system.failures import explain
from . import arguments, attention, display, listings, requests, setting
from .arguments import VERBS
from .setting import RUNNER

OK, FAILED, LOCKED, BAD_POLICY = 0, 1, 3, 4  # 2 is argparse's, for bad arguments
_NAME = "hermes-sessions"


def main() -> int:
    gc.set_threshold(100_000, 50, 1000)  # by default it would go over a large plan again and again
    signal.signal(signal.SIGINT, requests.interrupt)
    try:
        return _Command(arguments.parse(*(("runner.pyz", "run") if RUNNER else (_NAME, "status")))).run()
    except KeyboardInterrupt:
        display.write("Stopped. Nothing is lost, and the next run finishes what was begun.", sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        return 128 + signal.SIGPIPE


class _Command:
    def __init__(self, given: Json) -> None:
        self.given, self.verb, self.check = given, given["verb"], given.get("dry_run", False)
        self.named = setting.named_home(given.get("home"))
        self.folder, self.policy = os.path.join(self.named, "maintenance"), setting.NO_POLICY
        self.program = [sys.executable, RUNNER] if RUNNER else [_NAME, *["--home", self.named] * ("home" in given)]
        self.is_scheduled = bool(RUNNER) and self.verb == "run" and not self.check
        self.is_for_a_log = (
            bool(RUNNER)
            and not sys.stdout.isatty()
            and self.verb in ("run", "restore", "undo", "backup", "repair", "verify")
        )

    def run(self) -> int:
        failure = FAILED
        try:
            home, only = discovery.locate(self.named)
            self.folder = os.path.join(home, "maintenance")
            setting.require_ownership(home)
            failure = BAD_POLICY
            is_wider = only or self.verb == "uninstall"  # than the policy's profiles may be
            typed = {**({"profiles": [*only] or ["*"]} if is_wider else {}), **self.given["options"]}
            self.policy = self._policy().under(typed)
            failure = FAILED
            warnings = setting.settle(home, self.policy)
            if self.verb == "selftest":
                return OK
            if self.verb == "check" and not self.check:
                notification.catch_up(home, self.policy.options.get("notify_command"), replaces_policy=False)
            result = requests.answer(self._caller(), self.given)
            result["warnings"] += warnings
            text = "\n".join(self._lines(result))
        except Exception as error:  # noqa: BLE001 - cron would mail a traceback
            message = f"Error: {self._caller().reworded(str(explain(error)))}"
            display.write(message, sys.stderr)
            if self.is_scheduled and not (os.geteuid() == 0 and trust.weak_spot(self.folder)):
                attention.after_run(self.folder, message, self.policy.options.get("notify_command"))
            return failure
        self._tell(home, result, text)
        return _status(result, self.verb)

    def _policy(self) -> setting.Policy:
        """A bad one must not stand in the way of its removal."""
        try:
            return setting.installed_policy(self.folder)
        except Exception:
            if self.verb == "uninstall" or self.given["options"].get("schedule") == "none":
                return setting.NO_POLICY
            raise

    def _caller(self) -> requests.Caller:
        from ..host import driver

        who = _NAME if not RUNNER else "the runner, at a terminal" if os.isatty(0) else "the runner, unattended"
        circumstances = {
            "program": self.program,
            "started_by": f"{who}, as {driver.account_in_charge()}",
            "wants_text": not (self.is_for_a_log or (self.given.get("json") and self.verb == "run")),
        }
        return requests.Caller(
            self.named, self.policy, circumstances, sys.stderr.isatty() and not self.given.get("quiet")
        )

    def _lines(self, result: Json) -> Iterator[str]:
        command = VERBS[self.verb].command
        if self.is_for_a_log:
            return listings.for_a_log(command, result, self.check)
        if COMMANDS[command].writes:
            return listings.of_changes(result, self.check)
        if self.verb == "show":
            return listings.of_conversation(result, self.given["options"]["ids"])
        return {"facts": listings.of_status, "info": listings.of_finds, "audit": listings.of_log}[command](result)

    def _tell(self, home: str, result: Json, text: str) -> None:
        concerns, notify_command = attention.concerns(result), self.policy.options.get("notify_command")
        if self.verb == "check":
            if self.policy.options.get("metrics_dir") and not self.check:
                failed = metrics.refresh(
                    self.policy.options["metrics_dir"], discovery.find([home]).homes[0], result["stores"]
                )
                concerns += filter(None, [failed])
            concerns = attention.not_yet_told(self.folder, concerns, remember=not self.check)
            if concerns and not self.check:
                attention.after_run(self.folder, "\n".join(concerns), notify_command)
        if self.is_scheduled:
            attention.after_run(self.folder, "\n".join([text, *concerns]), notify_command if concerns else None)
        if self.policy.path and not (RUNNER or self.given.get("quiet")):
            display.write(f"Using the policy in {self.policy.path}.", sys.stderr)
        if self.given.get("json"):
            display.write(json.dumps(result, indent=1))
        elif concerns or not self.given.get("quiet"):
            heading = [notification.heading(home)] if concerns and self.is_scheduled else []
            last = () if self.is_for_a_log else listings.next_step(self.verb, result, self.program, sys.argv[1:])
            display.write("\n".join(filter(None, [*heading, text, *concerns, *last])))


def _status(result: Json, verb: str) -> int:
    stores = result["stores"]
    troubled = [store for store in stores if store["status"] != "ok"]
    if troubled and all(store.get("locked") for store in troubled):
        return LOCKED
    no_such_run = verb == "undo" and not any(store.get("reversed_run") for store in stores)
    not_here = no_such_run or result.get("absent_profiles") or not (stores or result.get("schedules"))
    unsent = verb == "backup" and any(store.get("remote", {}).get("error") for store in stores)
    return FAILED if unsent or troubled or not_here or result.get("failed") else OK
