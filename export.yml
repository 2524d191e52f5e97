---
- name: Export conversations
  ansible.builtin.import_playbook: playbooks/export.yml
