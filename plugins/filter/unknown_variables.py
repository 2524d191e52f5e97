# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: unknown_variables
short_description: Complain about misspelt role variables
version_added: 1.0.0
author: The hermes_ops.sessions maintainers
description:
  - Used by the role C(hermes_maintenance) to refuse variables that it does not have.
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

import difflib
from collections.abc import Callable, Iterable

from ..plugin_utils._variables import PREFIX, variables

_LEFT_OVER = "_raw_params"  # where Ansible puts the words of a -e that have no name


def unknown_variables(names: Iterable[str]) -> list[str]:
    known = [*variables(), "result"]
    return [_complaint(name, known) for name in sorted(set(names) - {PREFIX + each for each in known})]


def _complaint(name: str, known: list[str]) -> str:
    if name == _LEFT_OVER:
        return (
            "A value given with -e has a space, and Ansible cut it there: 6 months would mean 6 days. "
            f"Leave the space out, or quote the value too, as in -e \"{PREFIX}prune_after='6 months'\"."
        )
    written = name.lower().split("_", 2)[-1]
    close = difflib.get_close_matches(written, known, n=1, cutoff=0.5)
    return f"Unknown variable {name}: " + (
        f"did you mean {PREFIX}{close[0]}?" if close else "docs/reference.md lists the known ones."
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"unknown_variables": unknown_variables}
