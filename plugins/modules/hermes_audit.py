#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_audit
short_description: List what was removed, under which rule, and who started the run
version_added: 1.2.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Reads each store's run history and log, and changes nothing.
extends_documentation_fragment:
  - hermes_ops.sessions._options.audit
"""

EXAMPLES = r"""
- name: List what went in the last quarter
  hermes_ops.sessions.hermes_audit:
    since: "2026-10-01"
    until: "2026-12-31"
"""

# Generated from the records in _engine/model by `make generate`.
RETURN = r"""
now:
  description: The time that ages were measured from, in Unix seconds. Pass it to a later run to apply exactly this preview.
  type: float
  returned: when it applies
become:
  description: Whether the module ran as root through sudo.
  type: bool
  returned: when it applies
stores:
  description:
    - One entry for each store, also when the task fails.
  type: list
  elements: dict
  returned: always
  contains:
    home:
      description: The Hermes home.
      type: str
    profile:
      description: The profile; C(default) for the home's own store.
      type: str
    path:
      description: The path of C(state.db).
      type: str
    status:
      description: C(ok), C(skipped) (nothing unsafe was attempted) or C(failed).
      type: str
    reason:
      description: The cause and the remedy, unless the status is C(ok).
      type: str
    warnings:
      description: What deserves attention in this store.
      type: list
    trouble:
      description: 'Set for these causes: C(lost_writes) (a process''s writes no longer reach the store), C(damage), C(too_many)
        (over C(max_delete)), C(not_planned) and C(out_of_time).'
      type: str
    halts:
      description: True when the reason for skipping the store also stops a rolling run.
      type: bool
    warned_of:
      description: The warnings about C(orphans), C(missing_sessions) and an C(empty_hold), under those keys.
      type: dict
    missing_sessions:
      description: Roughly how many sessions something else removed, until they are back or the loss is accepted.
      type: int
    clock_jumped:
      description: True after a jump of the host's clock. Meanwhile nothing is destroyed for good.
      type: bool
    removals:
      description: What was removed between O(since) and O(until), oldest first. Each entry has the C(time), C(run), C(command),
        C(started_by), C(action), C(rule), its C(policy) values, the number of C(sessions) and their C(ids).
      type: list
"""
