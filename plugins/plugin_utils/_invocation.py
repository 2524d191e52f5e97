"""Commands to paste, which reach a host the way this run did. Private to this collection.

Whatever a host has said goes into them only as the value of one of our variables, and never as a template.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import yaml
from ansible.parsing.splitter import parse_kv

from ..module_utils._engine.config.commands import COMMANDS
from ..module_utils._engine.model.plain import Json
from ._variables import ENTRY_POINTS, OWN, PREFIX

_SECRET = re.compile(r'pass|secret|token|_key\b|credential|notify_command|["_](remote|llm|embeddings)"', re.IGNORECASE)
_THIS_RUN_ONLY = re.compile(rf"awx_|tower_|hermes_report$|{PREFIX}(plan|plan_digest|run_id)$")
_PLAIN = re.compile(r"[\w/.~-]+", re.ASCII)
_FLAGS = {
    "become": "--become",
    "become_ask_pass": "--ask-become-pass",
    "ask_pass": "--ask-pass",
    "ask_vault_pass": "--ask-vault-pass",
}
_VALUES = {
    "remote_user": "--user",
    "private_key_file": "--private-key",
    "connection": "--connection",
    "become_user": "--become-user",
    "become_method": "--become-method",
    "become_password_file": "--become-password-file",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "ssh_common_args": "--ssh-common-args",
}
_DEFAULTS = {"connection": "ssh", "become_method": "sudo"}


class Invocation(NamedTuple):
    folder: str = ""  # of the playbooks
    playbook: str = "maintain.yml"  # this one
    words: tuple[str | Json, ...] = ()  # the inventory, the way in, and the variables that were typed
    limit: str | None = None
    withheld: tuple[str, ...] = ()  # variables that may be secret
    check: bool = False

    def command(self, playbook: str, limit: str | None, variables: Json, check: bool = False) -> str:
        """`variables` are without the role's prefix, and go last so that they win."""
        named, used = {PREFIX + name: _literal(value) for name, value in variables.items()}, _used_by(playbook)

        def is_needed(name: str) -> bool:
            return name not in named and (not name.startswith(PREFIX) or name.removeprefix(PREFIX) in used)

        words = ["ansible-playbook", os.path.join(self.folder, playbook), *["--check"] * check]
        for each in self.words:
            words += (
                [each] if isinstance(each, str) else as_flags({name: each[name] for name in each if is_needed(name)})
            )
        words += [*(["--limit", limit] if limit else []), *as_flags(named)]
        withheld = [*filter(is_needed, self.withheld)]
        return shlex.join(words) + (f"  # and your -e for {', '.join(withheld)}" if withheld else "")

    def has_typed(self, name: str) -> bool:
        return any(PREFIX + name in each for each in self.words if not isinstance(each, str))


def _used_by(playbook: str) -> set[str]:
    job = {"maintain.yml": "main", "report.yml": "facts"}.get(playbook, playbook.removesuffix(".yml"))
    own = OWN if job in ("main", "facts", "erase") else ("hosts", "remote_install")
    return {*COMMANDS[ENTRY_POINTS[job]].options, *own}


def as_flags(variables: Json) -> list[str]:
    """NAME=VALUE for our own variables where that means the same, since it is shorter to read than JSON."""
    words, others = [], {}
    for name, value in variables.items():
        single = value[0] if isinstance(value, list) and len(value) == 1 else value
        if name.startswith(PREFIX) and isinstance(single, str) and _PLAIN.fullmatch(single):
            words += ["-e", f"{name}={single}"]
        else:
            others[name] = value
    return words + (["-e", json.dumps(others, ensure_ascii=False, default=str)] if others else [])


def _literal(value: Any) -> Any:
    if isinstance(value, list):
        return [_literal(each) for each in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) and "{" in value else value


def read(arguments: Mapping[str, Any], inventories: Sequence[str], folder: str, playbook: str) -> Invocation:
    """`arguments` are ansible-playbook's own, as it parsed them."""
    words: list[str | Json] = [word for source in inventories for word in ("-i", source)]
    words += [flag for name, flag in _FLAGS.items() if arguments.get(name)]
    for name, flag in _VALUES.items():
        given = arguments.get(name) or ()
        for value in [given] if isinstance(given, str) else given:
            words += [flag, value] * (value != _DEFAULTS.get(name))
    withheld: list[str] = []
    for written in filter(None, arguments.get("extra_vars") or ()):
        if written.startswith("@"):
            words += ["-e", "@" + os.path.abspath(os.path.expanduser(written[1:]))]
            continue
        given = {name: value for name, value in _variables(written).items() if not _THIS_RUN_ONLY.match(name)}
        secret = [name for name, value in given.items() if _SECRET.search(json.dumps({name: value}, default=str))]
        kept = {name: value for name, value in given.items() if name not in secret}
        words.append(kept)
        withheld += secret
    return Invocation(
        folder, playbook, tuple(words), arguments.get("subset"), tuple(withheld), bool(arguments.get("check"))
    )


def _variables(written: str) -> Json:
    try:
        return dict(yaml.safe_load(written) if written[0] in "[{" else parse_kv(written))
    except yaml.YAMLError:  # it has a tag of Ansible's, such as !vault
        return {"the secrets": None}
