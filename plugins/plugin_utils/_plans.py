"""The plan that a preview writes and a run is bound by (docs/formats.md). Private to this collection."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from typing import Any

from ..module_utils._engine.config import approval, values
from ..module_utils._engine.config.approval import FORMAT, PREVIEW_AGAIN
from ..module_utils._engine.model.errors import InputError
from ..module_utils._engine.model.plain import Json
from ..module_utils._engine.model.units import iso, plausible
from ..module_utils._engine.store.system import files
from ._report.untrusted import items, mapping, text


def path_of(written: Any) -> str:
    return os.path.abspath(os.path.expanduser(values.text(written)))


def of_preview(hosts: Mapping[str, Json]) -> Json:
    """Only hosts that answered, and only their stores that were ok."""
    planned = {
        name: {
            "now": result["now"],
            "policy": result["planned_policy"],
            "stores": [_store(each) for each in map(mapping, items(result.get("stores"))) if "planned" in each],
        }
        for name, result in hosts.items()
        if "planned_policy" in result
    }
    return {"format": FORMAT, "generated": iso(time.time()), "hosts": planned}


def _store(given: Mapping[str, Any]) -> Json:
    actions = {text(action): [*map(str, items(names))] for action, names in mapping(given["planned"]).items()}
    return {"home": given["home"], "profile": given["profile"], "actions": actions}


def write(plan: Json, path: str) -> None:
    with files.writing(path) as output:
        output.write(json.dumps(plan, indent=1).encode() + b"\n")


def digests(plan: Json) -> dict[str, str]:
    return {name: _digest(section) for name, section in plan["hosts"].items()}


def _moment(given: Any) -> float:
    seconds = plausible(given)
    if seconds is None:
        raise ValueError(given)
    return seconds


def _digest(section: Json) -> str:
    return approval.digest(_moment(section["now"]), section["policy"], section["stores"])


def for_host(host: str, path: Any, handed_on: Any) -> str:
    """The digests that a workflow `handed_on` are of the preview that was approved, so they go before a file."""
    try:
        if handed_on is None:
            return _from_file(host, path_of(path))
        return str(_section(mapping(values.unquoted(handed_on)), host, "the plan's digest"))
    except InputError as error:
        return approval.refusal(error)


def _section(hosts: Mapping[str, Any], host: str, name: str) -> Any:
    if host not in hosts:
        raise InputError(f"{name} lacks {host}, which the preview left out or could not look at", PREVIEW_AGAIN)
    return hosts[host]


def _from_file(host: str, path: str) -> str:
    try:
        with open(path, "rb") as source:
            plan = json.load(source)
        if plan["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer release of hermes_ops.sessions", "Upgrade the collection")
        return _digest(_section(plan["hosts"], host, path))
    except OSError as error:
        raise InputError(f"plan: {path} cannot be read ({error.strerror})", "A run with --check writes it") from None
    except json.JSONDecodeError as error:
        raise InputError(f"plan: {path} is not valid JSON at line {error.lineno}", PREVIEW_AGAIN) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"plan: {path} is not a plan", PREVIEW_AGAIN) from None
