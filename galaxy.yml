---
namespace: hermes_ops
name: sessions
version: 1.2.0
readme: README.md
authors:
  - The hermes_ops.sessions maintainers
description: Keep the session stores of Hermes Agent hosts small, healthy and recoverable.
license:
  - GPL-3.0-or-later
tags:
  - database
  - tools
  - sqlite
  - backup
  - hermes
# Galaxy insists on this key. Set it to the real address before publishing there.
repository: https://example.org/hermes_ops/sessions
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - audit.yml
  - backup.yml
  - collections
  - changelogs/.plugin-cache.yaml
  - compact.yml
  - context
  - dist
  - erase.yml
  - execution-environment.yml
  - export.yml
  - extensions
  - find.yml
  - hermes-proposals
  - hermes-report
  - importer_result.json
  - maintain.yml
  - playbooks/collections
  - pyproject.toml
  - report.yml
  - requirements-dev.txt
  - rebuild.yml
  - repair.yml
  - restore.yml
  - tests
  - tools
  - uninstall.yml
  - verify.yml
