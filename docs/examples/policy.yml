---
# A policy with four kinds of conversation. Put it in group_vars, or pass it with -e @policy.yml.
hermes_maintenance_zombie_after: 1d
hermes_maintenance_prune_after: 90d # for whatever matches no class

hermes_maintenance_retention:
  # A hold wins wherever it stands, and outlives this file until a class named legal sets hold: false.
  - name: legal
    match: {title: "LEGAL HOLD*"}
    hold: true

  # Sensitive: short-lived, never exported unredacted or sent to a model, and its archives expire.
  - name: sensitive
    match: {cwd: /srv/hr}
    sensitive: true
    delete_after: 14d
    archive_keep: 30d

  # Test: worth nothing, so it gets no archive.
  - name: test
    match: {source: cli, title: "test-*"}
    delete_after: 1d
    archive: false

  # Cron: a week of runs, and always the last three of each job.
  - name: cron
    match: {source: cron}
    delete_after: 7d
    keep_last: 3

  # Reference: out of the list after a month, slimmed after two, exported and deleted after a year.
  - name: reference
    match: {source: [telegram, slack]}
    hide_after: 30d
    slim_after: 60d
    delete_after: 365d
    export: true

  # Active: day-to-day work, left whole for half a year.
  - name: active
    match: {source: [cli, tui, desktop]}
    delete_after: 180d

# Worker profiles fill up faster.
hermes_maintenance_overrides:
  - profiles: ["worker*"]
    prune_after: 7d
