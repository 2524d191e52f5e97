---
- name: Restore Hermes session stores
  ansible.builtin.import_playbook: playbooks/restore.yml
