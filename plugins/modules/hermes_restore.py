#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_restore
short_description: Bring back Hermes sessions, a whole run or a whole database
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Restores whole conversations with every cell and message id, and relinks children that a prune detached. It
    never overwrites a row.
  - A title that has since been taken gets the suffix C((restored)). Where message ids are taken, the conversation
    is renumbered in order.
  - Restored sessions are spared by later runs for C(restore_grace).
extends_documentation_fragment:
  - hermes_ops.sessions._options.restore
"""

EXAMPLES = r"""
- name: Reverse the last run
  hermes_ops.sessions.hermes_restore:
    run: last

- name: Bring back one conversation
  hermes_ops.sessions.hermes_restore:
    ids: ["20260101_093000_a1b2c3"]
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
absent_profiles:
  description: Those of O(profiles) that match no store on this host, if any. C(restore.yml) fails if no host has one.
  type: list
  returned: when it applies
absent_ids:
  description: Those of O(ids) that no store or copy on this host has, if any.
  type: list
  returned: when it applies
stores:
  description:
    - One entry for each store, also when the task fails.
    - 'These keys are always 0, null or empty here, and are used by other modules: C(closed), C(exported), C(slimmed), C(trimmed),
      C(expired), C(erased), C(merged), C(created), C(indexed), C(by_rule), C(backups_removed).'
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
    pruned:
      description: Sessions deleted.
      type: int
    hidden:
      description: Sessions hidden.
      type: int
    unhidden:
      description: Sessions shown again.
      type: int
    restored:
      description: Sessions brought back.
      type: int
    reopened:
      description: Sessions whose closing was reversed.
      type: int
    unslimmed:
      description: Sessions whose slimmed cells were put back.
      type: int
    untrimmed:
      description: Sessions whose compacted copies were put back.
      type: int
    retitled:
      description: Sessions whose title changed.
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
    backup:
      description: The backup that was written, or null.
      type: str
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
    not_restored:
      description: Sessions of O(run) that no archive holds any more, up to O(id_limit).
      type: list
    agent_files:
      description: 'The agent''s files: how many were C(restored), their C(names) up to O(id_limit), those C(kept) unchanged,
        where earlier versions were C(set_aside), the C(keys) that you must supply, and settings that still name the C(old_path).'
      type: dict
    database_copy:
      description: The C(time), C(schema) and C(label) of the copy in C(database).
      type: dict
    longest_lock:
      description: The longest that the run held the write lock, in seconds.
      type: float
    restored_from:
      description: For each restored session, up to O(id_limit), the file it is from.
      type: dict
    completed:
      description: Sessions that were still in the store, and got their missing messages back.
      type: list
    diverged:
      description: Sessions that did not come back because the store has other messages, or that a client rewrote while they
        were being deleted or restored.
      type: list
    left_erased:
      description: Sessions that a copy holds, and that stay out because they were erased.
      type: list
    renamed:
      description: Restored sessions whose title was taken and got a suffix.
      type: list
    renumbered:
      description: Restored sessions whose messages got new ids.
      type: list
    adopted:
      description: The new ids of local sessions that were restored into another profile, by their old ids.
      type: dict
    reversed_run:
      description: The id of the reversed run, if this store has archives of it.
      type: str
    not_found:
      description: Those of O(ids) that neither this store nor its copies have.
      type: list
    database:
      description: The backup that replaced the database.
      type: str
    lost:
      description: Sessions that are missing or incomplete in the backup. They are archived first.
      type: list
    moved_aside:
      description: Where a corrupt database and its sidecars were moved.
      type: list
"""
