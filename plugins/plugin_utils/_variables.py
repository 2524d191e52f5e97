"""The variables of the role and its playbooks. Private to this collection."""

from __future__ import annotations

from ..module_utils._engine.config.commands import COMMANDS, INTERNAL
from ..module_utils._engine.config.kinds import FLAG, TEXT, Kind, Option
from ..module_utils._engine.config.options import OPTIONS

PREFIX = "hermes_maintenance_"

# The command that the role calls, by the name of its tasks file.
ENTRY_POINTS = {
    "main": "maintain",
    "restore": "restore",
    "repair": "repair",
    "rebuild": "rebuild",
    "backup": "backup",
    "verify": "verify",
    "audit": "audit",
    "uninstall": "uninstall",
    "find": "info",
    "export": "export",
    "erase": "erase",
    "facts": "facts",
    "compact": "compact",
    "retitle": "retitle",
    "dream": "dream",
}
# Options that the role sets itself, by command.
FIXED: dict[str, dict[str, object]] = {
    "erase": {"copies": "erase", "id_limit": 10**9}
}  # its record names every session
PRIVATE = ("clusters", "verify", "copies", *INTERNAL)  # that have no variable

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
    "fail_on_urgent": Option(
        FLAG, False, "Fail the playbook when the report has an urgent finding, and stop a rolling run at one."
    ),
    "plan": Option(
        TEXT,
        None,
        "A file on the controller. A preview of C(maintain.yml) or C(erase.yml) writes there what it would do, by id. "
        "A real run does that or less, and refuses a host that the plan lacks or whose policy differs. "
        "The other playbooks refuse it.",
    ),
    "plan_digest": Option(
        Kind(lambda value: value, "raw"),
        None,
        "The plan as a job artifact, which AWX hands to the job that applies it.",
    ),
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
        "Batch size of C(maintain.yml), as a count, a share or a list of them; "
        "it stops after a batch with a failure, or with a store that was skipped for a limit, a hazard or damage. "
        "Give it with C(-e).",
    ),
}

# Each variable is in one of these two. Given without the prefix, the playbooks refuse a name that can only be ours,
# and warn of one that another role or an inventory may well use.
DISTINCT_NAMES = """
    prune_after zombie_after zombie_exclude_sources min_idle max_lock id_limit include_open restore_grace
    slim_min_size compacted_copies tidy_after from_archives redact_personal verify_terms gone_folders
    incremental_vacuum punch_holes allow_shared_mount schedule_spread expect_every fail_on_urgent plan_digest
    release_label verify_every
""".split()  # noqa: SIM905 - a list would take a line for each
COMMON_NAMES = """
    homes profiles overrides python worker_command worker_home now run_id retention match older_than
    include_archived max_size max_delete orphans dest format redact redact_patterns archive archive_dir archive_keep
    backup backup_dir backup_keep backup_count backup_max_size backup_reuse backup_every backup_timeout compress
    backup_index remote at from_host from_home vacuum max_duration temp_dir services service_action schedule
    schedule_time deliver notify_command metrics_dir disk_warning disk_urgent facts similarity harnesses embeddings
    llm proposals gather_subset salvage ids run src missing database titles words hosts report_dir plan
    remote_install review dream serial backup_scope label files recall since until
""".split()  # noqa: SIM905 - a list would take a line for each


def variables() -> dict[str, Option]:
    """By name, without the prefix."""
    used = {name for command in ENTRY_POINTS.values() for name in COMMANDS[command].options if name not in PRIVATE}
    return {
        **{
            name: option._replace(default=ROLE_DEFAULTS.get(name, option.default))
            for name, option in OPTIONS.items()
            if name in used
        },
        **{name: option._replace(group="The playbooks") for name, option in OWN.items()},
    }
