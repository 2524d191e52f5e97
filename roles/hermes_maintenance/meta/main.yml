---
galaxy_info:
  author: The hermes_ops.sessions maintainers
  description: Close, archive, prune and vacuum the session stores of Hermes Agent.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: Debian
      versions: [bookworm]
dependencies: []
