#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_sessions_facts
short_description: Gather facts about Hermes session stores
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Counts sessions by source, age and state, and reports sizes, the WAL, the processes that hold each store and the
    last run.
  - It only reads, and leaves no file behind. The facts hold ids and numbers, never conversation text.
extends_documentation_fragment:
  - hermes_ops.sessions._options.facts
"""

EXAMPLES = r"""
- name: Gather the facts, and where the bytes are
  hermes_ops.sessions.hermes_sessions_facts:
    gather_subset: [storage]

- name: Show each store's size
  ansible.builtin.debug:
    msg: "{{ item.path }}: {{ item.bytes | human_readable }}"
  loop: "{{ ansible_facts.hermes_sessions.stores }}"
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
host_name:
  description: The machine's name, if a store's C(way_back) is C(rebuild).
  type: str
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
    holds:
      description: For each hold its C(name), and the sessions that it covers C(in_store) and C(in_archives).
      type: list
    missing_sessions:
      description: Roughly how many sessions something else removed, until they are back or the loss is accepted.
      type: int
    clock_jumped:
      description: True after a jump of the host's clock. Meanwhile nothing is destroyed for good.
      type: bool
    vanished:
      description: True for a store that was maintained before and is gone.
      type: bool
    way_back:
      description: 'How to get a vanished store back: C(restore), C(rebuild) or C(none).'
      type: str
    bytes:
      description: Database plus WAL on disk.
      type: int
    database_bytes:
      description: The database file alone.
      type: int
    disk_free_bytes:
      description: Free space on its disk.
      type: int
    disk_used_percent:
      description: How full that disk is, as C(df) counts.
      type: float
    disk_alert:
      description: Null unless the disk is fuller than O(disk_warning). Then the C(level), the C(reason) and the C(excess_bytes)
        to free.
      type: dict
    filesystem:
      description: The type of its file system.
      type: str
    python:
      description: The worker's interpreter.
      type: str
    sqlite:
      description: The worker's SQLite C(version), and whether it has the C(wal_reset_race).
      type: dict
    wal:
      description: The WAL's size, active and backfilled frames, consistency, thresholds, C(urgency) and C(reason).
      type: dict
    holders:
      description: Other processes that have the store open, each with C(pid), C(command) and C(deleted_sidecar).
      type: list
    holders_known:
      description: False when some process could not be inspected.
      type: bool
    hazards:
      description: Reasons for which writing would be refused.
      type: list
    last_run:
      description: The id, command, time, status and summary of the last real run.
      type: dict
    last_success:
      description: When full maintenance last succeeded.
      type: str
    last_backup:
      description: When the newest verified backup was taken.
      type: str
    progress:
      description: The C(step) that a run is at, the share C(done), and whether it is still C(running).
      type: dict
    schedule:
      description: The installed schedule's C(kind), C(time) and C(next) firing, or null.
      type: dict
    overdue:
      description: Why maintenance is overdue, or null.
      type: str
    backup_late:
      description: A message if the newest backup is older than twice O(backup_every), else null.
      type: str
    no_backup:
      description: A message if O(backup) is on and the store has sessions but no backup or snapshot, else null.
      type: str
    notify_error:
      description: How C(notify_command) failed on its last run in this home, or null.
      type: str
    last_remote:
      description: When the newest snapshot in the remote was taken.
      type: str
    remote_error:
      description: Why the last run could not use the remote, or null.
      type: str
    remote_late:
      description: A message if the newest snapshot is older than twice O(backup_every), or than two days after an error,
        else null.
      type: str
    last_verified:
      description: When the newest backup and snapshot last passed a trial restore.
      type: str
    verify_error:
      description: Why the last trial restore failed, or null.
      type: str
    verify_late:
      description: A message if no trial restore has passed for twice C(verify_every), else null.
      type: str
    scope_advice:
      description: A message if snapshots hold only sessions and C(backup_scope) is not set, else null.
      type: str
    stale_runner:
      description: If the schedule runs an older release, a message with the command to update it, else null.
      type: str
    growth_per_day:
      description: Bytes a day, net of maintenance, over the last 60 days that had a run. Null until that spans half a day.
      type: int
    days_until_full:
      description: When that growth fills the disk. Null if the store is not growing.
      type: int
    schema:
      description: Hermes's schema version.
      type: int
    search_layout:
      description: C(inline), C(external) or C(none).
      type: str
    incremental_vacuum:
      description: Whether the store can shrink without a full VACUUM.
      type: bool
    logical_bytes:
      description: The size of the database once the WAL is checkpointed.
      type: int
    free_bytes:
      description: Free pages inside the database.
      type: int
    sessions:
      description: Sessions in the store.
      type: int
    conversations:
      description: The number of conversations.
      type: int
    messages:
      description: Messages in the store.
      type: int
    orphan_messages:
      description: Messages whose session no longer exists.
      type: int
    unfinished:
      description: The large conversations that a run left half-way, each with its C(session) and the C(work), V(delete) or
        V(restore). Hermes does not see them, and the next command that writes finishes the work.
      type: list
    tokens:
      description: Input plus output tokens.
      type: int
    cost:
      description: Actual cost in US dollars, else estimated.
      type: float
    by_source:
      description: Sessions by source.
      type: dict
    zombies_by_source:
      description: Open sessions that a run would close, by source.
      type: dict
    by_state:
      description: Sessions that are C(open), C(ended), a C(zombie), C(hidden) and C(pinned).
      type: dict
    by_age:
      description: Sessions last active within a C(day), C(week), C(month), C(quarter) or C(year), C(older), or C(undated).
      type: dict
    storage:
      description: 'With the subset V(storage): bytes by table, index, source and kind, the largest conversations, files beside
        the store, and C(findings). C(home_bytes) is the profile''s whole folder on disk, which C(by_part) breaks down. C(unmanaged)
        lists the largest entries of the part C(other).'
      type: dict
    prune_after:
      description: This store's O(prune_after), to compare with C(ages).
      type: str
    ages:
      description: 'With the subset V(storage): what a O(prune_after) of 7, 30, 60, 90, 180 and 365 C(days) would do, as C(sessions),
        C(freed_bytes) and C(net_bytes). The sizes are null if the disk is too full for that run.'
      type: list
    health:
      description: 'With the subset V(health), or if damage is found: the C(status) (V(ok), V(repairable), V(damaged), or
        V(unknown) with a C(reason)), harmless C(notes), and C(problems), each with what is C(hurt), its C(cost) and the C(command)
        that mends it.'
      type: dict
    integrity:
      description: 'With the subset V(integrity): whether all is C(ok), separate lists of faults in tables, foreign keys and
        search indexes, and the C(indexes_not_compared) with messages.'
      type: dict
ansible_facts:
  description: RV(stores), as C(hermes_sessions.stores).
  type: dict
  returned: success
"""
