---
# Prometheus alert rules for the files that hermes_maintenance_metrics_dir gets.
groups:
  - name: hermes-sessions
    rules:
      - alert: HermesMaintenanceFailed
        expr: hermes_sessions_run_ok == 0
        annotations:
          summary: "The last run on {{ $labels.home }} ({{ $labels.profile }}) failed or was skipped. Run `runner.pyz status`."
      - alert: HermesMaintenanceOverdue
        expr: time() - hermes_sessions_next_run_timestamp_seconds > 3 * 3600
        annotations:
          summary: "The schedule of {{ $labels.home }} did not fire. Check the scheduler."
      - alert: HermesWalIsStuck
        expr: hermes_sessions_wal_urgency >= 3
        annotations:
          summary: "The WAL of {{ $labels.home }} ({{ $labels.profile }}) is not being checkpointed."
      - alert: HermesDiskTooSmallForBackup
        expr: hermes_sessions_disk_free_bytes < 2 * hermes_sessions_size_bytes
        annotations:
          summary: "{{ $labels.home }} is running out of room for a backup and a VACUUM."
      - alert: HermesDiskIsFull
        expr: hermes_sessions_disk_used_percent > 90
        annotations:
          summary: "The disk of {{ $labels.home }} is nearly full. The report shows what each age would free."
      - alert: HermesHasNoBackup
        expr: hermes_sessions_no_backup == 1 or hermes_sessions_backup_late == 1
        annotations:
          summary: "{{ $labels.home }} ({{ $labels.profile }}) has no recent backup. Run backup.yml."
      - alert: HermesCannotNotify
        expr: hermes_sessions_notify_ok == 0
        annotations:
          summary: "The notify_command of {{ $labels.home }} fails."
