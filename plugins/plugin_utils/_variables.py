"""The variables of the role and its playbooks. Private to this collection."""

from __future__ import annotations

from ..module_utils._engine.config.commands import COMMANDS
from ..module_utils._engine.config.options import OPTIONS, TEXT, Kind, Option

PREFIX = "hermes_maintenance_"

# The commands that the role calls, by the name of its tasks file.
ENTRY_POINTS = {"main": ("maintain",), "restore": ("restore",)}

# Variables that are no module's option.
OWN: dict[str, Option] = {
    "hosts": Option(TEXT, "all", "The hosts or group that the playbooks address. Give it with C(-e)."),
    "serial": Option(
        Kind(lambda value: value), "100%", "Batch size of C(maintain.yml); after a batch with a failure it stops. Give it with C(-e)."
    ),
}


def variables() -> dict[str, Option]:
    """By name, without the prefix."""
    used = {name for commands in ENTRY_POINTS.values() for command in commands for name in COMMANDS[command].options}
    return {**{name: option for name, option in OPTIONS.items() if name in used}, **OWN}
