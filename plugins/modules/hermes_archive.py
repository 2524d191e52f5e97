#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_archive
short_description: Archive or hide Hermes conversations
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Writes the conversations that O(older_than) and O(match) select to a lossless archive, or sets Hermes's own flag
    that hides them. At least one of the two is required.
  - A conversation whose newest archived copy is identical is not copied again.
extends_documentation_fragment:
  - hermes_ops.sessions._options.archive
"""

EXAMPLES = r"""
- name: Keep a restorable copy of all Telegram chats
  hermes_ops.sessions.hermes_archive:
    match: {source: telegram}

- name: Move old conversations out of the store
  hermes_ops.sessions.hermes_archive:
    older_than: 180d
    action: move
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
stores:
  description: One entry for each store, also when the task fails.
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
      description: The cause, if it is C(lost_writes) (a process's writes no longer reach the store), C(damage), C(too_many)
        (for max_delete), C(not_planned) or C(out_of_time).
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
    unhidden:
      description: Sessions shown again.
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
    erased:
      description: Sessions removed for good.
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
    merged:
      description: Sessions merged into a new one.
      type: int
    created:
      description: New sessions made by merging.
      type: int
    retitled:
      description: Sessions whose title changed.
      type: int
    indexed:
      description: Conversations added to or updated in the memory index.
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
      description: For each count of sessions, their ids, up to O(id_limit).
      type: dict
    spared:
      description: Sessions that stay, counted by reason.
      type: dict
    by_rule:
      description: The counts by the class or option behind them.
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
      description: What the new backup takes.
      type: int
    archive_bytes:
      description: What the new archives take.
      type: int
    bytes_before:
      description: Database plus WAL on disk before the run.
      type: int
    bytes_after:
      description: Database plus WAL on disk after the run.
      type: int
    freed_bytes:
      description: By how much they shrank, plus what was tidied away; never negative.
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
    locked:
      description: True when the store was skipped because another run has it.
      type: bool
    halts:
      description: True when the store was skipped for something that stops a rolling run.
      type: bool
    due:
      description: Where max_delete refused, the sessions that were due.
      type: int
    warned_of:
      description: The warning that is about C(orphans), and those about C(missing_sessions) and an C(empty_hold).
      type: dict
    complete:
      description: False when the run stopped early and the next one carries on.
      type: bool
    undated:
      description: Sessions that are kept because they have no usable date.
      type: list
    stuck:
      description: Why sessions that are past their age stay because something is not understood. Each entry has the C(reason),
        C(cause), C(remedy) and number of C(sessions).
      type: list
    stuck_sessions:
      description: How many sessions those are in all.
      type: int
    missing_sessions:
      description: About how many sessions left the store, not by us, while that is not settled.
      type: int
    clock_jumped:
      description: True while nothing is destroyed for good, because the clock has jumped.
      type: bool
    backup_reused:
      description: The earlier backup that served in place of a new one.
      type: str
    strategy:
      description: How rows are deleted (C(delete)) and space given back (C(vacuum)), whether the store is C(held), and the
        C(expected_lock) in seconds.
      type: dict
    longest_lock:
      description: The longest that the run held the write lock, in seconds.
      type: float
    proof:
      description: Session and message counts at the C(baseline), C(removed), added C(by_others) and C(final).
      type: dict
    wal:
      description: The WAL's figures C(before) and C(after), the C(frames_checkpointed), whether the checkpoint was C(busy),
        and the C(freed_bytes).
      type: dict
    diverged:
      description: Sessions that did not come back because the store has other messages, or that a client rewrote while they
        were being deleted or restored.
      type: list
"""
