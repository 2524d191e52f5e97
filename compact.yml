---
- name: Compact Hermes session stores
  ansible.builtin.import_playbook: playbooks/compact.yml
