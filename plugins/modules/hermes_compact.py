#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_compact
short_description: Merge Hermes sessions that repeat one task
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Turns each group of conversations about one task, or those that O(match) names, into one ended session with a
    clean title, a summary and the latest turns. C(hermes -r TITLE) resumes it.
  - The originals are archived, then deleted, and M(hermes_ops.sessions.hermes_restore) brings them back. A
    protected, open or sensitive member is left out. Conversations of different users or chats never merge.
  - O(prune_after) and O(retention) serve to warn when maintenance would then remove a merged session.
extends_documentation_fragment:
  - hermes_ops.sessions._options.compact
"""

EXAMPLES = r"""
- name: Write proposals for review
  hermes_ops.sessions.hermes_compact:
    proposals: proposals.yml
  check_mode: true

- name: Apply the reviewed file
  hermes_ops.sessions.hermes_compact:
    proposals: proposals.yml

- name: Also propose conversations that say the same in other words
  hermes_ops.sessions.hermes_compact:
    embeddings: {}
    proposals: proposals.yml
  check_mode: true

- name: Merge directly, with summaries from a local model
  hermes_ops.sessions.hermes_compact:
    llm:
      base_url: http://127.0.0.1:8080/v1
      model: local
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
run:
  description: The run's id.
  type: str
  returned: when it applies
totals:
  description: The number of stores by status, and the sums of their counts and sizes.
  type: dict
  returned: when it applies
proposals:
  description: The proposals file that was written or applied.
  type: str
  returned: when it applies
model_calls:
  description: How many requests went to the model.
  type: int
  returned: when it applies
embedded:
  description: With O(embeddings), how many conversations were not in the cache.
  type: int
  returned: when it applies
likely:
  description: How many proposals are switched off, and so not merged.
  type: int
  returned: when it applies
left_alone:
  description: Proposals that the model vetoed or failed on, each with its C(store), C(ids) and C(reason).
  type: list
  returned: when it applies
stores:
  description:
    - One entry for each store, also when the task fails.
    - 'These keys are always 0, null or empty here, and are used by other modules: C(closed), C(pruned), C(exported), C(hidden),
      C(unhidden), C(slimmed), C(trimmed), C(expired), C(erased), C(reopened), C(unslimmed), C(untrimmed), C(retitled), C(indexed).'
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
    archived:
      description: Sessions written whole to an archive.
      type: int
    restored:
      description: Sessions brought back.
      type: int
    merged:
      description: Sessions merged into a new one.
      type: int
    created:
      description: New sessions made by merging.
      type: int
    run:
      description: The run's id.
      type: str
    changed:
      description: Whether anything changed, or would. The run history does not count.
      type: bool
    estimate:
      description: True in check mode, where sizes are estimates. Counts and ids are exact.
      type: bool
    summary:
      description: One line for people.
      type: str
    ids:
      description: The session ids behind each count, up to O(id_limit).
      type: dict
    spared:
      description: Sessions that stay, counted by reason.
      type: dict
    by_rule:
      description: The counts, split by the retention class or option that caused them.
      type: dict
    backup:
      description: The backup that was written, or null.
      type: str
    backups_removed:
      description: Backups that rotation removed.
      type: list
    archives:
      description: The paths of the archives that were written.
      type: list
    backup_bytes:
      description: The size of the new backup.
      type: int
    archive_bytes:
      description: The size of the new archives.
      type: int
    bytes_before:
      description: Database plus WAL on disk before the run.
      type: int
    bytes_after:
      description: Database plus WAL on disk after the run.
      type: int
    freed_bytes:
      description: How much the database and WAL shrank, plus the files tidied away; never negative.
      type: int
    net_bytes:
      description: The change in disk use, counting backups, archives and removed files. Negative when space was gained.
      type: int
    sessions:
      description: Sessions in the store after the run.
      type: int
    messages:
      description: Messages in the store after the run.
      type: int
    net_bytes_elsewhere:
      description: The part of C(net_bytes) that is not on the store's disk.
      type: int
    locked:
      description: True when the store was skipped because another run has locked it.
      type: bool
    halts:
      description: True when the reason for skipping the store also stops a rolling run.
      type: bool
    warned_of:
      description: The warnings about C(orphans), C(missing_sessions) and an C(empty_hold), under those keys.
      type: dict
    complete:
      description: False when the run stopped early and the next one carries on.
      type: bool
    missing_sessions:
      description: Roughly how many sessions something else removed, until they are back or the loss is accepted.
      type: int
    clock_jumped:
      description: True after a jump of the host's clock. Meanwhile nothing is destroyed for good.
      type: bool
    backup_reused:
      description: The earlier backup that served in place of a new one.
      type: str
    strategy:
      description: The methods chosen to C(delete) and C(vacuum), whether another process has the store open (C(held)), and
        the C(expected_lock) in seconds.
      type: dict
    longest_lock:
      description: The longest that the run held the write lock, in seconds.
      type: float
    proof:
      description: 'Session and message counts: before the run (C(baseline)), C(removed), added C(by_others) and C(final).'
      type: dict
    wal:
      description: The WAL's figures C(before) and C(after), the C(frames_checkpointed), whether the checkpoint was C(busy),
        and the C(freed_bytes).
      type: dict
    diverged:
      description: Sessions that did not come back because the store has other messages, or that a client rewrote while they
        were being deleted or restored.
      type: list
    merges:
      description: For each merged session its C(id), its C(originals), and when retention would delete it (C(delete_at)).
      type: list
"""
