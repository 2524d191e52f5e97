# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: target
short_description: The hosts that this collection's playbooks address
version_added: 1.0.0
author: The hermes_ops.sessions maintainers
description:
  - Gives the pattern when the inventory has hosts, and C(localhost) when no inventory was named.
  - An inventory that was named and has no hosts is an error, so that a mistyped path never turns a run on the controller.
positional: sources, pattern
options:
  _input:
    description: All hosts of the inventory.
    type: list
    elements: str
    required: true
  sources:
    description: The value of C(ansible_inventory_sources).
    type: list
    elements: str
    required: true
  pattern:
    description: The hosts to address when there is an inventory.
    type: str
    default: all
"""

EXAMPLES = r"""
- name: Show the hosts
  ansible.builtin.debug:
    msg: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources) }}"
"""

RETURN = r"""
_value:
  description: A host pattern.
  type: str
"""

from collections.abc import Callable, Sequence

from ansible.errors import AnsibleFilterError


def target(hosts: Sequence[str], sources: Sequence[str], pattern: str = "all") -> str:
    if hosts or pattern != "all":
        return pattern
    named = [source for source in sources if source != "/etc/ansible/hosts"]
    if named:
        raise AnsibleFilterError(
            f"The inventory {', '.join(named)} has no hosts. Check its path, or leave out -i to address this machine."
        )
    return "localhost"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"target": target}
