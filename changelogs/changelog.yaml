---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It closes, archives, prunes and vacuums
        the session stores of Hermes Agent beside a running gateway, with an exact
        preview, an undo for every run, retention classes and holds, schedules, a
        fleet report and a compactor.
    fragments:
      - first.yml
    modules:
      - description: Archive or hide Hermes conversations
        name: hermes_archive
        namespace: ''
      - description: Back up Hermes session stores
        name: hermes_backup
        namespace: ''
      - description: Close Hermes sessions that were left open
        name: hermes_close
        namespace: ''
      - description: Merge Hermes sessions that repeat one task
        name: hermes_compact
        namespace: ''
      - description: Write a memory index of Hermes conversations
        name: hermes_dream
        namespace: ''
      - description: Remove Hermes conversations for good, archives included
        name: hermes_erase
        namespace: ''
      - description: Write redacted copies of Hermes conversations for people
        name: hermes_export
        namespace: ''
      - description: Close, archive, prune and vacuum Hermes session stores
        name: hermes_maintain
        namespace: ''
      - description: Delete ended Hermes conversations
        name: hermes_prune
        namespace: ''
      - description: Summarize the Hermes session stores of all hosts of a play
        name: hermes_report
        namespace: ''
      - description: Bring back Hermes sessions, a whole run or a whole database
        name: hermes_restore
        namespace: ''
      - description: Replace missing and junk titles of Hermes sessions
        name: hermes_retitle
        namespace: ''
      - description: Gather facts about Hermes session stores
        name: hermes_sessions_facts
        namespace: ''
      - description: Say what happens to each Hermes conversation, and find archived
          ones
        name: hermes_sessions_info
        namespace: ''
      - description: Give the disk space of Hermes session stores back
        name: hermes_vacuum
        namespace: ''
    plugins:
      filter:
        - description: The hosts that this collection's playbooks address
          name: target
          namespace: null
        - description: Complain about misspelt role variables
          name: unknown_variables
          namespace: null
    release_date: '2026-12-25'
