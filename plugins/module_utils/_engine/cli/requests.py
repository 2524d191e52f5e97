"""Turn a typed command into calls of the engine."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ..config import approval, values
from ..config.commands import COMMANDS
from ..host import discovery
from ..model.errors import EngineError, InputError
from ..model.plain import Json
from ..model.storage import Store
from ..model.units import some
from . import attention, display, listings
from .arguments import VERBS
from .setting import RUNNER, Policy

_DEFAULTS: dict[str, Json] = {
    "run": {"facts": True, "gather_subset": ["storage"]},
    "status": {"gather_subset": ["storage"]},
    "find": {"titles": True, "everywhere": True},
    "undo": {"run": "last"},
    "erase": {"copies": "erase", "id_limit": 10**9},
}

_interrupts: list[int] = []


def interrupt(number: int, _frame: object) -> None:
    """For Ctrl-C. SQLite swallows an exception that is raised in one of its callbacks, so it is remembered too."""
    _interrupts.append(number)
    raise KeyboardInterrupt


def _stop_if_interrupted() -> None:
    if _interrupts:
        raise KeyboardInterrupt


class Caller(NamedTuple):
    home: str
    policy: Policy
    circumstances: Json
    has_progress: bool

    def call(self, command: str, check: bool, chosen: Json, **circumstances: object) -> Json:
        """The policy gives what is not `chosen`."""
        from ..host import driver, launch  # not before the command runs under Hermes's Python

        options = {name: value for name, value in self.policy.options.items() if name in COMMANDS[command].options}
        extra = {**self.policy.circumstances, **self.circumstances, **circumstances}
        with display.progress_bar(self.has_progress) as draw:

            def watch(progress: Json) -> None:
                _stop_if_interrupted()
                draw(progress)

            worker = partial(launch.run_here, watcher=watch)
            result: Json = self.reworded(
                driver.run(command, {**options, **chosen, "homes": [self.home]}, check, extra, worker)
            )
        _stop_if_interrupted()
        return result

    def reworded(self, said: Any) -> Any:
        """The runner's user has the playbooks."""
        return said if RUNNER else display.reworded(said, shlex.join(self.circumstances["program"]))


def answer(caller: Caller, given: Json) -> Json:
    verb, check, typed = given["verb"], given.get("dry_run", False), given["options"]
    chosen = {**_DEFAULTS.get(verb, {}), **typed}
    if verb == "schedule":
        return _schedule(caller, check)
    if verb == "restore" and "ids" in chosen and "src" not in chosen:
        chosen["ids"] = [_whole_id(caller, each, partial(_is_absent, caller, each)) for each in chosen["ids"]]
    if verb == "erase" and "ids" in chosen:
        ids = [_whole_id(caller, each, partial(_require_asking, given, each)) for each in chosen.pop("ids")]
        chosen["match"] = {**chosen.get("match", {}), "ids": ids}
    if (verb == "erase" or "database" in chosen) and not (check or given.get("yes")):
        chosen.update(_agreed(caller, verb, chosen))
    is_usual_status = verb == "status" and not typed.keys() - {"profiles", "python", "now"}
    return caller.call(
        VERBS[verb].command,
        check,
        chosen,
        wants_diff=check and "files" in chosen,
        wants_index=verb == "find" or bool(RUNNER and verb == "run"),  # nobody waits for a scheduled run
        is_in_a_hurry=is_usual_status or (verb == "find" and not given.get("json")),
        sets_schedule=True,
    )


def _schedule(caller: Caller, check: bool) -> Json:
    """What is not typed stays as it is."""
    from ..host import driver, launch
    from ..host.schedule import arrangement
    from ..runtime.upkeep import installed

    present: Json = {}
    with suppress(EngineError):  # a damaged one is about to be replaced
        present = installed.schedule(Store(discovery.locate(caller.home)[0], "default"))
    names = {"kind": "schedule", "time": "schedule_time", "deliver": "deliver"}
    options = {"schedule": "cron", **{names[key]: present[key] for key in names if key in present}}
    result = driver.schedule({**options, **caller.policy.options, "homes": [caller.home]}, check, launch.run_here)
    is_refused = any(str(each["problem"]).startswith(arrangement.NOT_INSTALLED) for each in result["schedules"])
    return {**caller.reworded(result), **({"failed": True} if is_refused else {})}


def _whole_id(caller: Caller, typed: str, may_complete: Callable[[], bool]) -> str:
    typed = values.session_id(typed)
    found = caller.call("show", True, {"ids": [typed]}, wants_text=False)
    names = sorted(
        {name for _store, each in listings.fitting(found, typed) for name in each["ids"] if name.startswith(typed)}
    )
    if not names or typed in names or not may_complete():
        return typed
    if len(listings.fitting(found, typed)) > 1 and len(names) > 1:
        raise InputError(f"several ids start with {typed}: {some(names)}", "Type more of it")
    return str(names[0])


def _is_absent(caller: Caller, name: str) -> bool:
    """Some copy may have a session with just this id."""
    return "absent_ids" in caller.call("restore", True, {"ids": [name]})


def _require_asking(given: Json, name: str) -> bool:
    if given.get("yes") and not given.get("dry_run"):
        raise InputError(f"{name} is only the start of an id", "With --yes, an erase takes whole ids")
    return True


def _agreed(caller: Caller, verb: str, chosen: Json) -> Json:
    """Show a preview and ask. Returns the options that bind an erase to what was shown."""
    is_erase = verb == "erase"
    preview = caller.call(VERBS[verb].command, True, {**chosen, **({"planning": True} if is_erase else {})})
    if not preview["changed"]:
        if preview.get("failed"):
            raise EngineError(preview["msg"].removesuffix("."))
    else:
        display.write("\n".join([*listings.of_changes(preview, True), *attention.concerns(preview)]), sys.stderr)
        sys.stderr.write("Erase this for good? [y/N] " if is_erase else "Replace the database? [y/N] ")
        sys.stderr.flush()
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise EngineError("nothing was changed, since you did not answer yes", "In a script, add --yes")
    if not is_erase:
        return {}
    stores = [{**each, "actions": each["planned"]} for each in preview["stores"] if "planned" in each]
    return {"approved": approval.digest(preview["now"], preview["planned_policy"], stores)}
