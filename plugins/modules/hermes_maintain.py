#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_maintain
short_description: Close, archive, prune and vacuum Hermes session stores
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Runs the whole pipeline on every store of a host. It makes a verified backup, closes zombies, writes a verified
    archive, prunes, merges the search index, vacuums, checks the counts, rotates backups and records the run.
  - Hermes can keep running. Conversations that are held, pinned, routed, leased or recently active are never
    touched.
  - M(hermes_ops.sessions.hermes_restore) reverses a run.
extends_documentation_fragment:
  - hermes_ops.sessions._options.maintain
"""

EXAMPLES = r"""
- name: Maintain every store on the host with the defaults
  hermes_ops.sessions.hermes_maintain:
  become: true

- name: Keep chats for 30 days and cron runs for 3
  hermes_ops.sessions.hermes_maintain:
    homes: [/home/hermes/.hermes]
    prune_after: 30d
    retention:
      - name: cron
        match: {source: cron}
        delete_after: 3d

- name: Work in a maintenance window, with backups on another disk
  hermes_ops.sessions.hermes_maintain:
    backup_dir: /mnt/backups/hermes
    services: [hermes-gateway.service]
    service_action: stop
  become: true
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
services:
  description: With O(service_action), the C(action), the C(names) of the services acted on, and any C(error).
  type: dict
  returned: when it applies
schedules:
  description: Unless O(schedule) is V(keep), each home's C(kind), C(time), C(policy_changes), any C(problem), whether it
    was C(withheld) because a store failed or halts, and the C(cron) lines and C(units) to change. Only the role changes those.
  type: list
  returned: when it applies
planned_policy:
  description: In a preview that writes a plan, the options that are not at their defaults.
  type: dict
  returned: when it applies
host_name:
  description: The machine's name, if a store's C(way_back) is C(rebuild).
  type: str
  returned: when it applies
stores:
  description:
    - One entry for each store, also when the task fails.
    - 'These keys are always 0, null or empty here, and are used by other modules: C(unhidden), C(erased), C(reopened), C(unslimmed),
      C(untrimmed), C(merged), C(created), C(retitled), C(indexed).'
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
    closed:
      description: Sessions closed.
      type: int
    archived:
      description: Sessions written whole to an archive.
      type: int
    pruned:
      description: Sessions deleted.
      type: int
    exported:
      description: Sessions written to an export that is new or has changed.
      type: int
    hidden:
      description: Sessions hidden.
      type: int
    slimmed:
      description: Sessions whose bulky cells were replaced.
      type: int
    trimmed:
      description: Sessions whose surplus compacted copies of turns were removed.
      type: int
    expired:
      description: Sessions whose archived rows reached their retention date and were removed.
      type: int
    restored:
      description: Sessions brought back.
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
    due:
      description: How many sessions were due, if O(max_delete) stopped the run.
      type: int
    planned:
      description: In a preview that writes a plan, all that the run would do, by id.
      type: dict
    warned_of:
      description: The warnings about C(orphans), C(missing_sessions) and an C(empty_hold), under those keys.
      type: dict
    complete:
      description: False when the run stopped early and the next one carries on.
      type: bool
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
    orphans_removed:
      description: How many C(messages) and C(files) were removed, and of how many missing C(sessions).
      type: dict
    compacted_copies:
      description: 'The surplus copies of turns before the run, if any: in how many C(sessions), and their C(messages) and
        C(bytes).'
      type: dict
    tidied:
      description: The files and folders that were removed, as paths inside the profile, up to O(id_limit).
      type: list
    tidied_by_kind:
      description: The number of files and folders tidied away, by kind.
      type: dict
    tidied_bytes:
      description: The disk space that tidying freed.
      type: int
    terms:
      description: For each of O(verify_terms), the sessions that search found C(before) and C(after).
      type: dict
    still_held_by:
      description: 'Where text that was deleted without an archive still is. C(backups) lists backups, each kept C(until)
        a date (null for the newest). C(remote) lists repositories that may have it, with dates that assume further snapshots.
        An erase adds C(exports), C(unchecked) (other files that have the text or are unreadable) and C(places): all of these,
        with C(kind), C(path), the file C(inside), C(table), C(until) and C(remedy).'
      type: dict
    exports:
      description: The export files, up to O(id_limit).
      type: list
    redacted:
      description: How many secrets were replaced, by kind.
      type: dict
    backup_reused:
      description: The earlier backup that served in place of a new one.
      type: str
    remote:
      description: With O(remote), the C(repository), the store's newest C(snapshot), whether this run C(sent) it and C(created)
        the repository, and the C(error) if it could not.
      type: dict
    backup_scope:
      description: With O(remote), what its snapshots hold.
      type: str
    agent:
      description: 'The agent''s files in a snapshot: their C(bytes), the largest folders (C(by_folder)), the very C(large)
        ones, and links out of the profile (C(links_out)), whose targets are not saved.'
      type: dict
    verified:
      description: The copies that C(passed) a restore into a scratch folder, and the C(faults).
      type: dict
    recall:
      description: Whether recall is on, if this run changed that.
      type: bool
    snapshots_forgotten:
      description: The snapshots that were removed from O(remote) under its C(keep).
      type: list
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
    vanished:
      description: True for a store that was maintained before and is gone.
      type: bool
    way_back:
      description: 'How to get a vanished store back: C(restore), C(rebuild) or C(none).'
      type: str
    facts:
      description: With O(facts), what C(hermes_sessions_facts) returns for the store, after the run.
      type: dict
"""
