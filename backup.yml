---
- name: Back up Hermes session stores
  ansible.builtin.import_playbook: playbooks/backup.yml
