---
- name: List what was removed, changing nothing
  ansible.builtin.import_playbook: playbooks/audit.yml
