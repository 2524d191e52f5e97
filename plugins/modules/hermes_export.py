#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hermes_export
short_description: Write redacted copies of Hermes conversations for people
version_added: 1.0.0
author: The hermes_ops.sessions maintainers (!UNKNOWN)
description:
  - Writes each selected conversation as one document, with its whole compression lineage and its compacted rows.
    With neither O(match) nor O(older_than), all are selected.
  - Redaction covers every string, nested JSON and file names. It knows 30 kinds of credentials and the exact values
    in the profile's C(.env).
  - Conversations that are only in archives are counted, and exported with O(from_archives=true).
  - An export cannot be restored. For that, use M(hermes_ops.sessions.hermes_archive).
extends_documentation_fragment:
  - hermes_ops.sessions._options.export
"""

EXAMPLES = r"""
- name: Export one user's chats as Markdown, without e-mail addresses
  hermes_ops.sessions.hermes_export:
    match: {user: "1001"}
    format: markdown
    dest: /srv/exports
    redact_personal: [email]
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
    - 'These keys are always 0, null or empty here, and are used by other modules: C(closed), C(archived), C(pruned), C(hidden),
      C(unhidden), C(slimmed), C(trimmed), C(expired), C(erased), C(reopened), C(unslimmed), C(untrimmed), C(merged), C(created),
      C(retitled), C(indexed), C(spared), C(by_rule), C(backup), C(backups_removed), C(archives), C(backup_bytes).'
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
    exported:
      description: Sessions written to an export that is new or has changed.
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
    left_in_archives:
      description: How many selected conversations were not exported because they are only in archives. See O(from_archives).
      type: int
    exports:
      description: The export files, up to O(id_limit).
      type: list
    redacted:
      description: How many secrets were replaced, by kind.
      type: dict
    longest_lock:
      description: The longest that the run held the write lock, in seconds.
      type: float
    diverged:
      description: Sessions that did not come back because the store has other messages, or that a client rewrote while they
        were being deleted or restored.
      type: list
"""
