"""A report from the hosts' results, and from what the report before it knew."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._engine.config import kinds, values
from ...module_utils._engine.model.enums import Status
from ...module_utils._engine.model.errors import InputError
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import iso, plausible
from .._invocation import Invocation
from . import findings
from .model import FORMAT, Host, Report, read_host, read_store
from .untrusted import mapping, number, text, texts

_GONE = (
    "This home was in an earlier report and now has no store. Mount its disk, or bring it back with rebuild.yml. "
    "If it was retired, the command gives it up"
)


def build(
    results: Mapping[str, Json], mode: str, previous: object = None, invocation: Invocation | None = None
) -> Report:
    """`results` holds each host's module result, with its `problem`, `homes` and `profiles`."""
    earlier = mapping(previous)
    known = dict(mapping(earlier.get("known_homes"))) if earlier.get("format") == FORMAT else {}
    invocation = invocation or Invocation()
    hosts = [read_host(name, result) for name, result in results.items()]
    beside_the_fleet = bool(invocation.limit) and len(hosts) == 1 and len(mapping(earlier.get("hosts"))) > 1
    for host, result in zip(hosts, results.values()):
        if host.answered:
            before = mapping(known.get(host.name))
            now_known = _add_vanished(host, result, before)
            # A finding's command may ask for one home only. The fleet's next report must still miss the others.
            if not (beside_the_fleet and before and before.get("asked") != now_known["asked"]):
                known[host.name] = now_known
    moments = [now for result in results.values() if (now := plausible(number(result.get("now"))))]
    runs = [run for result in results.values() if (run := text(result.get("run")))]
    return Report(
        mode,
        iso(time.time()),
        min(moments, default=None),
        min(runs, default=None),
        hosts,
        findings.of_fleet(hosts, invocation),
        known,
        beside_the_fleet,
    )


def _given_up(gone_folders: Any) -> set[str]:
    with suppress(InputError):  # the host has complained of it
        return set(kinds.PATHS.read(values.unquoted(gone_folders or [])))
    return set()


def _add_vanished(host: Host, result: Json, before: Mapping[str, Any]) -> Json:
    """A home takes its own history with it when it goes, so only the controller can miss it.

    Returns what to remember.
    """
    asked = json.dumps([result.get("homes") or [], result.get("profiles") or ["*"]], default=str)
    # When other homes are asked for, one may be absent just because nobody asked for it.
    known = set(texts(before.get("homes"))) if before.get("asked") == asked else set()
    known -= _given_up(result.get("gone_folders"))
    for home in sorted(known - {store["home"] for store in host.stores}):
        host.stores.append(
            read_store(
                host.name, {"home": home, "path": home, "status": Status.SKIPPED, "reason": _GONE, "vanished": True}
            )
        )
    # The entry of a home that could not be opened has the path as it was written, which may not be its real one.
    return {
        "asked": asked,
        "homes": sorted(known | {store["home"] for store in host.stores if store["bytes"] is not None}),
    }
