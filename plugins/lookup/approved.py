# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: approved
short_description: A host's part of an approved plan
version_added: 1.1.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Used by the C(hermes_maintenance) role. Not for playbooks.
options:
  _terms:
    description: The host's name in the inventory, the path of the plan, and the digests that a workflow handed on.
    required: true
"""

EXAMPLES = r"""
- name: Show the digest
  ansible.builtin.debug:
    msg: "{{ lookup('hermes_ops.sessions.approved', inventory_hostname, 'plan.json', none) }}"
"""

RETURN = r"""
_raw:
  description: The digest. If there is none for the host, one that makes the module fail with the reason.
  type: list
  elements: str
"""

from collections.abc import Sequence
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import _plans


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: Sequence[Any], variables: Any = None, **_options: Any) -> list[str]:  # noqa: ARG002
        return [_plans.for_host(*terms)]
