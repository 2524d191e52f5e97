"""A call of one of Ansible's modules, from its options as they were typed to its result."""

from __future__ import annotations

from collections.abc import Callable

from ..config import secrets
from ..config.commands import COMMANDS, INTERNAL, REMEMBERED
from ..config.options import OPTIONS
from ..model.errors import InputError
from ..model.plain import Json
from ..store.system.failures import explain
from . import driver, results

Validator = Callable[[Json, Json], tuple[Json, list[str]]]
"""Ansible's. From a specification and options, it gives the converted options and its complaints."""

# Ansible masks a secret wherever it occurs in a result. A short one, such as a 1 among variables, occurs in ids and
# counts.
_SHORTEST_MASKED = 6


def to_mask(options: Json) -> list[str]:
    return [text for text in secrets.texts(options) if len(text) >= _SHORTEST_MASKED]


def answer(request: Json, check: bool, validate: Validator) -> Json:
    """The request has the `command`, its `options`, the `internal` ones, and the `circumstances`."""
    command, circumstances, options = request["command"], request["circumstances"], request["options"]
    try:
        options = _converted(command, options, validate)
        result = driver.run(command, {**options, **request["internal"]}, check, circumstances)
        if circumstances["wants_diff"] and COMMANDS[command].writes:
            result["diff"] = results.diff(result["stores"], result.get("schedules", ()))
    except Exception as error:  # noqa: BLE001 - an operator gets a cause and a remedy, never a traceback
        result = {"failed": True, "msg": str(explain(error)), "stores": [], "warnings": []}
    if command == "facts":
        result["ansible_facts"] = {"hermes_sessions": {"stores": result["stores"]}}
    if request["has_summary"]:  # which says each of these once, and fails the host
        result.update(notes=result["warnings"], warnings=[], has_failed=result.pop("failed", False))
    return {**result, "invocation": {"module_args": secrets.hidden(options)}}


def specification(command: str) -> Json:
    """The engine checks the choices itself, in any letter case."""
    public = {name: OPTIONS[name] for name in COMMANDS[command].options if name not in INTERNAL}
    return {
        name: {"type": each.kind.type, "elements": each.kind.elements, "default": each.default}
        for name, each in public.items()
    }


def _converted(command: str, given: Json, validate: Validator) -> Json:
    """With defaults. Ansible does not see the secrets, nor the options that the engine reads as they were typed."""
    spec = specification(command)
    typed = {
        name: given[name] for name in spec.keys() & given if OPTIONS[name].secret or not OPTIONS[name].kind.converted
    }
    checked, complaints = validate(spec, {name: value for name, value in given.items() if name not in typed})
    if complaints:
        is_unknown = given.keys() - spec.keys() and len(complaints) == 1
        heading = f"Unsupported parameters for ({COMMANDS[command].module}) module: " if is_unknown else ""
        raise InputError(heading + complaints[0].removesuffix("."))
    return {name: value for name, value in {**checked, **typed}.items() if name in given or name not in REMEMBERED}
