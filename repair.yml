---
- name: Repair Hermes session stores
  ansible.builtin.import_playbook: playbooks/repair.yml
