#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_rebuild
short_description: Rebuild another host's Hermes session stores here
version_added: 1.1.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Brings back each profile of O(from_host) with its archives, holds, erasures and history, from O(remote) or from a shared
    O(backup_dir) and O(archive_dir).
  - The home need not exist yet. A store that has conversations is never overwritten.
extends_documentation_fragment:
  - hermes_ops.sessions._options.rebuild
"""

EXAMPLES = r"""
- name: Bring back every profile of a host that died
  hermes_ops.sessions.hermes_rebuild:
    from_host: web1
    homes: [/home/hermes/.hermes]
    remote:
      repository: sftp:backup@vault.example.org:/srv/restic/hermes
      password_file: /home/hermes/.restic-password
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
  description:
    - One entry for each store, also when the task fails.
    - 'These keys are always 0, null or empty here, and are used by other modules: C(closed), C(archived), C(pruned), C(exported),
      C(hidden), C(unhidden), C(slimmed), C(trimmed), C(expired), C(erased), C(reopened), C(unslimmed), C(untrimmed), C(merged),
      C(created), C(retitled), C(indexed), C(spared), C(by_rule), C(backup), C(backups_removed), C(archives), C(backup_bytes).'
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
    agent_files:
      description: 'The agent''s files: how many were C(restored), their C(names) up to O(id_limit), those C(kept) unchanged,
        where earlier versions were C(set_aside), the C(keys) that you must supply, and settings that still name the C(old_path).'
      type: dict
    database_copy:
      description: The C(time), C(schema) and C(label) of the copy in C(database).
      type: dict
    available:
      description: The copies to rebuild from, newest first, each with its C(source), C(time) and C(sessions).
      type: list
    longest_lock:
      description: The longest that the run held the write lock, in seconds.
      type: float
    left_erased:
      description: Sessions that a copy holds, and that stay out because they were erased.
      type: list
    database:
      description: The backup that replaced the database.
      type: str
"""
