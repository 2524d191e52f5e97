"""The commands and their flags. Each option of the one table is a flag."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..config import kinds, values
from ..config.commands import COMMANDS, INTERNAL, RUNNER_OPTIONS, read_options
from ..config.options import OPTIONS
from ..model.errors import InputError
from ..model.plain import Json
from ..model.release import VERSION


class Verb(NamedTuple):
    command: str  # the engine's
    help: str
    common: str = ""  # the options that --help shows first
    argument: tuple[str, str | None, str, str] | None = None  # its name, how many, its placeholder and its help
    taken: Sequence[str] | None = None  # the options that it has flags for, if not all the command's


_SCHEDULING = ("schedule_time", "schedule_spread", "deliver")
_IDS = ("ids", "*", "ID", "a conversation's id, or the start of it")
VERBS = {
    "status": Verb("facts", "show sizes, health, and what each age would free"),
    "run": Verb("maintain", "back up, archive and prune, and give the room back", "prune_after max_size backup_dir"),
    "find": Verb(
        "info",
        "find conversations in stores and their copies",
        "match",
        ("words", "*", "WORD", "all of them must occur"),
        ("match", "archive_dir", "backup_dir", "remote", "temp_dir", "id_limit"),
    ),
    "show": Verb("show", "print a conversation, wherever it is", "", ("ids", None, *_IDS[2:])),
    "restore": Verb("restore", "bring back conversations, files or a database", "missing database files at", _IDS),
    "undo": Verb(
        "restore",
        "reverse a whole run",
        "",
        ("run", "?", "RUN", "its id; by default the last"),
        ("archive_dir", "max_lock"),
    ),
    "backup": Verb("backup", "back up every store that has changed", "label backup_dir remote"),
    "schedule": Verb(
        "maintain",
        "run regularly from now on",
        "schedule_time prune_after",
        ("schedule", "?", "KIND", "cron, systemd, hermes or none; by default as it is, else cron"),
        (*_SCHEDULING, *RUNNER_OPTIONS),
    ),
    "recall": Verb(
        "recall",
        "let the agent search what was pruned",
        "",
        ("recall", None, "on|off", "whether it has the tool archive_search"),
    ),
    "log": Verb(
        "audit", "list what went, under which rule, and who started the run", "since until", None, ("since", "until")
    ),
    "erase": Verb("erase", "remove conversations for good, from every copy too", "match include_open", _IDS),
    "vacuum": Verb("vacuum", "give free room back, and remove no conversation", "vacuum"),
    "verify": Verb("verify", "prove that the newest backup and snapshot restore"),
    "repair": Verb("repair", "mend a damaged store", "salvage"),
    "rebuild": Verb("rebuild", "bring a lost machine's agent back here", "from_host remote backup_dir at"),
    "uninstall": Verb("uninstall", "remove the schedule, the plugin and the caches; all copies stay"),
    "check": Verb("facts", "look at the disk and at overdue work, and say each new trouble once", taken=()),
    "selftest": Verb("facts", "check that a scheduled run could start", taken=()),
}
_NO_FLAG = {*INTERNAL, "homes", "profiles", "now", "worker_command", "worker_home", "facts", "schedule"}
_EPILOG = (
    "`COMMAND --help` lists a command's options. "
    "Exit status: 0 done, 1 failed, skipped or not found, 2 bad arguments, 3 another run has the lock, 4 bad policy."
)


def parse(program: str, default: str) -> Json:
    """The flags by name, the `verb`, and under `options` those that were typed. Exits on bad arguments."""
    parser = _parser(program, default)
    given = vars(parser.parse_args())
    try:
        options = {name: _value(name, given.pop(name)) for name in [*given] if name in OPTIONS}
        options = {name: value for name, value in options.items() if value or not _is_argument(name)}
        read_options(options)
    except InputError as error:
        parser.error(re.sub(r"^\w+(?=:)", lambda found: _as_typed(found[0]), str(error)))
    verb = given["verb"] or default
    chosen = {name for name, value in options.items() if value}
    if verb == "restore" and (chosen >= {"ids", "missing"} or not chosen & {*COMMANDS[verb].needs_one_of}):
        parser.error("restore takes either ids or --missing, or else --match, --src, --files or --database")
    if verb in ("erase", "find") and not chosen & {"ids", "words", "match"}:
        parser.error(f"{verb} takes {'ids' if verb == 'erase' else 'words'}, or --match")
    return {**given, "verb": verb, "options": options}


def _parser(program: str, default: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    flags.add_argument("--dry-run", action="store_true", help="show what would happen, and change nothing")
    flags.add_argument("--yes", action="store_true", help="do not ask before an erase or a database restore")
    flags.add_argument("--home", metavar="PATH", help="by default $HERMES_HOME, else ~/.hermes")
    flags.add_argument("--profile", action="append", dest="profiles", metavar="GLOB", help="only these profiles")
    flags.add_argument("--json", action="store_true", help="print the whole result as JSON")
    flags.add_argument("--quiet", action="store_true", help="print only when something needs attention")
    flags.add_argument("--now", metavar="TIME", help="measure ages from this time")
    about = f"Keep Hermes's session stores small, healthy and recoverable. With no command, this is `{default}`."
    parser = argparse.ArgumentParser(prog=program, description=about, epilog=_EPILOG, parents=[flags])
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="verb", metavar="COMMAND")
    for name, verb in VERBS.items():
        if name not in sys.argv:  # declaring every command's flags would take longer than many commands do
            commands.add_parser(name, help=verb.help)
            continue
        own = commands.add_parser(name, help=verb.help, description=verb.help.capitalize() + ".", add_help=False)
        own.usage = "%(prog)s [OPTION ...]" + (
            f" {verb.argument[2]}" + " ..." * (verb.argument[1] == "*") if verb.argument else ""
        )
        first = own.add_argument_group("what most people need")
        if verb.argument:
            first.add_argument(
                verb.argument[0], nargs=verb.argument[1], metavar=verb.argument[2], help=verb.argument[3]
            )
        general, rest = own.add_argument_group("for every command"), own.add_argument_group("more options")
        general.add_argument("-h", "--help", action="help", help="show this help")
        for action in flags._actions:
            general._add_action(action)
        taken = (
            set(COMMANDS[verb.command].options).difference(_SCHEDULING)
            if verb.taken is None
            else {*verb.taken, "python"}
        )
        taken -= _NO_FLAG | set((verb.argument or ())[:1])
        for option in dict.fromkeys([*verb.common.split(), *filter(taken.__contains__, OPTIONS)]):
            (first if option in verb.common.split() else rest).add_argument(flag(option), **_declared(option))
    return parser


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _is_argument(option: str) -> bool:
    return option != "recall" and any(each.argument and each.argument[0] == option for each in VERBS.values())


def _as_typed(option: str) -> str:
    return option if _is_argument(option) else flag("profile" if option == "profiles" else option)


def _declared(name: str) -> Json:
    option, kind = OPTIONS[name], OPTIONS[name].kind
    text = re.sub(r"O\((\w+)[^)]*\)", lambda found: flag(found[1]), option.help)
    text = re.sub(r"[CV]\(([^)]*)\)", r"\1", text).replace("%", "%%")
    if isinstance(option.default, (str, int)):
        text += f" (default: {option.default})".replace("%", "%%")
    common = {"dest": name, "default": argparse.SUPPRESS, "help": text}
    if kind.type == "bool":
        return {**common, "action": argparse.BooleanOptionalAction}
    placeholder = "KEY=VALUE" if kind.type == "dict" else "JSON" if kind.elements == "dict" else "|".join(kind.choices)
    return {
        **common,
        "action": "append" if kind.type in ("list", "dict") else "store",
        "metavar": placeholder or "VALUE",
    }


def _value(name: str, typed: Any) -> Any:
    """A flag for a list or a dictionary can be repeated, and can take JSON. A path can be relative."""
    kind = OPTIONS[name].kind
    if isinstance(typed, str) and typed.strip() and not typed.strip().startswith("~"):
        is_a_file = kind is kinds.DATABASE and ("/" in typed or typed.endswith((".db", ".gz")))
        return os.path.abspath(typed.strip()) if kind is kinds.PATH or is_a_file else typed
    if not isinstance(typed, list) or name in ("words", "ids"):
        return typed
    parts = [values.unquoted(each) for each in typed]
    if kind.type == "list":
        return [item for part in parts for item in (part if isinstance(part, list) else [part])]
    merged: Json = {}
    for part in parts:
        if not isinstance(part, dict):
            key, equals, text = str(part).partition("=")
            if not equals:
                raise InputError(f"{flag(name)} takes KEY=VALUE or a JSON object")
            part = {key: values.unquoted(text)}
        for key, value in part.items():  # the same key again means either value
            merged[key] = [*values.many(lambda each: each)(merged[key]), value] if key in merged else value
    return merged
