---
# The options that each release added to each module, and the variables that it added to the role.
# `make generate` writes version_added from this, and refuses an option that is missing here.
"1.0.0":
  hermes_archive: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match older_than min_idle
    include_archived restore_grace max_delete action archive_dir archive_keep backup backup_dir backup_keep
    backup_count backup_max_size backup_reuse backup_timeout compress max_lock max_duration temp_dir
    allow_shared_mount
  hermes_backup: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention backup_dir backup_keep
    backup_count backup_max_size backup_reuse backup_timeout compress max_lock
  hermes_close: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit zombie_after zombie_exclude_sources
    retention min_idle include_archived restore_grace archive archive_dir archive_keep max_lock max_duration temp_dir
    allow_shared_mount
  hermes_compact: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit prune_after retention match
    min_idle include_archived restore_grace redact_patterns redact_personal archive_dir archive_keep backup backup_dir
    backup_keep backup_count backup_max_size backup_reuse backup_timeout compress vacuum incremental_vacuum max_lock
    max_duration temp_dir allow_shared_mount similarity harnesses llm proposals
  hermes_dream: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match redact_patterns
    redact_personal harnesses llm proposals
  hermes_erase: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match min_idle
    include_archived restore_grace archive_dir backup_dir backup_keep incremental_vacuum max_lock max_duration
    temp_dir allow_shared_mount
  hermes_export: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match older_than dest
    format redact redact_patterns redact_personal
  hermes_maintain: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit zombie_after zombie_exclude_sources
    prune_after retention min_idle include_archived restore_grace max_size max_delete slim_min_size orphans dest
    format redact redact_patterns redact_personal verify_terms archive archive_dir archive_keep backup backup_dir
    backup_keep backup_count backup_max_size backup_reuse backup_timeout compress vacuum incremental_vacuum max_lock
    max_duration temp_dir allow_shared_mount services service_action schedule schedule_time schedule_spread deliver
    notify_command metrics_dir expect_every facts gather_subset
  hermes_prune: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match older_than min_idle
    include_archived restore_grace max_delete verify_terms archive archive_dir archive_keep backup backup_dir
    backup_keep backup_count backup_max_size backup_reuse backup_timeout compress max_lock max_duration temp_dir
    allow_shared_mount
  hermes_restore: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match archive_dir
    backup_dir max_lock max_duration temp_dir allow_shared_mount ids run src database
  hermes_retitle: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention match min_idle
    include_archived restore_grace redact_patterns redact_personal archive_dir archive_keep backup backup_dir
    backup_keep backup_count backup_max_size backup_reuse backup_timeout compress max_lock max_duration temp_dir
    allow_shared_mount llm proposals
  hermes_sessions_facts: >-
    homes profiles overrides python worker_command worker_home now id_limit zombie_after zombie_exclude_sources
    retention archive_dir backup_dir max_lock temp_dir expect_every gather_subset
  hermes_sessions_info: >-
    homes profiles overrides python worker_command worker_home now id_limit zombie_after zombie_exclude_sources
    prune_after retention match min_idle include_archived restore_grace max_size slim_min_size orphans redact_patterns
    redact_personal archive archive_dir archive_keep backup_dir max_lock temp_dir similarity harnesses clusters titles
    words verify
  hermes_vacuum: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention backup backup_dir
    backup_keep backup_count backup_max_size backup_reuse backup_timeout compress vacuum incremental_vacuum max_lock
    max_duration temp_dir allow_shared_mount
  role: >-
    allow_shared_mount archive archive_dir archive_keep backup backup_count backup_dir backup_keep backup_max_size
    backup_reuse backup_timeout compress database deliver dest dream expect_every facts fail_on_urgent format
    gather_subset harnesses homes hosts id_limit ids include_archived incremental_vacuum llm match max_delete
    max_duration max_lock max_size metrics_dir min_idle notify_command now orphans overrides profiles proposals
    prune_after python redact redact_patterns redact_personal report_dir restore_grace retention review run run_id
    schedule schedule_spread schedule_time serial service_action services similarity slim_min_size src temp_dir vacuum
    verify_terms worker_command worker_home zombie_after zombie_exclude_sources
"1.1.0":
  hermes_archive: gone_folders backup_index
  hermes_backup: gone_folders backup_index remote temp_dir
  hermes_close: gone_folders
  hermes_compact: gone_folders backup_index punch_holes embeddings
  hermes_erase: include_open copies gone_folders services service_action
  hermes_export: from_archives
  hermes_maintain: >-
    compacted_copies tidy_after backup_every gone_folders backup_index remote punch_holes disk_warning disk_urgent
  hermes_prune: gone_folders backup_index
  hermes_rebuild: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention archive_dir backup_dir
    remote at from_host from_home temp_dir allow_shared_mount
  hermes_repair: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention archive_dir backup_dir
    gone_folders max_lock temp_dir allow_shared_mount services service_action salvage
  hermes_restore: archive_keep gone_folders remote at missing
  hermes_retitle: gone_folders backup_index
  hermes_sessions_facts: >-
    prune_after min_idle include_archived restore_grace max_size slim_min_size orphans compacted_copies tidy_after
    archive archive_keep backup backup_keep backup_count backup_max_size backup_reuse backup_every backup_timeout
    compress backup_index vacuum incremental_vacuum punch_holes max_duration disk_warning disk_urgent
  hermes_sessions_info: remote
  hermes_tidy: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention older_than archive_dir
    max_lock temp_dir
  hermes_vacuum: gone_folders backup_index punch_holes
  role: >-
    at backup_every backup_index compacted_copies disk_urgent disk_warning embeddings from_archives from_home
    from_host gone_folders include_open missing older_than plan plan_digest punch_holes remote remote_install salvage
    tidy_after titles words
"1.2.0":
  hermes_audit: homes profiles overrides python worker_command worker_home now id_limit retention since until
  hermes_backup: label release_label backup_scope
  hermes_erase: remote
  hermes_maintain: recall backup_scope verify_every
  hermes_repair: remote
  hermes_restore: label files
  hermes_sessions_facts: allow_shared_mount
  hermes_uninstall: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention dest archive_dir
    backup_dir
  hermes_verify: >-
    homes profiles overrides python worker_command worker_home now run_id id_limit retention archive_dir backup_dir
    backup_timeout gone_folders remote max_lock temp_dir
  role: backup_scope files label recall release_label since until verify_every
