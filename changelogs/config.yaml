---
title: hermes_ops.sessions
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
keep_fragments: false
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Release Summary
use_fqcn: true
output:
  - {file: CHANGELOG.rst, format: rst}
sections:
  - [major_changes, Major Changes]
  - [minor_changes, Minor Changes]
  - [breaking_changes, Breaking Changes]
  - [deprecated_features, Deprecated Features]
  - [security_fixes, Security Fixes]
  - [bugfixes, Bugfixes]
