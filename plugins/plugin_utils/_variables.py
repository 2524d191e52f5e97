"""The variables of the role and its playbooks. Private to this collection."""

from __future__ import annotations

from ..module_utils._engine.config.commands import COMMANDS
from ..module_utils._engine.config.kinds import FLAG, TEXT, Kind, Option
from ..module_utils._engine.config.options import OPTIONS

PREFIX = "hermes_maintenance_"

# The commands that the role calls, by the name of its tasks file.
ENTRY_POINTS = {
    "main": ("maintain",),
    "restore": ("restore",),
    "repair": ("repair",),
    "rebuild": ("rebuild",),
    "facts": ("facts",),
    "compact": ("compact",),
    "retitle": ("retitle",),
    "dream": ("dream",),
}
PRIVATE = ("propose", "entries", "create_only")  # set by an action plugin or by the role

# Where the role does more by default than a module does.
ROLE_DEFAULTS = {"schedule": "cron", "facts": True, "gather_subset": ["storage"]}

# Variables that are no module's option.
OWN: dict[str, Option] = {
    "hosts": Option(TEXT, "all", "The hosts or group that the playbooks address. Give it with C(-e)."),
    "report_dir": Option(
        TEXT,
        "hermes-report",
        "Where the playbooks write the report on the controller. A relative path starts where Ansible was started.",
    ),
    "fail_on_urgent": Option(FLAG, False, "Fail the playbook when the report has an urgent finding."),
    "remote_install": Option(FLAG, False, "Install the distribution's restic package where a remote is set."),
    "review": Option(
        FLAG,
        True,
        "Let C(compact.yml) apply only a proposals file, by default C(hermes-proposals/proposals.yml). "
        "False applies directly.",
    ),
    "dream": Option(FLAG, False, "Let C(compact.yml) also write the memory index."),
    "serial": Option(
        Kind(lambda value: value, "raw"),
        "100%",
        "Batch size of C(maintain.yml), as a count, a share or a list of them; after a batch with a failure it stops. "
        "Give it with C(-e).",
    ),
}


def variables() -> dict[str, Option]:
    """By name, without the prefix."""
    used = {
        name
        for commands in ENTRY_POINTS.values()
        for command in commands
        for name in COMMANDS[command].options
        if name not in PRIVATE
    }
    return {
        **{
            name: option._replace(default=ROLE_DEFAULTS.get(name, option.default))
            for name, option in OPTIONS.items()
            if name in used
        },
        **{name: option._replace(group="The playbooks") for name, option in OWN.items()},
    }
