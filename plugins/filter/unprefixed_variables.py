# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: unprefixed_variables
short_description: Complain about role variables that lack their prefix
version_added: 1.2.0
author: The hermes_ops.sessions maintainers
description:
  - Used by this collection's playbooks to refuse a variable such as C(prune_after), which the role would ignore.
  - A name that other roles may use, such as C(backup), only gets a warning.
  - A name is passed over on a host where the prefixed variable is set too. No value is read.
options:
  _input:
    description: Names of hosts.
    type: list
    elements: str
    required: true
  hostvars:
    description: The variables of each host.
    type: dict
    required: true
  play_names:
    description: Names of further variables, which all the hosts have.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Show what lacks its prefix
  ansible.builtin.debug:
    msg: "{{ ansible_play_hosts_all | hermes_ops.sessions.unprefixed_variables(hostvars) }}"
"""

RETURN = r"""
_value:
  description: One sentence for each variable to refuse, with the right name.
  type: list
  elements: str
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._variables import DISTINCT_NAMES, PREFIX, variables

_PARTIAL_PREFIXES = ("", "hermes", "maintenance", "hermes_ops", "hermes_sessions")


def unprefixed_variables(
    hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, Any]], play_names: Iterable[str] = ()
) -> list[str]:
    spellings = {
        _letters(prefix + option): (PREFIX + option, prefix == PREFIX or option in DISTINCT_NAMES)
        for prefix in (*_PARTIAL_PREFIXES, PREFIX)
        for option in variables()
    }
    shared = set(play_names)
    found: dict[str, tuple[str, str, bool]] = {}
    for host in hosts:
        given = hostvars[host]
        names = shared | {name for name in given if isinstance(name, str)}
        for name in names:
            right, is_ours = spellings.get(_letters(name), (name, False))
            if right not in names and not name.startswith("_") and (is_ours or not _is_fact(name, names, given)):
                found.setdefault(name, (host, right, is_ours))
    refusals = []
    for name, (host, right, is_ours) in sorted(found.items()):
        if is_ours:
            refusals.append(f"The variable {name}, set for {host}, would be ignored: name it {right}.")
        else:
            Display().warning(
                f"The variable {name} has no effect on this playbook. If it is meant to, name it {right}."
            )
    return refusals


def _letters(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def _is_fact(name: str, names: set[str], given: Mapping[str, Any]) -> bool:
    """True for a fact such as `services`. Under `ansible_facts`, `ansible_python` is listed as `python`."""
    return f"ansible_{name}" not in names and name in given.get("ansible_facts", ())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"unprefixed_variables": unprefixed_variables}
