---
- name: Converge
  hosts: all
  gather_facts: false
  roles:
    - hermes_ops.sessions.hermes_maintenance
