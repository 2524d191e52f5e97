#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_sessions_info
short_description: Say what happens to each Hermes conversation, and find archived ones
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Lists conversations with the class that governs each, its fate under the policy, the reason, and when it is due
    to be hidden, slimmed and deleted. Give a future O(now) for a forecast.
  - Also lists archives and backups, searches archives by O(match) or O(words), and verifies them on request. It
    only reads.
extends_documentation_fragment:
  - hermes_ops.sessions._options.info
"""

EXAMPLES = r"""
- name: What happens to the Telegram chats by the new year?
  hermes_ops.sessions.hermes_sessions_info:
    match: {source: telegram}
    now: "2030-01-01"
  register: forecast

- name: Find a conversation, also among the archived ones
  hermes_ops.sessions.hermes_sessions_info:
    words: [lighthouse, budget]
    titles: true

- name: Rehearse a restore of every archive and backup
  hermes_ops.sessions.hermes_sessions_info:
    verify: rehearsal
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
    undated:
      description: Sessions that are kept because they have no usable date.
      type: list
    stuck:
      description: Why sessions that are due stay because something is not understood. Each entry has the C(reason), C(cause),
        C(remedy) and number of C(sessions).
      type: list
    stuck_sessions:
      description: The number of sessions in C(stuck).
      type: int
    holds:
      description: For each hold its C(name), and the sessions that it covers C(in_store) and C(in_archives).
      type: list
    missing_sessions:
      description: Roughly how many sessions something else removed, until they are back or the loss is accepted.
      type: int
    clock_jumped:
      description: True after a jump of the host's clock. Meanwhile nothing is destroyed for good.
      type: bool
    policy:
      description: The policy in force for this store, with overrides and recorded holds.
      type: dict
    orphans:
      description: The C(messages), C(files) and C(dangling_parents) of sessions that no longer exist, before the run.
      type: dict
    conversations:
      description: The newest O(id_limit) conversations, each with C(ids), C(class), C(fate), C(reason), the C(actions) of
        a run now, C(hide_at), C(slim_at) and C(delete_at).
      type: list
    in_archives:
      description: With O(match) or O(words), the matching archived conversations, each with its C(archive), C(run), C(class)
        and C(keep_until).
      type: list
    in_copies:
      description: With O(words), the conversations that only another copy has, each with its C(path) and its C(kind), which
        is C(backup), C(snapshot), C(zip), C(transcript) or C(remote).
      type: list
    matched:
      description: How many conversations of the store pass O(match) and O(words).
      type: int
    sessions:
      description: Sessions in the store.
      type: int
    messages:
      description: Messages in the store.
      type: int
    archives:
      description: All archives, each with C(path), C(run), C(time), C(bytes) and C(first_expiry).
      type: list
    backups:
      description: The verified backups, each with C(path), C(time), C(bytes), C(label), C(schema) and C(sessions).
      type: list
    snapshots:
      description: With O(remote), the snapshots there, each with C(id), C(time), C(host), C(sessions), C(label), C(schema)
        and C(scope).
      type: list
    by_harness:
      description: With O(clusters) or O(harnesses), the conversations by harness.
      type: dict
    clusters:
      description: With O(clusters), the groups, each with its C(ids), C(score) and C(reason).
      type: list
    verified:
      description: With O(verify), the files that C(passed) and the C(faults).
      type: dict
"""
