#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_begin
short_description: Check the variables of a batch of hosts, and give them one run id
version_added: 1.2.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Not for playbooks. It is the first task of this collection's own, and runs once on the controller.
"""

EXAMPLES = r"""
- name: Begin
  hermes_ops.sessions.hermes_begin:
  run_once: true
"""

RETURN = r"""
"""
