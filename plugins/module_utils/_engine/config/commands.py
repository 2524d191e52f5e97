"""Which options each command takes, and how raw options become the settings of one store."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..model.errors import InputError
from ..model.plain import Json
from . import policy, secrets, values
from .needs import Need
from .options import OPTIONS, Settings


class Command(NamedTuple):
    module: str
    options: tuple[str, ...]
    writes: bool = True
    needs_one_of: tuple[str, ...] = ()
    needs: Need = Need.NOTHING
    fixed: tuple[tuple[str, Any], ...] = ()  # settings that it always runs with, and that a user cannot give


def _command(
    module: str, *groups: str, writes: bool = True, needs_one_of: str = "", needs: Need = Need.NOTHING, **fixed: Any
) -> Command:
    names = {name for group in (_EVERY, *groups) for name in group.split()}
    options, without = tuple(sorted(names, key=list(OPTIONS).index)), {"backup": False, "vacuum": "never"}
    fixed = {**{name: value for name, value in without.items() if writes and name not in names}, **fixed}
    return Command(module, options, writes, tuple(needs_one_of.split()), needs, tuple(fixed.items()))


_EVERY = "homes profiles overrides python worker_command worker_home now retention id_limit"
_GUARDS = "min_idle include_archived restore_grace"
_WRITING = "run_id max_lock max_duration temp_dir allow_shared_mount gone_folders"
_ROTATION = "backup_dir backup_keep backup_count backup_max_size backup_reuse backup_timeout compress backup_index"
_BACKUP = f"backup {_ROTATION}"
_ARCHIVES = "archive_dir archive_keep"
_ZOMBIES = "zombie_after zombie_exclude_sources"
_REDACTION = "redact_patterns redact_personal"
_EXPORT = f"dest format redact {_REDACTION}"
_POLICY = f"prune_after max_size slim_min_size orphans archive archive_keep {_ZOMBIES} {_GUARDS}"
_COMPACTOR = f"match llm proposals propose entries {_REDACTION}"
_VACUUM = "vacuum incremental_vacuum punch_holes"

COMMANDS = {
    "facts": _command(
        "hermes_sessions_facts",
        "gather_subset expect_every backup_every disk_warning disk_urgent archive_dir temp_dir max_lock max_duration",
        "allow_shared_mount",
        "compacted_copies tidy_after",  # these and the rest, for what each age would free
        _POLICY,
        _BACKUP,
        _VACUUM,
        writes=False,
        needs=Need.ROLL_CALL,
    ),
    "maintain": _command(
        "hermes_maintain",
        "compacted_copies tidy_after backup_every remote backup_scope verify_every recall",
        "max_delete verify_terms services service_action facts gather_subset expect_every",
        "schedule schedule_time schedule_spread deliver notify_command metrics_dir disk_warning disk_urgent",
        "planning approved",
        _POLICY,
        _EXPORT,
        _WRITING,
        _BACKUP,
        _ARCHIVES,
        _VACUUM,
        needs=Need.UPKEEP | Need.ROLL_CALL | Need.SENDING,
    ),
    "close": _command("hermes_close", "archive", _ZOMBIES, _GUARDS, _WRITING, _ARCHIVES),
    "prune": _command(
        "hermes_prune",
        "match older_than max_delete archive verify_terms",
        _GUARDS,
        _WRITING,
        _BACKUP,
        _ARCHIVES,
        needs_one_of="match older_than",
    ),
    "archive": _command(
        "hermes_archive",
        "match older_than max_delete action",
        _GUARDS,
        _WRITING,
        _BACKUP,
        _ARCHIVES,
        needs_one_of="match older_than",
    ),
    "vacuum": _command("hermes_vacuum", _WRITING, _BACKUP, _VACUUM, needs=Need.SMALL_GAINS),
    "tidy": _command("hermes_tidy", "older_than run_id max_lock temp_dir archive_dir", needs_one_of="older_than"),
    "backup": _command(
        "hermes_backup",
        "run_id max_lock gone_folders temp_dir remote create_only backup_scope label release_label",
        _ROTATION,
        needs=Need.SENDING,
    ),
    "restore": _command(
        "hermes_restore",
        "ids match missing run src database archive_dir archive_keep backup_dir remote at may_lack files label",
        _WRITING,
        needs_one_of="ids match missing run src database files",
        needs=Need.EVERY_STORE | Need.UNDOING,
    ),
    "verify": _command(
        "hermes_verify",
        "remote backup_dir backup_timeout archive_dir run_id max_lock temp_dir gone_folders",
        needs=Need.EVERY_STORE,
    ),
    "rebuild": _command(
        "hermes_rebuild",
        "from_host from_home at remote backup_dir archive_dir run_id temp_dir allow_shared_mount",
        needs=Need.EVERY_STORE | Need.NO_STORE | Need.ANY_STORE | Need.NO_ROWS,
    ),
    "repair": _command(
        "hermes_repair",
        "salvage services service_action backup_dir archive_dir run_id max_lock temp_dir allow_shared_mount "
        "gone_folders remote",
        needs=Need.EVERY_STORE | Need.NO_ROWS,
    ),
    "compact": _command(
        "hermes_compact",
        "similarity embeddings digests neighbours harnesses prune_after",
        _COMPACTOR,
        _GUARDS,
        _WRITING,
        _BACKUP,
        _ARCHIVES,
        _VACUUM,
    ),
    "retitle": _command("hermes_retitle", _COMPACTOR, _GUARDS, _WRITING, _BACKUP, _ARCHIVES),
    "dream": _command("hermes_dream", "harnesses run_id", _COMPACTOR),
    "export": _command("hermes_export", "match older_than from_archives run_id", _EXPORT),
    "erase": _command(
        "hermes_erase",
        "match include_open copies services service_action archive_dir backup_dir backup_keep incremental_vacuum",
        "remote planning approved",
        _GUARDS,
        _WRITING,
        needs_one_of="match",
        needs=Need.EVERY_STORE | Need.SCRUBBING | Need.SENDING,
        archive=False,
        vacuum="auto",
        punch_holes=False,
    ),
    "info": _command(
        "hermes_sessions_info",
        "match words titles clusters similarity harnesses verify archive_dir backup_dir temp_dir max_lock remote",
        "everywhere",
        _POLICY,
        _REDACTION,
        writes=False,
    ),
    "audit": _command("hermes_audit", "since until", writes=False),
    "uninstall": _command(
        "hermes_uninstall",
        "run_id backup_dir archive_dir dest",
        needs=Need.NO_ROWS | Need.ANY_STORE | Need.LEAVING,
        schedule="none",
    ),
    # For the console command alone:
    "recall": _command("", "recall run_id archive_dir", needs=Need.NO_ROWS),
    "show": _command(
        "", "ids archive_dir backup_dir temp_dir remote at", writes=False, needs=Need.NO_ROWS | Need.ANY_STORE
    ),
}
MODULES = {name: each for name, each in COMMANDS.items() if each.module}

# Our own plugins and the role set these. They are no options of a public module.
INTERNAL = (
    "create_only",
    "planning",
    "approved",
    "propose",
    "digests",
    "neighbours",
    "entries",
    "may_lack",
    "everywhere",
)
# A run that is not given these uses the values that the store was last given.
REMEMBERED = ("backup_keep", "backup_count", "backup_max_size")
# These hold for a whole host, so an override cannot change them.
_HOST_WIDE = frozenset(
    {
        "overrides",
        "now",
        "run_id",
        "services",
        "service_action",
        "llm",
        "embeddings",
        "digests",
        "neighbours",
        "proposals",
        "propose",
        "entries",
        "create_only",
        "planning",
        "approved",
        "may_lack",
        "everywhere",
        "from_host",
        "from_home",
        "at",
    }
)
_PER_HOME = frozenset(
    {
        "python",
        "worker_command",
        "worker_home",
        "schedule",
        "schedule_time",
        "schedule_spread",
        "deliver",
        "notify_command",
        "metrics_dir",
    }
)
# What an installed policy holds. The rest says how Ansible reaches a home, or needs root.
RUNNER_OPTIONS = tuple(
    name
    for name in COMMANDS["maintain"].options
    if name not in {*_HOST_WIDE, "homes", "facts", "gather_subset", "expect_every", "deliver", "gone_folders", "recall"}
    and not name.startswith(("schedule", "worker_"))
)


def read_settings(command: str, raw: Mapping[str, Any]) -> Settings:
    """Check a command's options, overrides included. The result has no override applied."""
    spec = COMMANDS[command]
    read = read_options(values.mapping(raw, spec.options))
    read["overrides"] = tuple(
        _read_override(entry, position) for position, entry in enumerate(read.get("overrides", ()), 1)
    )
    given = frozenset(name for name, value in read.items() if value != () and (value or name != "missing"))
    if spec.needs_one_of and not given & set(spec.needs_one_of):
        has_playbook = command in ("restore", "erase")
        prefixed = f" (for {command}.yml, with the prefix hermes_maintenance_)" if has_playbook else ""
        raise InputError(
            f"{spec.module} was given nothing to select by", f"Set {' or '.join(spec.needs_one_of)}{prefixed}"
        )
    settings = Settings(given=given, **read, **dict(spec.fixed))
    if settings.database and given & {"ids", "match", "run", "src"}:
        raise InputError("database replaces everything, so it cannot be combined with ids, match, run or src")
    if settings.files and given & {"ids", "match", "run", "src", "missing", "database"}:
        raise InputError(
            "files cannot be combined with ids, match, run, src, missing or database",
            "Restore them one after the other",
        )
    if command == "restore" and settings.label and (settings.at or not settings.files):
        raise InputError(
            "label chooses the snapshot for files, in place of at", "To restore a database, give the label in database"
        )
    if settings.missing and (settings.ids or settings.run or settings.database):
        raise InputError("missing cannot be combined with ids, run or database", "Narrow it with match or src")
    if settings.ids and settings.match:
        raise InputError("ids and match cannot be combined", "Put the ids inside match")
    if settings.run and (settings.ids or settings.match):
        raise InputError("run reverses a whole run, so it cannot be combined with ids or match")
    if settings.at and (settings.run or settings.src or settings.database not in (None, "last")):
        raise InputError("at chooses a snapshot, so it cannot be combined with run, src or a path or label in database")
    if not settings.profiles:
        raise InputError("profiles: the list is empty", "Leave it out for all profiles")
    if settings.min_idle is None:
        raise InputError("min_idle: never would protect everything for ever", "Write 0 to turn this protection off")
    if settings.service_action != "none" and not settings.services:
        raise InputError(f"service_action is {settings.service_action}, but services names nothing")
    return settings


def read_options(raw: Mapping[str, Any]) -> Json:
    read = {}
    for name, value in raw.items():
        with values.reading(name), secrets.unspoken(name, value):
            if value is not None:
                read[name] = OPTIONS[name].kind.read(value if OPTIONS[name].kind.converted else values.unquoted(value))
            elif OPTIONS[name].default not in (None, []):
                raise InputError("the value is missing", "Give one, or leave the option out for its default")
    return read


def _read_override(entry: Any, position: int) -> Json:
    """An override may name any option, so that one list serves every module. Its values stay raw."""
    with values.reading(f"overrides: entry {position}"):
        if not isinstance(entry, Mapping):  # not quoted, since it may hold a secret
            raise InputError("it is not a dictionary")
        given = values.mapping(entry, OPTIONS)
        read = read_options(given)
        if not read.get("homes") and not read.get("profiles"):
            raise InputError("it names no homes and no profiles")
        for name in given:
            if given[name] is None:
                raise InputError(f"{name}: the value is missing")
            if name in _HOST_WIDE or (name in _PER_HOME and "profiles" in given):
                raise InputError(
                    f"{name} cannot differ between {'profiles' if name in _PER_HOME else 'the stores of a host'}"
                )
        return {**given, "homes": read.get("homes", ()), "profiles": read.get("profiles", ())}


def options_for(command: str, raw: Mapping[str, Any], overrides: list[Json], profile: str | None) -> Json:
    """The raw options in force for a profile, or with None for its home. `overrides` are those of that home."""
    merged = {name: value for name, value in raw.items() if name != "overrides"}
    for entry in overrides:
        if not entry["profiles"] or (profile is not None and names_profile(entry["profiles"], profile)):
            merged.update(
                (name, entry[name])
                for name in COMMANDS[command].options
                if name in entry and name not in ("homes", "profiles")
            )
    if "retention" in merged and merged["retention"] is not raw.get("retention"):
        merged["retention"] = _with_marks(merged["retention"], raw.get("retention") or [])
    return merged


def _with_marks(overriding: Any, base: Any) -> list[Any]:
    """An override replaces the classes, but a hold or sensitive mark only with a class of the same name."""
    ours, theirs = (list(values.many(lambda each: each)(values.unquoted(each))) for each in (overriding, base))
    names = {rule.name for rule in policy.read_retention(ours)}
    return ours + [
        item
        for item, rule in zip(theirs, policy.read_retention(theirs))
        if (rule.hold or rule.sensitive) and rule.name not in names
    ]


def names_profile(globs: tuple[str, ...], profile: str) -> bool:
    return any(fnmatchcase(profile.lower(), glob) for glob in globs)
