# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: halts
short_description: Whether a rolling run must stop
version_added: 1.1.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Used by C(maintain.yml) between batches. Not for playbooks.
positional: fail_on_urgent
options:
  _input:
    description: The variables of each host.
    type: list
    elements: dict
    required: true
  fail_on_urgent:
    description: Whether an urgent finding stops the run too.
    type: bool
    required: true
"""

EXAMPLES = r"""
halted: "{{ ansible_play_hosts_all | map('extract', hostvars) | hermes_ops.sessions.halts(false) }}"
"""

RETURN = r"""
_value:
  description: True if a host has failed, could not be reached, or has a store that halts.
  type: bool
"""

from collections.abc import Callable, Iterable
from typing import Any

from ..plugin_utils import _hosts
from ..plugin_utils._report import building


def halts(hosts: Iterable[Any], fail_on_urgent: bool) -> bool:
    results = {str(at): _hosts.result_of(each) for at, each in enumerate(hosts) if _hosts.has_had_its_turn(each)}
    return bool(_hosts.failures(building.build(results, "run"), fail_on_urgent, rolling=True))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"halts": halts}
