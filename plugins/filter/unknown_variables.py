# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: unknown_variables
short_description: Complain about misspelt role variables
version_added: 1.0.0
author: The hermes_ops.sessions maintainers
description:
  - Names the variables with the prefix of the role C(hermes_maintenance) that it does not have.
options:
  _input:
    description: Names of variables.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show what is misspelt
  ansible.builtin.debug:
    msg: "{{ ['hermes_maintenance_prune_afer'] | hermes_ops.sessions.unknown_variables }}"
"""

RETURN = r"""
_value:
  description: One sentence for each unknown name, with the closest known one.
  type: list
  elements: str
"""

from collections.abc import Callable

from ..plugin_utils._checks import unknown_variables


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"unknown_variables": unknown_variables}
