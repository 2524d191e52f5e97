#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_report
short_description: Summarize the Hermes session stores of all hosts of a play
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Reads the C(hermes_maintenance_result) that the C(hermes_maintenance) role registered for each host, and prints a summary.
  - Runs on the controller and contacts no host. Use it with C(run_once).
  - After a preview with C(hermes_maintenance_plan), it writes that plan.
  - Writes its files in check mode too, and never reports a change.
options:
  dest:
    description:
      - The folder on the controller for C(report.html), C(report.json), C(report.csv) and C(report.md).
      - A relative path starts where Ansible was started. Without O(dest), no file is written and no table printed.
    type: path
  read_only:
    description: Whether the results are facts, and not those of a run.
    type: bool
    default: false
  fail_on_urgent:
    description: Whether hosts with an urgent finding are listed in RV(failures).
    type: bool
    default: false
  undo_playbook:
    description: The path of C(restore.yml). With it, the summary ends with the command that reverses the run.
    type: str
  about:
    description: Which of the role's jobs the results are from. A search, an erase and an audit have summaries of their own.
    type: str
    choices: [stores, find, erase, audit]
    default: stores
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Gather the facts
  ansible.builtin.import_role:
    name: hermes_ops.sessions.hermes_maintenance
    tasks_from: facts

- name: Write the report
  hermes_ops.sessions.hermes_report:
    dest: hermes-report
    read_only: true
  run_once: true
"""

RETURN = r"""
lines:
  description: What was printed.
  type: list
  elements: str
  returned: always
undo:
  description: The command that reverses the run, or null.
  type: str
  returned: always
files:
  description: The paths that were written, by format.
  type: dict
  returned: always
artifacts:
  description: Totals and results by host, to pass to M(ansible.builtin.set_stats).
  type: dict
  returned: always
failures:
  description: For each host that should fail the job, the reason. This task does not fail because of them.
  type: dict
  returned: always
"""
